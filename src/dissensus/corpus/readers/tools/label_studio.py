"""Label Studio's CSV, TSV and JSON-MIN exports: a row per annotation. Its full JSON is a layout."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from dissensus.corpus.readers.repeats import SOME
from dissensus.corpus.readers.spelling import name_key
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import base
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

NAME, TITLE = "label-studio", "Label Studio"
MARKS: tuple[str, ...] = ("annotation_id",)
KINDS = ("choices", "rating", "taxonomy", "number")
_CANCELLED = "annotations.was_cancelled"  # of the full JSON, where the user names its columns
_OWN = (
    "id",
    "annotator",
    "annotation_id",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
    "was_cancelled",
)


def fits(table: Table) -> bool:
    return _CANCELLED in table.cells or all(table.has(name) for name in ("annotation_id", "annotator", "id"))


def screen(table: Table, spec: CorpusSpec) -> Table:
    """An answer other than one choice is written as JSON, which becomes a list of labels."""
    if _CANCELLED in table.cells:
        lists = [name for name in table.single_names if name.startswith("annotations.")]
        table, removed = base.without_entries(table, _CANCELLED, lists, ["true"])
        table.dropped["cancelled annotations"] += len(removed)
        return table
    table = base.without_status(table, "was_cancelled", {"true": "cancelled annotations"})
    for name in table.single_names:
        question, _, kind = name.rpartition(".")
        cells = table.cells[name]
        # In JSON-MIN these came apart from the question's single choices.
        if kind in KINDS and cells.str.match(r"\[|$").all():
            answers = _as_lists(cells.where(cells == "", f'{{"{kind}": ' + cells + "}"))
            single = table.cells.get(question, "")
            table = table.without_columns([name]).with_columns({question: answers.where(cells != "", single)})
        elif cells.str.match(rf'\[?\{{"({"|".join(KINDS)})"').any():
            table = table.with_columns({name: _as_lists(cells)})
    return table


def _as_lists(cells: pd.Series) -> pd.Series:
    answers = [cell for cell in cells.unique() if cell.startswith(("{", "[{"))]
    return cells.replace({cell: json.dumps(list(labels_in(cell))) for cell in answers}) if answers else cells


def labels_in(value: Any, kind: str = "") -> Iterator[str]:
    """The labels in an answer, or in JSON of one. A class of a taxonomy is its path: food > soup."""
    value = _decoded(value)
    if isinstance(value, dict):
        for key in KINDS:
            yield from labels_in(value.get(key), key)
    elif isinstance(value, list):
        members = list(map(_decoded, value))
        if kind == "taxonomy" and members and not any(isinstance(member, list) for member in members):
            yield " > ".join(map(str, members))
        else:
            yield from (label for member in members for label in labels_in(member, kind))
    elif value not in (None, ""):
        yield str(value)


def _decoded(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _fields(table: Table) -> list[str]:
    return [name for name in table.single_names if name_key(name) not in map(name_key, _OWN)]


def text_column(table: Table) -> str:
    return base.choose_text(table, _fields(table))


def id_column(table: Table) -> str | None:
    return "id"


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    """Nothing marks a column as a task's field or as an answer, but only answers differ on one text."""
    if _CANCELLED in table.cells:
        raise InputError(f"{table.name}: Label Studio's tasks are read from their JSON file. Give its path.")
    text = spec.text or text_column(table)
    texts = table.parts(text, "text")
    questions = base.closed_questions(table, [name for name in _fields(table) if name not in texts])
    per_text = table.cells[list(questions)].groupby([table.cells[name] for name in texts])
    differing = {name: name for name in questions if per_text[name].nunique().max() > 1}
    is_answered = any((table.cells[name] != "").mean() > 0.5 for name in differing)  # unlike a note
    label = base.choose_question(table, differing if is_answered else questions, spec)
    stamps: list[str] = [name for name in ("id", "annotation_id", "created_at") if name in table.single_names]
    found = {"annotator": "annotator", "label": label} | own_installs(table, spec, text, "annotator", stamps)
    return base.described(table, spec, text_column, "id", set(table.cells) - set(_fields(table)), **found)


def own_installs(table: Table, spec: CorpusSpec, text: str, person: str, stamps: list[str]) -> dict[str, str]:
    """Where each annotator runs a copy of their own, each is user 1. Two exports of one copy share stamps."""
    users = table.column(person, "annotator")
    pairs = pd.DataFrame({"user": users, "file": table.origin_of_row})[users != ""].drop_duplicates()
    if pairs["file"].is_unique and not pairs["user"].is_unique and pairs["user"].str.isdigit().all():
        is_new = base.share_in_several_files(table, text, *stamps) >= SOME
        return base.by_file(table, spec, text) if is_new else {}
    return {}
