"""The three queues, as the command line and Python both call them. MLflow is imported only with a study."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.joined import joined, read_beside
from dissensus.corpus.readers import read_corpus, read_frame
from dissensus.corpus.readers.numbers import to_numbers
from dissensus.corpus.spec import CorpusSpec, flag
from dissensus.errors import InputError
from dissensus.queueing.queue import Queue, check_budget, check_queue_file, shuffled, write_queue
from dissensus.queueing.votes import check_counted, rank_votes
from dissensus.stats.predictions import class_columns
from dissensus.studies.loading import bundled_studies
from dissensus.studies.plan import make_plan

DEFAULT_MODEL = "lr"


def votes(
    spec: CorpusSpec,
    given: pd.DataFrame | Corpus | None,
    budget: int,
    *,
    out: str | Path | None = None,
    divided: str | Path | None = None,
    max_votes: int | None = None,
    probabilities: str | Path | pd.DataFrame | None = None,
    model: str | None = None,
    task: str | None = None,
    data: str | Path | None = None,
    home: str = "",
) -> Queue:
    """`spec` names annotation files or a study, unless the data is `given`."""
    if max_votes is not None and max_votes < 2:
        raise InputError(f"--max-votes must be 2 or more; got {max_votes}.")
    if out and divided and Path(out).resolve() == Path(divided).resolve():
        raise InputError("--out and --divided name the same file. Give each its own.")
    if given is None and _is_study(spec.files):
        from dissensus.queueing.studies import study_votes

        _refuse("a study, which says how to read its corpus", probabilities=probabilities, **spec.reading())
        plan = make_plan(spec.files[0], data=data)
        _check(budget, plan.study.corpus, out, divided)
        queue, split = study_votes(plan, budget, home, model or DEFAULT_MODEL, task, max_votes)
    else:
        _refuse("annotation files, but with a study file", model=model, task=task, data=data)
        _check(budget, spec, out, divided)
        if not isinstance(given, Corpus):
            given = read_corpus(spec) if given is None else read_frame(given, spec)
        check_counted(corpus := shuffled(given))
        known = None if probabilities is None else _probabilities(probabilities, corpus, spec)
        queue, split = rank_votes(corpus, budget, known, max_votes=max_votes)
    if divided:
        write_queue(split, Path(divided))
    return _written(queue, out)


def doubts(
    study: str | Path,
    budget: int,
    *,
    out: str | Path | None = None,
    annotators: str | Sequence[str] = (),
    model: str | None = None,
    task: str | None = None,
    data: str | Path | None = None,
    home: str = "",
) -> Queue:
    from dissensus.queueing.studies import study_doubts

    plan = make_plan(study, data=data)
    _check(budget, plan.study.corpus, out)
    named = split_list(annotators) if isinstance(annotators, str) else list(map(str, annotators))
    return _written(study_doubts(plan, budget, home, model or DEFAULT_MODEL, task, named), out)


def new(
    model: str,
    spec: CorpusSpec,
    frame: pd.DataFrame | None,
    budget: int,
    *,
    out: str | Path | None = None,
    study: str | None = None,
    home: str = "",
) -> Queue:
    _check(budget, spec, out)
    from dissensus.queueing.studies import new_texts

    return _written(new_texts(model, spec, frame, budget, home, study), out)


def _is_study(paths: list[Path]) -> bool:
    return len(paths) == 1 and (
        paths[0].suffix.lower() in (".yaml", ".yml")
        or (not paths[0].exists() and str(paths[0]) in bundled_studies())
    )


def _refuse(beside: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None and not (isinstance(value, str) and not value):
            raise InputError(f"{flag(name)} does not go with {beside}. Leave it out.")


def _check(budget: int, spec: CorpusSpec, *outputs: str | Path | None) -> None:
    check_budget(budget)
    inputs = [file for path in spec.files for file in (path.iterdir() if path.is_dir() else [path])]
    for out in filter(None, outputs):
        check_queue_file(Path(out), [*inputs, *spec.side_files.values()])


def _written(queue: Queue, out: str | Path | None) -> Queue:
    if out:
        write_queue(queue.rows, Path(out))
    return queue


def _probabilities(source: str | Path | pd.DataFrame, corpus: Corpus, spec: CorpusSpec) -> np.ndarray:
    """NaN for the items that have none, and for those that a published split holds out."""
    names = class_columns("p", corpus.classes)
    table = read_beside(source, spec, names)
    columns = [table.column(name, "probabilities") for name in names]
    for cells in columns:
        values = to_numbers(cells, ".")
        table.refuse(
            (cells != "") & ~((values >= 0) & (values <= 1)), cells, "is no probability. Correct it."
        )
    cells = joined(table, corpus, spec, [str(column.name) for column in columns])
    found = np.column_stack([to_numbers(column, ".") for _, column in cells.items()])
    held_out = corpus.items["split"].isin(["validation", "test"]) if "split" in corpus.items else False
    found[np.isnan(found).any(axis=1) | np.asarray(held_out)] = np.nan
    return found
