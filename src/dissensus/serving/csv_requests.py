"""A CSV request to MLflow's scoring server, read as a file is in training.

MLflow lets pandas guess: `007` becomes 7, `1.10` 1.1, `NA` and `None` nothing, and a blank text no row. No
signature prevents all of that and there is no hook, so the server's reader is replaced for our models alone.
"""

import sys
from collections.abc import Mapping
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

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
