"""What a tool's file provides, and the choices that all tools make alike."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.layouts.vote_list import explode
from dissensus.corpus.readers.repeats import MANY, SOME
from dissensus.corpus.readers.spelling import excerpt, fold, matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

_SAMPLE_ROWS = 5_000
_POINTER = r"\S*[0-9]\S*|\S+://\S+|\S+\.[a-zA-Z]{3,4}"  # an id, a link or a file's name


class Tool(Protocol):
    NAME: str  # for --layout
    TITLE: str
    MARKS: tuple[str, ...]  # columns that tell its header from titles above it

    def fits(self, table: Table) -> bool:
        """Whether the table is this tool's export."""

    def screen(self, table: Table, spec: CorpusSpec) -> Table:
        """Without the work that the tool says is no vote, which is counted. It applies under any options."""

    def text_column(self, table: Table) -> str:
        """The texts, where the user names none."""

    def id_column(self, table: Table) -> str | None:
        """The ids of the items, if the export has them."""

    def describe(self, table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
        """With the column options that the user left out. `--label` chooses among the questions."""


def starting(table: Table, prefix: str) -> list[str]:
    return [name for name in table.single_names if fold(name).startswith(fold(prefix))]


def matching(table: Table, *names: str) -> list[str]:
    return [found for name in names for found in matching_names(name, table.single_names)]


def first_of(table: Table, *names: str) -> str | None:
    """The first of these columns that has a filled cell."""
    return next((name for name in matching(table, *names) if (table.cells[name] != "").any()), None)


def without_status(table: Table, column: str, reasons: dict[str, str]) -> Table:
    """`reasons` words each status that is no vote, by its name in lower case."""
    for name in matching(table, column):
        for status, reason in reasons.items():
            table = table.without(table.cells[name].str.lower() == status, reason)
    return table


def without_entries(
    table: Table, column: str, lists: Iterable[str], statuses: Iterable[str]
) -> tuple[Table, pd.Series]:
    """Where a row lists its answers and `column` their statuses. Also gives each status that was removed."""
    given, sizes = explode(table, table.cells[column])
    kept = ~given.str.lower().isin(set(statuses)).to_numpy()
    rows = np.unique(given.index[~kept])
    shortened = {}
    for name in lists if len(rows) else ():
        members, own_sizes = explode(table, table.cells[name])
        misfit = (own_sizes != sizes) & (own_sizes > 0)
        table.refuse(misfit, table.cells[name], "does not have one entry per status. Export it again.")
        members = members[kept[np.repeat(own_sizes > 0, sizes)] & members.index.isin(rows)]
        joined = members.groupby(level=0).agg(lambda each: json.dumps(list(each)))
        shortened[name] = table.cells[name].copy()
        shortened[name][rows] = joined.reindex(rows, fill_value="")
    return table.with_columns(shortened), given[~kept].str.lower()


def is_prose(cells: pd.Series) -> bool:
    """Words, in any script, and no id, link, date, list or instruction that every row repeats."""
    filled = cells[cells != ""]
    sample = filled[:_SAMPLE_ROWS]
    wordy = sample.str.contains(r"[^\d\s:.,+-]\s+\S|[^\x00-\x7f]") & ~sample.str.match(
        r"""\[?[{\["'].*[}\]]$"""
    )
    return bool(wordy.mean() >= 0.5) and (len(cells) == 1 or bool((filled != filled.iloc[0]).any()))


def is_closed(cells: pd.Series) -> bool:
    """Answers from a short list, and not comments or times."""
    filled = cells[~cells.isin(("", "{}"))]
    distinct = filled.nunique()
    return bool(len(filled)) and (2 * distinct <= len(filled) or distinct <= 3 < 8 * len(filled) / len(cells))


def _points_elsewhere(cells: pd.Series) -> bool:
    sample = cells[cells != ""][:_SAMPLE_ROWS]
    return bool((sample.str.isascii() & sample.str.fullmatch(_POINTER)).all())


def choose_text(table: Table, fields: Sequence[str]) -> str:
    if named := matching_names("text", fields or table.single_names):
        return named[0]
    prose = [name for name in fields if is_prose(table.cells[name])] or list(fields)
    # Labels of several words are few, and texts are many.
    variety = {name: table.cells[name].nunique() for name in prose}
    prose = [name for name in prose if variety[name] > min(20, max(variety.values()) / 2)]
    prose = [name for name in prose if not _points_elsewhere(table.cells[name])]
    if not prose:
        raise InputError(
            f"{table.name}: the export holds no texts. Give --texts FILE and --item COL, or name their "
            "column with --text."
        )
    if len(prose) > 1:
        readings = {f"for '{excerpt(name)}'": options(text=[name]) for name in prose}
        raise ambiguous(
            f"{table.name}: it has the texts {listing(prose)}.",
            {"for all of them, joined": options(text=prose)} | readings,
        )
    return prose[0]


def choose_question(table: Table, questions: dict[str, str], spec: CorpusSpec) -> str:
    """`questions` maps each name to its column, which is returned. `--label` may give either."""
    if spec.label:
        named = [questions[name] for name in matching_names(spec.label, list(questions))]
        named = named or matching_names(spec.label, table.single_names)
        if not named:
            raise InputError(f"{table.name}: --label: {unknown('question', spec.label, questions)}")
        return named[0]
    if not questions:
        raise InputError(f"{table.name}: no answer is a choice or a rating. Name the column with --label.")
    if len(questions) > 1:
        raise ambiguous(
            f"{table.name}: it answers the questions {listing(questions)}.",
            {f"for '{excerpt(name)}'": options(label=name) for name in questions},
        )
    return next(iter(questions.values()))


def closed_questions(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """Nor is it a question where all give one answer, as to a box for consent."""
    filled = [name for name in columns if (table.cells[name] != "").any()]
    varied = [name for name in filled if len(set(table.cells[name].unique()) - {"", "{}"}) > 1] or filled
    return {name: name for name in [name for name in varied if is_closed(table.cells[name])] or varied}


def share_in_several_files(table: Table, text: str, *more: str) -> float:
    """Of the texts, those that two files of one split have. With `more` columns, under different values."""
    if len(table.origins) == 1:
        return 0
    keys = _text_keys(table, text)
    frame = pd.DataFrame({"text": keys, "file": table.origin_of_row})
    frame["value"] = table.cells[list(more)].groupby(list(more)).ngroup() if more else frame["file"]
    frame = frame.drop_duplicates()
    in_one_file = frame.groupby(["text", "file"]).size().groupby("text").max()
    return float((frame.groupby("text")["value"].nunique() > in_one_file).mean())


def _text_keys(table: Table, text: str) -> pd.Series:
    parts = table.cells[table.parts(text, "text")]
    splits = table.by_origin([origin.split or "" for origin in table.origins])
    return parts.groupby([splits, *(parts[name] for name in parts)], sort=False).ngroup()


def usable_ids(table: Table, column: str | None, text: str) -> str | None:
    """The column, unless the files number their items differently. Then the text must join them."""
    column = column and first_of(table, column)
    if column is None or len(table.origins) == 1:
        return column
    pairs = pd.DataFrame({"id": table.cells[column], "text": _text_keys(table, text)}).drop_duplicates()
    # A few ids with two texts are texts that someone edited. That is refused later, with their rows.
    agree = (pairs.groupby("id").size() > 1).mean() < MANY and (pairs["id"] != "").all()
    return column if agree and share_in_several_files(table, text, column) < SOME else None


def described(
    table: Table,
    spec: CorpusSpec,
    text_column: Callable[[Table], str],
    own_ids: str | None,
    noise: Iterable[str],
    **found: Any,
) -> tuple[Table, CorpusSpec]:
    """The result of `describe`. `noise` is the tool's bookkeeping: no metadata, unless it is named."""
    text = spec.text or ("text" if spec.texts else text_column(table))
    item = spec.item or (own_ids if spec.texts else usable_ids(table, own_ids, text))
    spec = spec.model_copy(update={"text": text, "item": item, **found})
    named = {name for wanted in spec.columns for name in matching_names(wanted, list(table.cells))}
    return table.without_columns(set(noise) - named), spec


def by_file(table: Table, spec: CorpusSpec, text: str) -> dict[str, str]:
    """For a tool that writes a file per annotator, and doesn't name them inside."""
    overlap = not spec.texts and share_in_several_files(table, text) >= SOME
    return {"annotator_from": spec.annotator_from or "file"} if overlap else {}
