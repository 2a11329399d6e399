"""The record of which part each item was put in. It holds hashes, and no text."""

import hashlib

import numpy as np
import pandas as pd

from dissensus.corpus.text import clean

COLUMNS = ["item_id", "part", "id_hash", "text_hash", "words_hash"]
_PAIR = ["id_hash", "text_hash"]


def text_hashes(texts: pd.Series) -> pd.Series:
    """Case and spacing are left out. Records are stored, so these values must never change."""
    return _hashes(texts.map(lambda text: " ".join(text.casefold().split())))


def identities(items: pd.DataFrame, own_ids: bool) -> pd.DataFrame:
    """`item_id` is only shown: a spreadsheet may have changed it. A row number is no id."""
    known = items[["item_id"]].assign(id_hash=_hashes(items["item_id"]), text_hash=text_hashes(items["text"]))
    known["words_hash"] = _hashes(items["text"].map(_words))
    return known if own_ids else known.assign(item_id="", id_hash="")


def recall_parts(today: pd.DataFrame, record: pd.DataFrame) -> pd.Series:
    """The part on `record` of each of `today`'s identities; null for a new item."""

    def by(*columns: str) -> pd.Series:
        known = record.drop_duplicates(list(columns))[[*columns, "part"]]
        return today[list(columns)].merge(known, "left")["part"].set_axis(today.index)

    by_both, by_id, by_text = by(*_PAIR), by("id_hash").mask(today["id_hash"] == ""), by("text_hash")
    # A text that has left its id for another takes its part along, as when an index is numbered anew.
    moved = by_text.notna() & by_both.isna().groupby(today["text_hash"]).transform("all")
    vacated = record["id_hash"][record["text_hash"].isin(today["text_hash"][moved])]
    by_id = by_id.mask(moved | today["id_hash"].isin(vacated))
    return by_both.fillna(by_id).fillna(by_text).fillna(by("words_hash"))


def merged(*records: pd.DataFrame) -> pd.DataFrame:
    """The first record to hold an item decides. Removed items stay, since they may come back."""
    whole = pd.concat([pd.DataFrame(columns=COLUMNS, dtype="str"), *records])[COLUMNS].dropna()
    return whole.drop_duplicates(_PAIR, ignore_index=True)


def _words(text: str) -> str:
    """What is left when an export masks mentions or links, or spells its symbols otherwise."""
    return " ".join(word for word in clean(text, "social").split() if word[0] != "<") or text


def _hashes(values: pd.Series) -> pd.Series:
    # The letter keeps a spreadsheet from reading a number.
    found = ["h" + hashlib.blake2b(value.encode(), digest_size=8).hexdigest() for value in values.tolist()]
    return pd.Series(np.array(found, object), values.index, "str")
