"""The queues that need a study's store: for its split, its corpus or its model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.columns import field_column
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers import frame_cells
from dissensus.corpus.readers.unlabelled import read_rows
from dissensus.corpus.spec import CorpusSpec
from dissensus.corpus.splitting import split_corpus
from dissensus.corpus.tasks import Task, find_label
from dissensus.errors import InputError, located, unknown
from dissensus.home import Home, existing_home, find_home
from dissensus.queueing.cross_validation import cross_validated
from dissensus.queueing.doubts import check_annotators, rank_doubts
from dissensus.queueing.new import rank_new
from dissensus.queueing.queue import Queue, shuffled
from dissensus.queueing.votes import check_counted, rank_votes
from dissensus.serving.packaging import read_mlflow_model
from dissensus.studies.building import read_study_corpus
from dissensus.studies.plan import Plan
from dissensus.tracking.learnt_texts import learnt_texts
from dissensus.tracking.model_uris import downloaded_model, find_stored
from dissensus.tracking.splits import last_curated, read_record, reserve_for_training, save_record
from dissensus.tracking.store import Store


def study_votes(
    plan: Plan, budget: int, home: str, model: str, task: str | None, max_votes: int | None
) -> tuple[Queue, pd.DataFrame]:
    chosen = _task(plan, task)
    corpus = _split_corpus(plan, home, chosen)
    check_counted(corpus)
    worth = None
    for name, share in chosen.threshold.items():
        share = min(share, 0.99)
        worth = np.where(np.array(corpus.classes) == find_label(name, corpus.classes), 1 - share, share) * 2
    return rank_votes(corpus, budget, cross_validated(plan, corpus, model), worth, max_votes)


def study_doubts(
    plan: Plan, budget: int, home: str, model: str, task: str | None, annotators: Sequence[str]
) -> Queue:
    corpus = _split_corpus(plan, home, chosen := _task(plan, task))
    check_annotators(corpus, annotators)
    return rank_doubts(corpus, budget, cross_validated(plan, corpus, model), annotators, chosen)


def new_texts(
    uri: str, spec: CorpusSpec, frame: pd.DataFrame | None, budget: int, home: str, study: str | None
) -> Queue:
    """The picks are put down as training items of `study`, by default the model's own."""
    with downloaded_model(uri, home) as folder:
        predictor = read_mlflow_model(folder)
    if not study and (stored := find_stored(uri, home)):
        study = stored.client.get_run(stored.run_id).data.tags.get("study")
    if not study:
        raise InputError(
            f"{uri} does not say which study it is from, and the picks must be kept out of that study's test "
            "items. Give its name with --study NAME, or name the model as models:/NAME@champion."
        )
    with _opened(existing_home(home), study, create=False) as store:
        draw, known = last_curated(store)
    known = pd.concat([known, learnt_texts(uri, home)]).drop_duplicates()
    with TemporaryDirectory() as scratch:
        if frame is not None:
            frame_cells(frame).to_parquet(path := Path(scratch) / "DataFrame.parquet", index=False)
            spec = spec.model_copy(update={"path": path})
        fields = predictor.model.setup.text_fields
        # A model that reads the fields as one text does not name them.
        parts = {} if fields[1:] else {field_column(name): name for name in split_list(spec.text or "")}
        parts = parts if len(parts) > 1 else {}
        chunks = read_rows(spec, predictor.column_kinds, with_text=False, fields=fields, optional=parts)
        queue = rank_new(predictor, chunks, known, budget, fields if fields[1:] else list(parts))
    if len(queue.rows):
        with _opened(existing_home(home), study, create=False) as store:
            reserve_for_training(store, draw, queue.rows["text"])
    if draw.startswith("published"):
        return Queue(
            queue.rows.assign(split="train"), [*queue.summary, "Keep their column 'split', which is train"]
        )
    return Queue(queue.rows, [*queue.summary, f"Once labelled, they are training items of '{study}'"])


@contextmanager
def _opened(home: Home, study: str, create: bool) -> Iterator[Store]:
    with home.lock(f"study {study}"), (store := Store(home, study, create)).working():
        yield store


def _split_corpus(plan: Plan, home: str, task: Task) -> Corpus:
    """In the task's classes. The split is saved, so that a training item stays one."""
    corpus, spec = read_study_corpus(plan)[0], plan.study.split
    with _opened(find_home(home), plan.study.name, create=True) as store:
        split = split_corpus(corpus, spec, read_record(store, spec, corpus.own_ids))
        if split.new:
            save_record(store, spec.draw, split.record)
    with located(plan.source):
        task.truth(corpus.items, corpus.votes, corpus.classes)  # it refuses a task that does not fit
    votes = task.map_votes(split.corpus.votes, corpus.classes)
    return shuffled(replace(split.corpus, votes=votes, classes=task.class_names(corpus.classes)))


def _task(plan: Plan, name: str | None) -> Task:
    """The one that all conditions share, and else the corpus's own classes."""
    tasks, used = plan.study.tasks, {condition.task for condition in plan.study.conditions.values()}
    if name and name not in tasks:
        raise InputError(f"--task: {unknown('task', name, tasks)}")
    name = name or (used.pop() if len(used) == 1 else None)
    return tasks[name] if name else Task()
