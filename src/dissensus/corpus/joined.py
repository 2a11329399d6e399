"""What another table says about a corpus's items, such as a model's answers."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers import frame_cells
from dissensus.corpus.readers.items import ID_NAMES, item_cells
from dissensus.corpus.readers.sources import locate_all
from dissensus.corpus.readers.table import Table, build_table, read_table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing


def read_beside(source: str | Path | pd.DataFrame, spec: CorpusSpec, wanted: Sequence[str]) -> Table:
    """The `wanted` columns help to find the header."""
    if isinstance(source, pd.DataFrame):
        return build_table([("DataFrame", None, [frame_cells(source)])])
    own = CorpusSpec(path=Path(source))
    return read_table(locate_all(own), [], own, [*wanted, *spec.columns, *ID_NAMES, "text"])


def joined(table: Table, corpus: Corpus, spec: CorpusSpec, columns: Sequence[str]) -> pd.DataFrame:
    """Those columns with a row per item, blank where the table has none. `spec` is the corpus's."""
    name = key_column(table, corpus, spec)
    keys = item_cells(table, CorpusSpec(item=name)) if corpus.own_ids else table.column(name, "text")
    own = corpus.items["item_id" if corpus.own_ids else "text"]
    # A CSV file of answers has an apostrophe before whatever looks like a formula.
    keys = keys.where(keys.isin(own), keys.str.removeprefix("'"))
    cells = table.cells[list(columns)].set_axis(range(len(columns)), axis=1).assign(key=keys)
    cells = cells[keys.isin(own) & (table.cells[list(columns)] != "").any(axis=1)].drop_duplicates()
    if cells.empty:
        raise InputError(
            f"{table.name}: in '{name}', no row with an answer names an item of {corpus.name}. "
            "Check that both are about the same items."
        )
    table.refuse(cells["key"].duplicated(), keys[cells.index], "has two different answers. Keep one.")
    return (
        cells.set_index("key")
        .reindex(own, fill_value="")
        .set_axis(list(columns), axis=1)
        .reset_index(drop=True)
    )


def key_column(table: Table, corpus: Corpus, spec: CorpusSpec) -> str:
    """By id; by text where the corpus has no ids, since row numbers do not survive sorting."""
    names = [name for name in ((spec.item, *ID_NAMES) if corpus.own_ids else (spec.text, "text")) if name]
    for name in names:
        if table.has(name) or (corpus.own_ids and all(map(table.has, split_list(name)))):
            return name
    remedy = "" if corpus.own_ids else f" To join by id, name the ids of {corpus.name} with --item."
    raise InputError(
        f"{table.name}: no column says which item a row is about. Name it '{names[0]}'; "
        f"there are {listing(table.cells)}.{remedy}"
    )
