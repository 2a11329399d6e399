"""Which rows belong to which item, and what the rows say about it."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import intact_ids
from dissensus.corpus.readers.spelling import SPLIT_NAMES, label_key, name_key
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

NO_ITEM = -1


def has_ids(table: Table, spec: CorpusSpec) -> bool:
    return spec.item is not None and table.find(spec.item, "item") != table.find(spec.text or "text", "text")


def identify(
    table: Table, spec: CorpusSpec, texts: pd.Series, splits: pd.Series | None, by_text: bool
) -> tuple[np.ndarray, pd.Index]:
    """The item of each row, counted in order of appearance, and the id of each item."""
    if spec.item is not None:
        ids = table.column(spec.item, "item")
        by_text = ids.name == texts.name  # ids are shown where texts are hidden, so a text is no id
        if not by_text:
            return pd.factorize(intact_ids(table, ids).mask(ids == ""))
    # A text that is in two splits is two items, so that the audit can point it out.
    keys = (texts if splits is None else splits + ":" + texts).mask(texts == "")
    codes = pd.factorize(keys)[0] if by_text else np.arange(len(texts))
    return codes, pd.RangeIndex(1, codes.max() + 2).astype("str")


def first_values(cells: pd.Series, owners: np.ndarray, count: int) -> tuple[pd.Series, np.ndarray]:
    """The first filled cell of each owner (null if it has none), and the rows that contradict theirs."""
    rows = np.flatnonzero((cells != "").to_numpy() & (owners >= 0))
    codes, distinct = pd.factorize(cells.iloc[rows])
    first = np.full(count, -1)
    present, positions = np.unique(owners[rows], return_index=True)
    first[present] = codes[positions]
    values = pd.Series(distinct.array.take(first, allow_fill=True), dtype="str")
    return values, rows[codes != first[owners[rows]]]


def one_per_item(table: Table, cells: pd.Series, owners: np.ndarray, ids: pd.Index, remedy: str) -> pd.Series:
    values, contradicting = first_values(cells, owners, len(ids))
    if len(contradicting):
        row = contradicting[0]
        earlier = np.flatnonzero((owners == owners[row]) & (cells != "").to_numpy())[0]
        more = len(np.unique(owners[contradicting])) - 1
        raise InputError(
            f"{table.where([earlier, row])}: the item '{ids[owners[row]]:.60}' has two different values in "
            f"'{cells.name}'{f', and so have {more:,} more items' if more else ''}. {remedy}"
        )
    return values


def split_cells(table: Table, spec: CorpusSpec) -> pd.Series | None:
    """The split of each row: from the named column, else from its file, else from a column `split`."""
    if spec.split is None and table.origins[0].split:
        by_file = np.array([origin.split for origin in table.origins])
        return pd.Series(by_file[table.origin_of_row], dtype="str", name="split")
    if spec.split is None and [name_key(name) for name in table.cells].count("split") != 1:
        return None
    cells = table.column(spec.split or "split", "split")
    splits = cells.map({"": ""} | {name: SPLIT_NAMES.get(label_key(name)) for name in cells.unique() if name})
    if spec.split is None and (splits.isna().any() or (cells == "").all()):
        return None
    table.refuse(splits.isna(), cells, "is no split. Write train, validation or test, or leave it blank.")
    return splits.astype("str")
