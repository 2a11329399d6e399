"""What another table says about a corpus's items, such as a model's answers."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dissensus.commas import join_list, split_list
from dissensus.corpus.columns import RESERVED, field_column
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers import frame_cells
from dissensus.corpus.readers.items import ID_NAMES, item_cells
from dissensus.corpus.readers.joins import joined_text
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
    names = key_columns(table, corpus, spec)
    if corpus.own_ids:
        keys = item_cells(table, CorpusSpec(item=names[0] if len(names) == 1 else join_list(names)))
    else:
        keys = joined_text([table.cells[name] for name in names])
    keys, own = keys.rename(join_list(names)), corpus.items["item_id" if corpus.own_ids else "text"]
    # A CSV file of answers also has an apostrophe before a text's opening line break.
    keys = keys.where(keys.isin(own), keys.str.removeprefix("'").str.strip())
    cells = table.cells[list(columns)].set_axis(range(len(columns)), axis=1).assign(key=keys)
    cells = cells[keys.isin(own) & (table.cells[list(columns)] != "").any(axis=1)].drop_duplicates()
    if cells.empty:
        raise InputError(
            f"{table.name}: in '{join_list(names)}', no row with an answer names an item of {corpus.name}. "
            "Check that both are about the same items."
        )
    table.refuse(cells["key"].duplicated(), keys[cells.index], "has two different answers. Keep one.")
    return (
        cells.set_index("key")
        .reindex(own, fill_value="")
        .set_axis(list(columns), axis=1)
        .reset_index(drop=True)
    )


def key_columns(table: Table, corpus: Corpus, spec: CorpusSpec) -> list[str]:
    """By id; by text where the corpus has no ids, since row numbers do not survive sorting."""
    if corpus.own_ids:
        choices = [[spec.item or ""], split_list(spec.item or ""), *([name] for name in ID_NAMES)]
    elif corpus.text_fields:  # a queue has them under the corpus's names, and joined as `text`
        choices = [list(corpus.text_fields), text_names(corpus), ["text"]]
    else:
        choices = [[spec.text or ""], ["text"]]
    choices = [names for names in choices if any(names)]
    for names in choices:
        if all(map(table.has, names)):
            return [str(table.column(name, "item" if corpus.own_ids else "text").name) for name in names]
    remedy = "" if corpus.own_ids else f" To join by id, name the ids of {corpus.name} with --item."
    wanted = choices[1] if corpus.text_fields and not corpus.own_ids else choices[0]
    raise InputError(
        f"{table.name}: no column says which item a row is about. Name it '{join_list(wanted)}'; "
        f"there are {listing(table.cells)}.{remedy}"
    )


def text_names(corpus: Corpus) -> list[str]:
    """The text fields as the user named them."""
    own = {field_column(name): name for name in RESERVED}
    return [own.get(column, column) for column in corpus.text_fields]
