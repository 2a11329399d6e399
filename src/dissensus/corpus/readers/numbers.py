"""Numbers as people write them: with either decimal mark, thousands marks, or as percentages."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from dissensus.corpus.readers.spelling import fold


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d{{1,3}})?( ?%)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def could_be_number(text: str) -> bool:
    return any(pattern.fullmatch(fold(text)) for pattern in _PATTERNS.values())


def to_numbers(cells: pd.Series, decimal: str | None = None) -> np.ndarray:
    """NaN for a cell that is blank, no number, or ambiguous.

    1,234 can be read both ways. The other cells decide, and where they don't, `decimal` has to.
    """
    codes, distinct = pd.factorize(cells.mask(cells == ""))
    values = np.append(_distinct_numbers(distinct, decimal), np.nan)
    return np.where(np.isfinite(values), values, np.nan)[codes]


class DecimalMark:
    """Of a column that is read in chunks, so that all of them are read alike."""

    def __init__(self, given: str | None) -> None:
        self._given, self._comma, self._took_point = given, False, False

    def of(self, cells: pd.Series) -> str | None:
        """For `to_numbers`. A ValueError says that an earlier chunk's 1.234 was no fraction after all."""
        if self._given:
            return self._given
        commas = map(fold, cells[cells.str.contains(",", regex=False)].unique())
        self._comma = self._comma or any(
            _PATTERNS[","].fullmatch(text) and not _PATTERNS["."].fullmatch(text) for text in commas
        )
        if self._comma and self._took_point:
            raise ValueError
        self._took_point |= not self._comma and cells.str.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}( ?%)?").any()
        return "," if self._comma else None


def _distinct_numbers(distinct: pd.Index, decimal: str | None) -> np.ndarray:
    if decimal != ",":
        with suppress(pa.ArrowInvalid):  # the common case, many times faster
            return pa.array(distinct.array).cast(pa.float64()).to_numpy(zero_copy_only=False)
    texts = [fold(text) for text in distinct]
    fitting = [[mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)] for text in texts]
    shown = {marks[0] for marks in fitting if len(marks) == 1}
    usual = decimal or (next(iter(shown)) if len(shown) == 1 else None)
    values = np.full(len(texts), np.nan)
    for index, (text, marks) in enumerate(zip(texts, fitting, strict=True)):
        if len(marks) == 1:
            values[index] = _value(text, marks[0])
        elif marks and (usual or "," not in text):
            values[index] = _value(text, usual or ".")
    return values


def _value(text: str, decimal: str) -> float:
    digits = "".join(letter for letter in text if letter == decimal or letter not in ".,' %")
    return float(digits.replace(decimal, ".")) / (100 if text.endswith("%") else 1)
