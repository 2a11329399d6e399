"""Typed and nested values become text cells, so that every format is read by the same rules."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dissensus.corpus.readers.formats.opening import check_width
from dissensus.errors import InputError

MAX_NESTING = 10
_LISTS = (list, tuple, np.ndarray)


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        # A post cut in the middle of an emoji leaves half a character, which UTF-8 cannot hold.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, _LISTS):
        return json.dumps([cell_text(member) for member in value], ensure_ascii=False)
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    if isinstance(value, float) and 1e15 <= abs(value) < np.inf:
        return f"{value:.16e}"  # shows that digits are lost, in case it is an id
    return str(value)


def text_cells(frame: pd.DataFrame, source: Path | str) -> pd.DataFrame:
    """An object becomes a column per key, named with dots. A list becomes one cell of JSON."""
    check_width(source, frame.shape[1])
    parts = [_column_cells(column, str(name), source) for name, column in frame.items()]
    cells = pd.concat(parts, axis=1) if parts else pd.DataFrame(index=range(len(frame)))
    check_width(source, cells.shape[1])
    return cells.set_axis(frame.index)


def _column_cells(column: pd.Series, name: str, source: Path | str) -> pd.DataFrame:
    if isinstance(column.dtype, pd.StringDtype):
        return pd.DataFrame({name: column.fillna("").astype("str").array})
    if isinstance(column.dtype, pd.ArrowDtype):
        kind = column.dtype.pyarrow_dtype
        if kind == pa.float32():  # widened, 0.1 would become 0.10000000149
            return _column_cells(column.astype("float32"), name, source)
        values = pa.array(column).to_pylist()
    elif column.dtype == object:
        values = column.tolist()
        with suppress(pa.ArrowException, UnicodeError):  # all text is the common case, and much faster
            texts = pa.array(values, pa.large_string(), from_pandas=True)
            return pd.DataFrame({name: pd.array(texts.fill_null(""), dtype="str")})
    else:
        codes, distinct = pd.factorize(column.to_numpy() if column.dtype == "float32" else column)
        return pd.DataFrame({name: pd.array([*map(cell_text, distinct), ""], dtype="str")[codes]})
    if not any(isinstance(value, (dict, *_LISTS)) for value in values):
        return pd.DataFrame({name: [cell_text(value) for value in values]}, dtype="str")
    rows = [{key: cell_text(leaf) for key, leaf in _leaves(value, name, source)} for value in values]
    check_width(source, len(set().union(*rows)))
    return pd.DataFrame(rows, dtype="str").fillna("")


def _leaves(value: Any, name: str, source: Path | str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING:
        raise InputError(f"{source}: '{name}' is nested past the limit of {MAX_NESTING} levels. Flatten it.")
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(member, f"{name}.{cell_text(key)}", source, depth + 1)
    elif isinstance(value, _LISTS):
        # A list of objects becomes a list per key, so that labels and annotators stay in step.
        members = [dict(_leaves(member, name, source, depth + 1)) for member in value]
        for key in dict.fromkeys(key for member in members for key in member):
            yield key, [member.get(key) for member in members]
    elif cell_text(value):
        yield name, value
