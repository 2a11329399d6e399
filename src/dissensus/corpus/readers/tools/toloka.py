"""Toloka's results: a row per answer, with `INPUT:*`, `OUTPUT:*`, `GOLDEN:*` and `ASSIGNMENT:*`."""

from dataclasses import replace

import pandas as pd

from dissensus.commas import join_list
from dissensus.corpus.readers.spelling import label_key, matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import base
from dissensus.corpus.spec import CorpusSpec

NAME, TITLE = "toloka", "Toloka"
_WORKER = "ASSIGNMENT:worker_id"
MARKS: tuple[str, ...] = (_WORKER, "GOLDEN:*")
_STATUSES = {status: f"answers in {status} assignments" for status in ("rejected", "skipped", "expired")}


def fits(table: Table) -> bool:
    """The assignments' columns are optional in a download."""
    return table.has(_WORKER) or all(
        base.starting(table, prefix) for prefix in ("INPUT:", "OUTPUT:", "GOLDEN:")
    )


def screen(table: Table, spec: CorpusSpec) -> Table:
    table = base.without_status(table, "ASSIGNMENT:status", _STATUSES)
    hints, goldens = (table.cells[base.starting(table, prefix)] != "" for prefix in ("HINT:text", "GOLDEN:"))
    is_training = hints.any(axis=1)  # the right answer was shown, so it is no test
    is_control = goldens.any(axis=1) & ~is_training
    table = replace(table, controls=_marked(table.take(is_control.to_numpy().nonzero()[0]), spec))
    table.dropped["answers to control tasks"] += int(is_control.sum())
    table.dropped["answers to training tasks"] += int(is_training.sum())
    return table.without(is_control | is_training)


def _marked(controls: Table, spec: CorpusSpec) -> pd.DataFrame | None:
    """Whether each answer to a control task is right: in the field of `--label`, else in all."""
    outputs = base.starting(controls, "OUTPUT:")
    marks = []
    for output in matching_names(spec.label or "", outputs) or outputs:
        if golden := base.first_of(controls, "GOLDEN:" + output.partition(":")[2]):
            given, right = (controls.cells[name].map(label_key) for name in (output, golden))
            marks.append((given == right).astype(float).where(right != ""))
    if not (marks and controls.has(_WORKER)):
        return None
    correct = pd.concat(marks, axis=1).min(axis=1)
    return pd.DataFrame({"annotator": controls.column(_WORKER, "layout"), "correct": correct}).dropna()


def text_column(table: Table) -> str:
    return base.choose_text(table, base.starting(table, "INPUT:"))


def id_column(table: Table) -> str | None:
    return base.first_of(table, "ASSIGNMENT:task_id")


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    label = base.choose_question(table, base.closed_questions(table, base.starting(table, "OUTPUT:")), spec)
    inputs = base.starting(table, "INPUT:")
    worker = _WORKER if table.has(_WORKER) else None
    if (
        spec.item is None and id_column(table) is None and (len(inputs) > 1 or not worker)
    ):  # they are the task
        spec = spec.model_copy(update={"item": join_list(inputs)})
    noise = set(table.cells) - set(inputs)
    return base.described(table, spec, text_column, id_column(table), noise, annotator=worker, label=label)
