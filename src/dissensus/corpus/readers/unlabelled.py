"""The rows of a file, read by the corpus readers' rules but one chunk at a time and without votes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dissensus.corpus.readers.formats import stream_chunks
from dissensus.corpus.readers.formats.opening import format_of, readable
from dissensus.corpus.readers.layouts import jigsaw
from dissensus.corpus.readers.numbers import to_numbers
from dissensus.corpus.readers.other_columns import NO_NUMBER
from dissensus.corpus.readers.spelling import excerpt, fold, matching_names, tidy
from dissensus.corpus.readers.table import Origin, Table
from dissensus.corpus.readers.unlabelled_json import json_rows
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

TEXT_NAMES = ("text", jigsaw.TEXT)
ID_NAMES = ("item_id", "id", "post_id", "comment_id", "message_id", "tweet_id", "text_id", "case_id", "uuid")
RENAMED = "source_"  # before a column whose own name is taken
_ROW_NUMBER = "row"


class Rows(NamedTuple):
    inputs: pd.DataFrame  # `text` and metadata, as the model met them in training
    carried: pd.DataFrame  # the columns that go to the output, as they were written


def read_rows(
    path: Path,
    spec: CorpusSpec,
    metadata: Mapping[str, str],
    keep: Sequence[str] = (),
    with_text: bool = True,
) -> Iterator[Rows]:
    """At least one chunk. `metadata` says of each column that the model needs: number, category or code."""
    spec, tables = _tables(path, spec, [*metadata, *keep])
    first = next(tables)
    text = _text_column(first, spec)
    item = str(first.column(spec.item, "item").name) if spec.item else _first_of(first, ID_NAMES, "item")
    kept = [name for pattern in keep for name in first.find(pattern, "keep")]
    carried = list(dict.fromkeys(filter(None, [item, text if with_text else None, *kept])))
    sources = {name: _metadata_column(first, name) for name in metadata}
    comments = (
        _comments_per_article(path, spec) if sources.get(jigsaw.COMMENT_COUNT) == jigsaw.ARTICLE else None
    )
    done = 0
    for table in chain([first], tables):
        # HateXplain's reader keeps blank tokens, because its rationales count them.
        inputs = {"text": _cells(table, text) if spec.layout == "hatexplain" else tidy(_cells(table, text))}
        for name, source in sources.items():
            cells = tidy(_cells(table, source))
            if name == jigsaw.COMMENT_COUNT and comments is not None:
                cells = pd.Series([str(comments[article] or "") for article in cells], dtype="str")
            if metadata[name] == "number":
                cells = _numbers(table, cells, spec)
            elif metadata[name] == "code":
                cells = _codes(cells, spec)
            inputs[name] = cells
        index = table.cells.index
        shown = pd.DataFrame({name: _cells(table, name) for name in carried}, index)
        if item is None:
            shown = with_free_names(shown, [_ROW_NUMBER])
            shown.insert(0, _ROW_NUMBER, index + done + 1)
        done += len(index)
        yield Rows(pd.DataFrame(inputs), shown)


def with_free_names(columns: pd.DataFrame, taken: Sequence[str]) -> pd.DataFrame:
    """A user's `label` becomes `source_label`, as it does in a corpus."""
    names, reserved = list(columns), set(map(fold, taken))
    for position, name in enumerate(names):
        if fold(name) in reserved:
            while name in names or fold(name) in reserved:
                name = RENAMED + name
            names[position] = name
    return columns.set_axis(names, axis=1)


def _tables(path: Path, spec: CorpusSpec, others: Sequence[str]) -> tuple[CorpusSpec, Iterator[Table]]:
    texts = [spec.text] if spec.text else list(TEXT_NAMES)
    with readable(path):
        kind = format_of(path)
    if kind == "json":
        spec, chunks = json_rows(path, spec, texts)
    else:
        # The more columns are looked for, the less can a cell that reads "text" pass for the header.
        chunks = stream_chunks(path, [*texts, *([spec.item] if spec.item else ID_NAMES), *others], spec)
    if (first := next(chunks, None)) is None:  # no records, so no columns that could be the wrong ones
        first = pd.DataFrame(
            columns=list(dict.fromkeys(filter(None, [spec.item, texts[0], *others]))), dtype="str"
        )
    is_grid = kind in ("delimited", "xlsx")
    return spec, (_table(path, chunk, is_grid) for chunk in chain([first], chunks))


