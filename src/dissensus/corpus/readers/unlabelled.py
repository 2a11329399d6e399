"""The rows of a file, read by the corpus readers' rules but one chunk at a time and without votes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from dissensus.commas import join_list, split_list
from dissensus.corpus.columns import field_name
from dissensus.corpus.readers import whole_table
from dissensus.corpus.readers.formats import check_table_size, stream_chunks
from dissensus.corpus.readers.formats.opening import format_of, readable
from dissensus.corpus.readers.items import EACH_ROW, ID_NAMES, has_ids, identify, item_columns
from dissensus.corpus.readers.joins import joined_text
from dissensus.corpus.readers.layouts import jigsaw
from dissensus.corpus.readers.numbers import DecimalMark, to_numbers
from dissensus.corpus.readers.other_columns import NO_NUMBER
from dissensus.corpus.readers.shapes import brought_together
from dissensus.corpus.readers.sources import Source, locate_all
from dissensus.corpus.readers.spelling import excerpt, fold, matching_names, tidy
from dissensus.corpus.readers.table import Table, build_table, with_authors
from dissensus.corpus.readers.tools import MARKS, find_tool, for_items
from dissensus.corpus.readers.unlabelled_json import json_rows
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, located, unknown

TEXT_NAMES = ("text", jigsaw.TEXT)
RENAMED = "source_"  # before a column whose own name is taken


class Rows(NamedTuple):
    inputs: pd.DataFrame  # `text` and metadata, as the model met them in training
    carried: pd.DataFrame  # the columns that go to the output, as they were written


def read_rows(
    spec: CorpusSpec,
    metadata: Mapping[str, str],
    keep: Sequence[str] = (),
    with_text: bool = True,
    fields: Sequence[str] = ("text",),
    optional: Mapping[str, str] | None = None,
) -> Iterator[Rows]:
    """At least one chunk. `metadata` says of each column that the model needs: number, category or code.

    `fields` are the model's text columns. `optional` has the file's name for more, which it may lack.
    """
    names = list(map(field_name, fields)) if fields[1:] else []
    if names and not spec.text:
        spec = spec.model_copy(update={"text": join_list(names)})
    asked, others = spec, [*metadata, *keep]
    spec, tables = _tables(spec, others, bool(keep))
    first = next(tables)
    text = _field_columns(first, spec, asked, names) if names else _text_column(first, spec)
    items = item_columns(first, spec) if spec.item else [_first_of(first, ID_NAMES, "item")]
    items = [name for name in items if name]
    kept = [name for pattern in keep for name in first.find(pattern, "keep")]
    carried = list(dict.fromkeys([*items, *(text if with_text else []), *kept]))
    sources = {name: _metadata_column(first, name) for name in metadata}
    comments = _comments_per_article(asked) if sources.get(jigsaw.COMMENT_COUNT) == jigsaw.ARTICLE else None
    done, marks = 0, {name: DecimalMark(spec.decimal) for name in sources}
    for table in chain([first], tables):
        # HateXplain's reader keeps blank tokens, because its rationales count them.
        parts = [_cells(table, name) for name in text]
        inputs = {"text": joined_text(parts if spec.layout == "hatexplain" else list(map(tidy, parts)))}
        inputs |= dict(zip(fields, map(tidy, parts), strict=True)) if names else {}
        inputs |= {name: tidy(_cells(table, source)) for name, source in (optional or {}).items()}
        for name, source in sources.items():
            cells = tidy(_cells(table, source))
            if name == jigsaw.COMMENT_COUNT and comments is not None:
                cells = pd.Series([str(comments[article] or "") for article in cells], dtype="str")
            if metadata[name] == "number":
                cells = _numbers(table, cells, _decimal(table, cells, marks[name]))
            elif metadata[name] == "code":
                cells = _codes(cells, _decimal(table, cells, marks[name]))
            inputs[name] = cells
        index = table.cells.index
        shown = pd.DataFrame({name: _cells(table, name) for name in carried}, index)
        if not items:
            shown = with_free_names(shown, [EACH_ROW])
            shown.insert(0, EACH_ROW, index + done + 1)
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


def _tables(
    spec: CorpusSpec, others: Sequence[str], by_row: bool = True
) -> tuple[CorpusSpec, Iterator[Table]]:
    """Rows stream. Only where they must be brought together are the files read whole."""
    sources = locate_all(spec)
    implied, tables = _streamed(sources[0], spec, others)
    first = next(tables)
    tool = find_tool(first, spec)
    is_export = tool is not None or (implied.layout == "label-studio" and len(sources) > 1)
    if (
        spec.questions
        or spec.texts
        or spec.annotator_from
        or (is_export and not (spec.text or spec.item or by_row))
    ):
        return _items(sources, spec, implied.layout == "label-studio")
    if tool and not (implied.text or any(map(first.has, TEXT_NAMES))):
        implied = implied.model_copy(update={"text": tool.text_column(first)})
    rest = (_checked(_streamed(source, spec, others)[1], first, implied) for source in sources[1:])
    return implied, chain([first], tables, chain.from_iterable(rest))


def _items(sources: Sequence[Source], spec: CorpusSpec, of_tasks: bool) -> tuple[CorpusSpec, Iterator[Table]]:
    """The first row of each item, where the files have one for each vote."""
    for source in sources:
        check_table_size(source.path)
    if of_tasks:
        parts = [(s.name, None, json_rows(s.path, spec, list(TEXT_NAMES))[1]) for s in sources]
        table = with_authors(build_table(parts), sources)
        spec = spec.model_copy(update={"layout": "label-studio"})
    else:
        table = whole_table(sources, spec)
    if tool := find_tool(table, spec):
        table, spec = for_items(tool, table, spec)
    table, spec = brought_together(table, spec)
    owners, _ = identify(table, spec, table.column(spec.text or "text", "text"), None, by_text=True)
    present, firsts = np.unique(owners, return_index=True)
    update = {"item": spec.item if has_ids(table, spec) else EACH_ROW}
    return spec.model_copy(update=update), iter([table.take(firsts[present >= 0])])


def _streamed(source: Source, spec: CorpusSpec, others: Sequence[str]) -> tuple[CorpusSpec, Iterator[Table]]:
    texts = [spec.text, *split_list(spec.text)] if spec.text else list(TEXT_NAMES)
    spec = spec.model_copy(update={"sheet": source.sheet or spec.sheet})
    with readable(source.path):
        kind = format_of(source.path)
    if kind == "json":
        spec, chunks = json_rows(source.path, spec, texts)
    else:
        # The more columns are looked for, the less can a cell that reads "text" pass for the header.
        wanted = [*texts, *spec.columns, *([] if spec.item else ID_NAMES), *others, *MARKS]
        chunks = stream_chunks(source.path, list(dict.fromkeys(wanted)), spec)
    if (first := next(chunks, None)) is None:  # no records, so no columns that could be the wrong ones
        first = pd.DataFrame(
            columns=list(dict.fromkeys(filter(None, [spec.item, texts[0], *others]))), dtype="str"
        )
    # A chunk of records that are all empty has no columns, and a table needs one.
    filled = (chunk if chunk.shape[1] else chunk.assign(text="") for chunk in chunks)
    # In a grid, empty rows are layout. An empty record is a row.
    verbatim: Literal["cells", "rows"] = "cells" if kind in ("delimited", "xlsx") else "rows"
    return spec, (build_table([(source.name, None, [c])], verbatim=verbatim) for c in chain([first], filled))


def _checked(tables: Iterator[Table], first: Table, spec: CorpusSpec) -> Iterator[Table]:
    """A further file must have the first one's texts, or all its rows would be answered as empty."""
    own = next(tables)
    for name in _text_column(first, spec):
        own.column(name, "text")
    return chain([own], tables)


