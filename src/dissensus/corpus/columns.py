"""A metadata column as numbers or as categories, read the same way in training and in use."""

import numpy as np
import pandas as pd

from dissensus.errors import InputError

RESERVED = ("item_id", "text", "split", "group", "label", "annotator")


def field_column(name: str) -> str:
    """Where a table of items has the text field of this name. Its `text` is all fields together."""
    return f"source_{name}" if name in RESERVED else name


def field_name(column: str) -> str:
    """The name under which a user gives the text field of this column."""
    return "text" if column == field_column("text") else column


def plain(value: object) -> str:
    """One spelling for a category: case and stray spaces don't matter, and 1.0 is 1.

    Stored models and keys depend on it, so it stays apart from the readers' spelling of labels.
    """
    text = " ".join(str(value).casefold().split())
    whole, _, decimals = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not decimals.strip("0") else text


def as_categories(column: pd.Series) -> pd.Series:
    """A missing value is the empty category."""
    return pd.Series([plain(value) for value in column.astype(object).fillna("")], column.index, "str")


def as_numbers(column: pd.Series) -> pd.Series:
    """A missing value is NaN."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    unread = column[numbers.isna() & column.notna()]
    wrong = unread[as_categories(unread) != ""]
    if len(wrong):
        raise InputError(
            f"the column '{column.name}' must hold numbers, but holds {wrong.iloc[0]!r:.60}. "
            "Mend the value, or declare the column as 'kind: category'."
        )
    return numbers.where(np.isfinite(numbers))
