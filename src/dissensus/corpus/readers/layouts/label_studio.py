"""Label Studio's JSON export: a list of tasks, each with its `data` and its `annotations`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.records import Row, records_table
from dissensus.corpus.readers.shapes import read_shaped
from dissensus.corpus.readers.sources import Source, corpus_name
from dissensus.corpus.readers.tools.base import choose_question, choose_text, described
from dissensus.corpus.readers.tools.label_studio import labels_in, own_installs
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

KEYS = {"data", "annotations", "result"}
_SHAPE = "a Label Studio task, with 'data' and 'annotations' that each have a 'result'"
# Prefixes keep these apart from the fields of `data`, whose names the user chose.
_TASK, _ANNOTATOR, _STAMP, _ANSWER = "task:id", "task:completed_by", "task:stamp", "answer:"


def read_label_studio(sources: Sequence[Source], spec: CorpusSpec) -> Corpus:
    cancelled = rejected = tasks = 0
    questions: dict[str, bool] = {}  # to whether it is a choice or a rating

    def rows_of(task: dict[str, Any], source: Source) -> list[Row]:
        nonlocal cancelled, rejected, tasks
        tasks += 1
        item = {**task["data"], _TASK: task.get("id", f"task-{tasks}")}
        annotations = task.get("annotations") or []
        done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
        cancelled += len(annotations) - len(done)
        accepted = [each for each in done if each.get("last_action") != "rejected"]
        rejected += len(done) - len(accepted)
        rows = []
        for annotation in accepted:
            stamp = f"{annotation.get('id')} {annotation.get('created_at')}"
            person = _person(annotation.get("completed_by"))
            rows.append({**item, _ANNOTATOR: person, _STAMP: stamp, **_answers(annotation, questions)})
        return rows or [item]

    table = records_table(sources, spec, _SHAPE, rows_of)
    table.dropped["cancelled annotations"] += cancelled
    table.dropped["annotations that a reviewer rejected"] += rejected
    if not questions:
        raise InputError(
            f"{table.name}: no annotation has a choice or a rating. Export a classification project."
        )
    # A study file that names no question was written when a taxonomy or a number was none.
    plain = [name for name in questions if questions[name]]
    offered = plain if plain and spec.layout and not spec.label else list(questions)
    label = choose_question(table, {name: _ANSWER + name for name in offered}, spec)
    fields = [name for name in table.cells if not name.startswith(("task:", _ANSWER))]
    text = spec.text or choose_text(table, fields)
    found = {"annotator": _ANNOTATOR, "label": label} | own_installs(
        table, spec, text, _ANNOTATOR, [_TASK, _STAMP]
    )
    noise = [_STAMP, *(_ANSWER + name for name in questions if name not in plain)]
    table, spec = described(table, spec, lambda _: text, _TASK, noise, **found)
    corpus = read_shaped(corpus_name(sources), table, spec.model_copy(update={"layout": "long"}))
    return replace(corpus, own_ids=corpus.own_ids and not corpus.items["item_id"][0].startswith("task-"))


def _person(completed_by: Any) -> Any:
    return (
        completed_by.get("id") or completed_by.get("email")
        if isinstance(completed_by, dict)
        else completed_by
    )


def _answers(annotation: dict[str, Any], questions: dict[str, bool]) -> Row:
    """The label for each question, or the list of them where there are several. Adds to `questions`."""
    answers: dict[str, list[str]] = {}
    for result in annotation["result"]:
        value, question = result.get("value") or {}, result.get("from_name", "choice")
        if chosen := list(labels_in(value)):
            answers.setdefault(_ANSWER + question, []).extend(chosen)
            questions[question] = "choices" in value or "rating" in value
    return {column: given[0] if len(given) == 1 else given for column, given in answers.items()}
