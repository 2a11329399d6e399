"""When two spellings of a name, a label or a split are the same."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar

import pandas as pd

Key = TypeVar("Key")
_NUMBER = re.compile(r"[+-]?(\d{1,30}([.,]\d{0,30})?|[.,]\d{1,30})(e[+-]?\d{1,2})?", re.ASCII)
_SEPARATORS = re.compile("[ _-]+")
_GUARD = r"^'(\s*[=+\-@])"  # as `render.table.inert` and spreadsheets write it
EVAL = ("eval", "evaluation")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development", *EVAL), "validation"),
    **dict.fromkeys(("test", "testing", "tst"), "test"),
}


def split_names(words: Mapping[Key, str]) -> dict[Key, str | None]:
    """The split that each word stands for. Beside dev, eval may as well be the test split, so it is none."""
    has_dev = any(SPLIT_NAMES.get(word) == "validation" and word not in EVAL for word in words.values())
    return {key: None if has_dev and word in EVAL else SPLIT_NAMES.get(word) for key, word in words.items()}


def fold(name: str) -> str:
    """Without letter case, stray spaces and full-width forms."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(2**12)
def name_key(name: str) -> str:
    """The same for comment_text, Comment Text and commentText."""
    return _SEPARATORS.sub("", fold(name))


def matching_names(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that `wanted` stands for. An exact match wins, and a final * stands for any ending."""
    if exact := [name for name in names if name.strip() == wanted.strip()]:
        return exact
    if wanted.endswith("*"):
        start = _SEPARATORS.sub("_", fold(wanted)[:-1])
        return [name for name in names if _SEPARATORS.sub("_", fold(name)).startswith(start)]
    key = name_key(wanted)
    return [name for name in names if key and name_key(name) == key]


def plain_number(text: str) -> str | None:
    """One spelling for 1, 1.0 and 1,00; None for what is no number."""
    text = fold(text)
    if not _NUMBER.fullmatch(text):
        return None
    digits = f"{Decimal(text.replace(',', '.')):f}"
    digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def label_key(label: str) -> str:
    return plain_number(label) or fold(label).removesuffix(".") or fold(label)


def unify(values: pd.Series, key: Callable[[str], str]) -> pd.Series:
    """Spell the values that share a key in the way that most of them do."""
    counts = values.value_counts().sort_index(ascending=False).sort_values(ascending=False, kind="stable")
    usual: dict[str, str] = {}
    spellings = {value: usual.setdefault(key(value), value) for value in counts.index}
    return values if len(usual) == len(spellings) else values.map(spellings).astype("str")


def excerpt(cell: str) -> str:
    """The start of a cell for an error message: on one line, and with nothing invisible."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in cell[:60])


def tidy(column: pd.Series) -> pd.Series:
    """Without spaces at the ends or no-break spaces, and with each accent joined to its letter.

    The apostrophe before a formula goes too, so that what comes back from a queue's CSV file is what went in.
    """
    column = column.str.strip()
    if column.str.startswith("'").any():
        column = column.str.replace(_GUARD, r"\1", regex=True).str.strip()
    foreign = column[~column.str.isascii()].unique().to_numpy()
    odd = [text for text in foreign if "\xa0" in text or not unicodedata.is_normalized("NFC", text)]
    if odd:
        mended = {text: unicodedata.normalize("NFC", text).replace("\xa0", " ") for text in odd}
        column = column.map(mended).fillna(column)
    return column
