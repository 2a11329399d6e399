"""Amazon Mechanical Turk's batch results: a row per assignment, with `Input.*` and `Answer.*`."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from dissensus.corpus.readers.formats.cells import text_cells
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import base
from dissensus.corpus.spec import CorpusSpec

NAME, TITLE = "mturk", "MTurk"
MARKS: tuple[str, ...] = ("WorkerId", "AssignmentStatus")
_NUMBERED = re.compile(r"(\D+)(\d+)(\D*)")


def fits(table: Table) -> bool:
    return table.has("WorkerId") and (table.has("AssignmentStatus") or bool(base.starting(table, "Answer.")))


def screen(table: Table, spec: CorpusSpec) -> Table:
    table = base.without_status(table, "AssignmentStatus", {"rejected": "rejected assignments"})
    if base.first_of(table, "AssignmentStatus") and (marked := base.first_of(table, "Reject")):
        # A requester rejects in bulk by writing the reason here, and uploading the file again.
        pending = table.column("AssignmentStatus", "layout").str.lower() == "submitted"
        table = table.without(pending & (table.cells[marked] != ""), "rejected assignments")
    return table


def text_column(table: Table) -> str:
    return base.choose_text(table, base.starting(table, "Input."))


def id_column(table: Table) -> str | None:
    return base.first_of(table, "HITId")


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    table = _with_radio_buttons(_with_task_answers(table))
    table = an_item_a_row(table, spec)
    answers = base.starting(table, "Answer.")
    label = base.choose_question(table, base.closed_questions(table, answers), spec)
    table = table.with_columns({label: table.cells[label].replace("{}", "")})  # a field left empty
    noise = set(table.cells) - set(base.starting(table, "Input."))
    return base.described(
        table, spec, text_column, id_column(table), noise, annotator="WorkerId", label=label
    )


def _with_task_answers(table: Table) -> Table:
    """A crowd-form may hand in all its fields as one cell of JSON."""
    if packed := base.first_of(table, "Answer.taskAnswers"):
        codes, distinct = pd.factorize(table.cells[packed])
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            forms: list[object] = [json.loads(cell)[0] if cell else {} for cell in distinct]
            fields = text_cells(pd.DataFrame({"Answer": forms}, dtype=object), table.name).take(codes)
            return table.without_columns([packed]).with_columns(dict(fields.reset_index(drop=True).items()))
    return table


def _with_radio_buttons(table: Table) -> Table:
    """Each button is a column of true and false: `Answer.QUESTION.CHOICE`, or `Answer.CHOICE.on`."""
    groups: dict[str, dict[str, str]] = {}
    for name in base.starting(table, "Answer."):
        if name.count(".") > 1 and table.cells[name].str.lower().isin(("true", "false", "")).all():
            question, _, choice = name.removesuffix(".on").rpartition(".")
            groups.setdefault(question if "." in question else "Answer.choice", {})[choice] = name
    for question, buttons in groups.items():
        if len(buttons) > 1:
            pressed = table.cells[list(buttons.values())].apply(lambda cells: cells.str.lower() == "true")
            patterns, codes = np.unique(pressed.to_numpy(), axis=0, return_inverse=True)
            lists = [json.dumps(np.array(list(buttons))[pattern].tolist()) for pattern in patterns]
            answers = pd.Series(pd.array(lists, dtype="str").take(codes.ravel()))
            table = table.without_columns(buttons.values()).with_columns({question: answers})
    return table


def _is_one_question(table: Table, names: Iterable[str]) -> bool:
    """`Answer.q1` and `Answer.q2` with answers of their own are two questions about a pair of texts."""
    answers = [set(table.cells[name].unique()) - {"", "{}"} for name in names]
    return max(map(len, answers)) < 2 or len(set().union(*answers)) < sum(map(len, answers))


def an_item_a_row(table: Table, spec: CorpusSpec) -> Table:
    """One HIT often shows several texts: `Input.text1` is answered in `Answer.label1`, and so on."""
    series: dict[str, dict[int, str]] = {}
    for name in [*base.starting(table, "Input."), *base.starting(table, "Answer.")]:
        if found := _NUMBERED.fullmatch(name):
            series.setdefault(found[1].rstrip("_-") + found[3], {})[int(found[2])] = name
    shown = [set(each) for name, each in series.items() if name.startswith("Input.")]
    asked = (each for name, each in series.items() if name.startswith("Answer.") and set(each) in shown)
    numbers = max(
        (set(each) for each in asked if _is_one_question(table, each.values())), key=len, default=set()
    )
    series = {name: each for name, each in series.items() if set(each) == numbers}
    stacked = {name for each in series.values() for name in each.values()}
    if len(numbers) < 2 or stacked & set(spec.columns):
        return table
    size, order = len(table.cells), sorted(numbers)
    columns = {
        name: pd.concat([table.cells[each[n]] for n in order], ignore_index=True)
        for name, each in series.items()
    }
    if hit := id_column(table):
        columns[hit] = pd.concat([table.cells[hit] + f"-{n}" for n in order], ignore_index=True)
    return table.without_columns(stacked).take(np.tile(np.arange(size), len(order))).with_columns(columns)
