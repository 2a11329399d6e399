"""Which rows belong to which item, and what the rows say about it."""

from functools import reduce

import numpy as np
import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.readers.ballots import intact_ids
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

NO_ITEM = -1
EACH_ROW = "row"  # for --item
ID_NAMES = ("item_id", "id", "post_id", "comment_id", "message_id", "tweet_id", "text_id", "case_id", "uuid")


def numbers_rows(table: Table, spec: CorpusSpec) -> bool:
    return spec.item == EACH_ROW and not table.has(EACH_ROW)


def item_columns(table: Table, spec: CorpusSpec) -> list[str]:
    return [] if spec.item is None or numbers_rows(table, spec) else table.parts(spec.item, "item")


def has_ids(table: Table, spec: CorpusSpec) -> bool:
    """Ids are shown where texts are hidden, so a text is no id, nor part of one."""
    columns, text = item_columns(table, spec), spec.text or "text"
    texts = {found for name in (text, *split_list(text)) for found in matching_names(name, columns)}
    return bool(columns) and not texts


def item_cells(table: Table, spec: CorpusSpec) -> pd.Series:
    """The id of each row. Several columns are joined as a|b."""
    first, *rest = (intact_ids(table, table.cells[name]) for name in table.parts(str(spec.item), "item"))
    if not rest:
        return first
    escaped = [cells.str.replace(r"([|\\])", r"\\\1", regex=True) for cells in (first, *rest)]
    joined = reduce(lambda left, right: left + "|" + right, escaped)
    return joined.mask(joined == "|" * len(rest), "")


def identify(
    table: Table, spec: CorpusSpec, texts: pd.Series, splits: pd.Series | None, by_text: bool
) -> tuple[np.ndarray, pd.Index]:
    """The item of each row, counted in order of appearance, and the id of each item."""
    if has_ids(table, spec):
        ids = item_cells(table, spec)
        return pd.factorize(ids.mask(ids == ""))
    if spec.item is not None:
        by_text = not numbers_rows(table, spec)
        if len(item_columns(table, spec)) > 1:
            texts = item_cells(table, spec).mask(texts == "", "")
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


def one_per_item(
    table: Table, cells: pd.Series, owners: np.ndarray, ids: pd.Index, remedy: str, kind: str = "item"
) -> pd.Series:
    values, contradicting = first_values(cells, owners, len(ids))
    if len(contradicting):
        row = contradicting[0]
        earlier = np.flatnonzero((owners == owners[row]) & (cells != "").to_numpy())[0]
        more = len(np.unique(owners[contradicting])) - 1
        raise InputError(
            f"{table.where([earlier, row])}: the {kind} '{ids[owners[row]]:.60}' has two different values in "
            f"'{cells.name}'{f', and so have {more:,} more {kind}s' if more else ''}. {remedy}"
        )
    return values
