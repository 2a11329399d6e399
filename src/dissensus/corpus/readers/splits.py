"""The published split, from a column or from the files."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.sources import NO_SPLIT
from dissensus.corpus.readers.spelling import excerpt, label_key, name_key, split_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec

_WITHOUT = {"to draw a new split of all items": options(split=NO_SPLIT)}


def split_cells(table: Table, spec: CorpusSpec) -> pd.Series | None:
    """The split of each row: from the named column, else from its file, else from a column `split`."""
    if spec.split == NO_SPLIT and not table.has(NO_SPLIT):
        return None
    if spec.split is None and table.origins[0].split:
        return table.by_origin([origin.split or "" for origin in table.origins]).rename("split")
    if spec.split is None and [name_key(name) for name in table.cells].count("split") != 1:
        return None
    cells = table.column(spec.split or "split", "split")
    names = split_names({name: label_key(name) for name in cells.unique() if name})
    if spec.split is None and not any(names.values()):
        return None  # such as the numbers of folds
    if wrong := [name for name, split in names.items() if split is None]:
        raise ambiguous(
            f"{table.where(np.flatnonzero(cells == wrong[0])[:1])}, column '{cells.name}': "
            f"'{excerpt(wrong[0])}' is no split.",
            _WITHOUT,
            "Write train, validation or test, or add",
        )
    blank = spec.blank_split if spec.item is None and spec.blank_split != "omit" else None
    return cells.map(names | {"": blank or ""}).astype("str")


def settle_blanks(table: Table, spec: CorpusSpec, splits: pd.Series, votes: pd.DataFrame) -> pd.Series:
    """`splits` is by item. One without a split would silently take no part in a study."""
    rows = votes["row"][splits.isna().to_numpy()[votes["item"]]]
    if len(rows) and spec.blank_split is None:
        raise ambiguous(
            f"{table.where(rows)}: the cell in '{spec.split or 'split'}' is blank, which leaves "
            f"{votes['item'][rows.index].nunique():,} of {votes['item'].nunique():,} items in no split.",
            {
                "if they are training items": options(blank_split="train"),
                "if a study is to leave them out": options(blank_split="omit"),
                **_WITHOUT,
            },
            "Fill the cells in, or add one of these",
        )
    return splits if spec.blank_split in (None, "omit") else splits.fillna(spec.blank_split)
