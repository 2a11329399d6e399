"""From a table to a corpus: a tool's own rules, then the joins, then the layout of the votes."""

from dataclasses import replace

from dissensus.commas import split_list
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.assembly import assemble
from dissensus.corpus.readers.joins import with_joined_text, with_texts
from dissensus.corpus.readers.layouts.counts import counts_ballots
from dissensus.corpus.readers.layouts.long import long_ballots
from dissensus.corpus.readers.layouts.share import share_ballots
from dissensus.corpus.readers.layouts.survey import as_long
from dissensus.corpus.readers.layouts.vote_list import list_ballots
from dissensus.corpus.readers.layouts.wide import wide_ballots
from dissensus.corpus.readers.spelling import excerpt, matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import TOOLS, find_tool
from dissensus.corpus.readers.tools.base import usable_ids
from dissensus.corpus.spec import CorpusSpec, flag
from dissensus.errors import InputError, listing, unknown

_LAYOUTS = {
    "long": (long_ballots, "a row per vote"),
    "wide": (wide_ballots, "a column per annotator"),
    "counts": (counts_ballots, "a column per class"),
    "share": (share_ballots, "shares of votes"),
    "list": (list_ballots, "lists of votes"),
    "survey": (long_ballots, "a row per annotator"),
}


def read_shaped(name: str, table: Table, spec: CorpusSpec) -> Corpus:
    named_ids = spec.item is not None
    tool = find_tool(table, spec)
    layout = spec.layout or spec.table_layout
    if tool:
        table = tool.screen(table, spec)
        if table.cells.empty:
            reasons = (f"{count:,} {reason}" for reason, count in table.dropped.items() if count)
            raise InputError(
                f"{table.name}: it holds only {listing(reasons) or 'a header'}. Export the accepted work."
            )
        if not spec.names_the_columns:
            table, spec = tool.describe(table, spec)
            layout = tool.NAME
        elif not (spec.text or spec.texts or spec.questions or table.has("text")):
            spec = spec.model_copy(update={"text": tool.text_column(table)})
    if spec.table_layout is None or layout is None:
        raise no_layout(table.name, list(table.cells))
    find_ballots, title = _LAYOUTS[spec.table_layout]
    if spec.label and not (spec.annotator or spec.annotator_from or spec.item):
        title = "a label per row"
    shown = {"questions": [f"{len(table.find_all(spec.questions, 'questions')):,} columns"]}
    table, spec = brought_together(table, spec)
    corpus = assemble(name, table, find_ballots(table, spec), spec, named_ids)
    columns = corpus.reading.columns
    if spec.questions:  # their names may be texts, and the other columns are of the reader's making
        columns = shown | {role: columns[role] for role in ("annotator", "attributes") if role in columns}
    if spec.texts:
        columns = columns | {"texts": [spec.texts.name]}
    title = f"{tool.TITLE}{'' if layout in TOOLS else f', {title}'}" if tool else title
    return replace(corpus, reading=replace(corpus.reading, layout=layout, format=title, columns=columns))


def brought_together(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    """With one column for the text and one for the annotator, wherever they were."""
    if spec.annotator_from:
        column = f"{spec.annotator_from} name"
        table = table.without_columns(matching_names(spec.annotator or "", table.single_names))
        table = table.with_columns({column: table.by_origin([origin.author for origin in table.origins])})
        spec = spec.model_copy(update={"annotator": column})
    if len(table.origins) > 1:
        _check_each_file(table, spec)
    if spec.questions:
        table, spec = as_long(table, spec)
    table = with_joined_text(with_texts(table, spec), spec)
    if spec.annotator_from and spec.item is None:
        spec = spec.model_copy(update={"item": usable_ids(table, "id", spec.text or "text")})
    return table, spec


def _check_each_file(table: Table, spec: CorpusSpec) -> None:
    """A column that one file lacks would be read as blank there. Only the annotators' columns may differ."""
    given = {"text": "text"} | spec.model_dump(exclude_none=True)
    single = ("item", "annotator", "label", "share", "total", "vote_list", "text", "group", "split")
    needs: list[tuple[str, list[str]]] = [
        (option, [name])
        for option in single
        if option in given and not (spec.texts and option in ("text", "group", "split"))
        for name in ([given[option]] if table.has(given[option]) else split_list(given[option]))
        if table.has(name)  # what no file has is refused later, with the columns that there are
    ]
    needs += [("counts", [name]) for name in spec.counts]
    needs += [(key, names) for key, names in (("votes", spec.votes), ("questions", spec.questions)) if names]
    for origin in table.origins:
        for option, names in needs:
            if not any(matching_names(name, origin.columns) for name in names):
                _refuse_file_of_texts(table, spec)
                cause = unknown("column", names[0], map(excerpt, origin.columns))
                raise InputError(
                    f"{origin.name}: {flag(option)}: {cause} Every file needs it: add it, or name the other "
                    "files alone."
                )


def _refuse_file_of_texts(table: Table, spec: CorpusSpec) -> None:
    text = (split_list(spec.text or "") or ["text"])[0]
    with_texts = [origin.name for origin in table.origins if matching_names(text, origin.columns)]
    votes = [spec.label or spec.vote_list or spec.share or "", *spec.votes, *spec.counts]
    if len(with_texts) == 1 and spec.item:
        columns = next(origin.columns for origin in table.origins if origin.name == with_texts[0])
        if not any(matching_names(name, columns) for name in votes):
            readings = {"if it holds the texts of the other files' ids": options(texts=with_texts[0])}
            raise ambiguous(f"{with_texts[0]}: it has texts and no votes.", readings, "Add")


def no_layout(source: str, columns: list[str]) -> InputError:
    return InputError(
        f"{source}: it is not clear which columns hold the votes. Give --text COL and one of: "
        "--annotator COL --label COL (a row per vote), --votes A,B,C (a column per annotator), --counts "
        "A,B,C (a column per class), --share COL, --vote-list COL, or --label COL alone; or give "
        f"--questions 'Q*' (a column per item). The columns are: {listing(map(excerpt, columns))}."
    )
