"""Two inputs that no signature gets right. MLflow has no hook, so its code is wrapped for our models alone.

In a CSV request it lets pandas guess: `007` becomes 7, `1.10` 1.1, `NA` and `None` nothing, and a blank text
no row. And it refuses a list of texts where the signature names its columns.
"""

import sys
from collections.abc import Mapping
from functools import cache, partial, wraps
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def read_request(text: str, kinds: Mapping[str, str]) -> pd.DataFrame:
    """`kinds` has each input column's: text, category, number, or code for a category of numbers."""
    only_text = len(pd.read_csv(StringIO(text), nrows=0).columns) == 1
    read = partial(pd.read_csv, dtype=str, skip_blank_lines=not only_text)
    table, with_gaps = (read(StringIO(text.strip("\r\n")), na_filter=gaps) for gaps in (False, True))
    if not isinstance(table.index, pd.RangeIndex):  # pandas would take the start of each text for an index
        raise ValueError("a row has more cells than the header. Put quotes around a text with a comma")
    for name in (name for name in table if kinds.get(name) in ("number", "code")):
        numbers = pd.to_numeric(table[name], errors="coerce", dtype_backend="numpy_nullable").astype(object)
        table[name] = numbers.where(numbers.notna(), with_gaps[name].astype(object))
    return table


def take_over_requests(kinds: Mapping[str, str]) -> None:
    """For requests to a model with these columns, if this process has the scoring server."""
    server: Any = sys.modules.get("mlflow.pyfunc.scoring_server")
    if server is None:
        return
    earlier, mlflow = server.parse_csv_input, sys.modules["mlflow.exceptions"]

    def parse_csv_input(csv_input: Any, schema: Any = None) -> pd.DataFrame:
        if schema is None or not set(schema.input_names()) <= set(kinds):
            return earlier(csv_input, schema)
        try:
            is_path = isinstance(csv_input, str | Path)  # from 'mlflow models predict'
            return read_request(Path(csv_input).read_bytes().decode() if is_path else csv_input.read(), kinds)
        except ValueError as error:
            raise mlflow.MlflowException.invalid_parameter_value(f"The CSV cannot be read: {error}") from None

    server.parse_csv_input = parse_csv_input


@cache
def take_lists(loader_module: str) -> None:
    """Models of this loader that need one column also take a string, a list, an array or a Series."""
    loaded: Any = import_module("mlflow.pyfunc").PyFuncModel
    earlier = loaded.predict

    @wraps(earlier)
    def predict(self: Any, data: Any, params: Any = None) -> Any:
        if self.loader_module == loader_module and _is_texts(data):
            name, *others = self.metadata.get_input_schema().required_input_names()
            data = data if others else pd.Series(data, dtype=object).to_frame(name)
        return earlier(self, data, params)

    loaded.predict = predict


def _is_texts(data: Any) -> bool:
    return isinstance(data, str) or (
        isinstance(data, list | tuple | np.ndarray | pd.Series)
        and getattr(data, "ndim", 1) == 1
        and not any(map(pd.api.types.is_list_like, data))
    )
