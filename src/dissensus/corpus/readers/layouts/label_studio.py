"""Label Studio's JSON export: a list of tasks, each with its `data` and its `annotations`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.assembly import assemble
from dissensus.corpus.readers.layouts.long import long_ballots
from dissensus.corpus.readers.records import Row, records_table
from dissensus.corpus.readers.sources import Source, corpus_name
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

KEYS = {"data", "annotations", "result"}
_SHAPE = "a Label Studio task, with 'data' and 'annotations' that each have a 'result'"
# Prefixes keep these apart from the fields of `data`, whose names the user chose.
_TASK, _ANNOTATOR, _ANSWER = "task:id", "task:completed_by", "answer:"


def read_label_studio(sources: Sequence[Source], spec: CorpusSpec) -> Corpus:
    cancelled = tasks = 0
    questions: dict[str, None] = {}

    def rows_of(task: dict[str, Any], source: Source) -> list[Row]:
        nonlocal cancelled, tasks
        tasks += 1
        item = {**task["data"], _TASK: task.get("id", f"task-{tasks}")}
        annotations = task.get("annotations") or []
        done = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
        cancelled += len(annotations) - len(done)
        rows = []
        for annotation in done:
            answers = _answers(annotation)
            questions.update(dict.fromkeys(answers))
            chosen = {_ANSWER + question: answer for question, answer in answers.items()}
            rows.append({**item, _ANNOTATOR: _person(annotation.get("completed_by")), **chosen})
        return rows or [item]

    table = records_table(sources, spec, _SHAPE, rows_of)
    table.dropped["cancelled annotations"] += cancelled
    label = _ANSWER + _question(table, list(questions), spec)
    answers = table.cells[label]
    table.refuse(answers.str.startswith('["'), answers, "holds several choices, and a vote is one. Keep one.")
    columns = {"text": _text_field(table, spec), "item": spec.item or _TASK, "annotator": _ANNOTATOR}
    spec = spec.model_copy(update={**columns, "label": label})
    corpus = assemble(corpus_name(sources), table, long_ballots(table, spec), spec)
    return replace(corpus, own_ids=corpus.own_ids and not corpus.items["item_id"][0].startswith("task-"))


def _person(completed_by: Any) -> Any:
    return (
        completed_by.get("id") or completed_by.get("email")
        if isinstance(completed_by, dict)
        else completed_by
    )


def _answers(annotation: dict[str, Any]) -> dict[str, Any]:
    """The choice or rating for each question, or the list of them where there are several."""
    answers: dict[str, list[Any]] = {}
    for result in annotation["result"]:
        value = result.get("value") or {}
        if chosen := [value["rating"]] if "rating" in value else value.get("choices"):
            given = answers.setdefault(result.get("from_name", "choice"), [])
            given += chosen if isinstance(chosen, list) else [chosen]
    return {question: given[0] if len(given) == 1 else given for question, given in answers.items()}


def _question(table: Table, questions: list[str], spec: CorpusSpec) -> str:
    if not questions:
        raise InputError(
            f"{table.name}: no annotation has a choice or a rating. Export a classification project."
        )
    named = questions if spec.label is None else matching_names(spec.label, questions)
    if not named:
        raise InputError(f"{table.name}: --label: {unknown('question', str(spec.label), questions)}")
    if len(named) > 1:
        raise InputError(f"{table.name}: it answers the questions {listing(named)}. Choose one with --label.")
    return named[0]


def _text_field(table: Table, spec: CorpusSpec) -> str:
    fields = [
        name for name in table.cells if name not in (_TASK, _ANNOTATOR) and not name.startswith(_ANSWER)
    ]
    return spec.text or (fields[0] if len(fields) == 1 else "text")