def _cells(table: Table, name: str) -> pd.Series:
    """Blank where the column is absent, as a key may be from a whole chunk of JSON records."""
    if not table.has(name):
        return pd.Series("", table.cells.index, "str", name)
    return table.column(name, "keep")


def _first_of(table: Table, names: Sequence[str], option: str) -> str | None:
    present = (name for name in names if table.has(name))
    return next((str(table.column(name, option).name) for name in present), None)


def _text_column(table: Table, spec: CorpusSpec) -> list[str]:
    if spec.text:
        return table.parts(spec.text, "text")
    if (name := _first_of(table, TEXT_NAMES, "text")) is None:
        raise InputError(
            f"{table.name}: no column is named 'text'. Name the one that holds the texts with --text COL. "
            f"The columns are: {listing(map(excerpt, table.cells))}."
        )
    return [name]


def _field_columns(table: Table, spec: CorpusSpec, asked: CorpusSpec, fields: Sequence[str]) -> list[str]:
    """`spec` lacks the `text` that was `asked` for where a layout has found those fields itself."""
    wanted = spec.text or join_list(name.removeprefix("text.") for name in split_list(str(asked.text)))
    with located(f"the model reads {listing(fields)}"):
        columns = list(table.text_fields) or table.parts(wanted, "text")
        if len(columns) != len(fields):
            raise InputError(
                f"--text must name {len(fields)} columns, in that order; got {listing(columns)}."
            )
    named = [matching_names(name, columns) for name in fields]  # the model's own names go before the order
    return [found[0] for found in named] if sorted(named) == sorted([name] for name in columns) else columns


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


def _comments_per_article(spec: CorpusSpec) -> Counter[str]:
    """Jigsaw's reader counts them over the whole file, which takes a pass of its own."""
    comments: Counter[str] = Counter()
    for table in _tables(spec, [jigsaw.ARTICLE])[1]:
        comments.update(tidy(_cells(table, jigsaw.ARTICLE)).tolist())
    del comments[""]
    return comments


def _decimal(table: Table, cells: pd.Series, mark: DecimalMark) -> str | None:
    try:
        return mark.of(cells)
    except ValueError:
        raise InputError(
            f"{table.name}, column '{cells.name}': it has decimal commas, after numbers such as 1.234 that "
            "can be read in two ways. Name the decimal mark with --decimal."
        ) from None


def _numbers(table: Table, cells: pd.Series, decimal: str | None) -> pd.Series:
    values = to_numbers(cells, decimal)
    unread = [cell for cell in cells[np.isnan(values)].unique() if cell and fold(cell) not in NO_NUMBER]
    table.refuse_numbers(cells.isin(unread), cells, "The model needs one: correct it, or leave it blank.")
    return pd.Series(values)


def _codes(cells: pd.Series, decimal: str | None) -> pd.Series:
    """Categories that were numbers in training. Any other text is a category that the model has not seen."""
    numbers = pd.Series(to_numbers(cells, decimal), dtype=object)
    return numbers.where(numbers.notna() | cells.map(fold).isin(NO_NUMBER), cells)