def _table(path: Path, chunk: pd.DataFrame, is_grid: bool) -> Table:
    """In a grid, empty rows and repeats of the header are layout. A lone column's empty cell is a text."""
    names = tidy(pd.Series(chunk.columns, dtype="str"))
    cells = chunk.set_axis(pd.Index(names), axis=1).loc[:, (names != "").to_numpy()]
    if is_grid and cells.shape[1] > 1:
        blank, header = np.ones(len(cells), bool), np.ones(len(cells), bool)
        for name, column in cells.items():
            trimmed = column.str.strip()
            blank &= (trimmed == "").to_numpy()
            header &= (trimmed == name).to_numpy()
        cells = cells[~(blank | header)]
    origin = Origin(str(path), str(chunk.index.name), None, list(cells))
    return Table(cells.reset_index(drop=True), [origin], np.zeros(len(cells), int), cells.index.to_numpy())


def _cells(table: Table, name: str) -> pd.Series:
    """Blank where the column is absent, as a key may be from a whole chunk of JSON records."""
    if not matching_names(name, list(table.cells)):
        return pd.Series("", table.cells.index, "str", name)
    return table.column(name, "keep")


def _first_of(table: Table, names: Sequence[str], option: str) -> str | None:
    present = (name for name in names if matching_names(name, list(table.cells)))
    return next((str(table.column(name, option).name) for name in present), None)


def _text_column(table: Table, spec: CorpusSpec) -> str:
    if table.cells.columns.empty:
        raise InputError(f"{table.name}: it is empty: there are no columns and no rows. Export it again.")
    if spec.text:
        return str(table.column(spec.text, "text").name)
    if (name := _first_of(table, TEXT_NAMES, "text")) is None:
        raise InputError(
            f"{table.name}: no column is named 'text'. Name the one that holds the texts with --text COL. "
            f"The columns are: {listing(map(excerpt, table.cells))}."
        )
    return name


def _metadata_column(table: Table, name: str) -> str:
    columns = list(table.cells)
    for spelling in (name, name.removeprefix(RENAMED)):
        if len(found := matching_names(spelling, columns)) > 1:
            raise InputError(
                f"{table.name}: the model needs '{name}', which fits {listing(found)}. Rename one."
            )
        if found:
            return found[0]
    if name == jigsaw.COMMENT_COUNT and all(
        matching_names(c, columns) for c in (jigsaw.TEXT, jigsaw.ARTICLE)
    ):
        return jigsaw.ARTICLE
    raise InputError(
        f"{table.name}: the model needs metadata: {unknown('column', name, map(excerpt, columns))} "
        "Add the column, blank where a value is not known, or use a model without metadata."
    )


def _comments_per_article(path: Path, spec: CorpusSpec) -> Counter[str]:
    """Jigsaw's reader counts them over the whole file, which takes a pass of its own."""
    comments: Counter[str] = Counter()
    for table in _tables(path, spec, [jigsaw.ARTICLE])[1]:
        comments.update(tidy(_cells(table, jigsaw.ARTICLE)).tolist())
    del comments[""]
    return comments


def _numbers(table: Table, cells: pd.Series, spec: CorpusSpec) -> pd.Series:
    values = to_numbers(cells, spec.decimal)
    unread = [cell for cell in cells[np.isnan(values)].unique() if cell and fold(cell) not in NO_NUMBER]
    table.refuse_numbers(cells.isin(unread), cells, "The model needs one: correct it, or leave it blank.")
    return pd.Series(values)


def _codes(cells: pd.Series, spec: CorpusSpec) -> pd.Series:
    """Categories that were numbers in training. Any other text is a category that the model has not seen."""
    numbers = pd.Series(to_numbers(cells, spec.decimal), dtype=object)
    return numbers.where(numbers.notna() | cells.map(fold).isin(NO_NUMBER), cells)
