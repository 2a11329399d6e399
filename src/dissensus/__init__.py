"""A workbench for text classification when annotators disagree.

`data` is a DataFrame, a path, a list of paths, or a mapping from split to path. The `options` are the
keys of a study file's `corpus` block; docs/own-data.md describes them. Bad input raises InputError.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from dissensus.errors import InputError

# Everything else is imported on use, so that the command line starts quickly.
if TYPE_CHECKING:
    import pandas as pd

    from dissensus.api.classifier import Classifier
    from dissensus.api.loaded import LoadedModel
    from dissensus.auditing import Audit
    from dissensus.corpus.corpus import Corpus
    from dissensus.corpus.spec import CorpusSpec
    from dissensus.judging.candidates import Named
    from dissensus.judging.judgement import Judgement
    from dissensus.render.table import Table
    from dissensus.report.study_report import Report

    Data: TypeAlias = pd.DataFrame | str | Path | Sequence[str | Path] | Mapping[str, str | Path]

__all__ = [
    "Classifier",
    "InputError",
    "audit",
    "init",
    "judge",
    "load",
    "paper_table",
    "queue_doubts",
    "queue_new",
    "queue_votes",
    "read_corpus",
    "read_report",
    "run",
]


def read_corpus(data: Data, **options: Any) -> Corpus:
    """The items and votes in `data`, with a count of whatever was left out."""
    from dissensus.corpus import readers

    spec, frame = _describe(data, options)
    return readers.read_corpus(spec) if frame is None else readers.read_frame(frame, spec)


def audit(data: Data | Corpus, *, boundary: tuple[str, str] | None = None, **options: Any) -> Audit:
    """Where the annotators disagree. `boundary` names two classes whose border is of special interest."""
    from dissensus.auditing import audit_corpus
    from dissensus.corpus.corpus import Corpus

    if not isinstance(data, Corpus):
        return audit_corpus(read_corpus(data, **options), boundary)
    _given(data, options)
    return audit_corpus(data, boundary)


def init(
    data: Data, out: str | Path | None = None, *, name: str | None = None, force: bool = False, **options: Any
) -> Path:
    """Write a study file for `data`, and return its path. A DataFrame is saved beside it as Parquet."""
    import warnings

    from dissensus.studies.scaffold import write_study

    spec, frame = _describe(data, options)
    scaffold = write_study(spec, None if out is None else Path(out), name, force, frame)
    for warning in scaffold.warnings:
        warnings.warn(warning, stacklevel=2)
    return scaffold.path


def read_report(
    study: str | Path,
    *,
    home: str | Path | None = None,
    data: str | Path | None = None,
    budget: str = "quick",
) -> Report:
    """What `dissensus compare` would show with these options, read from MLflow. It only reads."""
    quieten_mlflow()
    from dissensus.home import existing_home
    from dissensus.report.study_report import Report
    from dissensus.studies.plan import make_plan
    from dissensus.tracking.curated import find_curated
    from dissensus.tracking.evaluations import find_finished
    from dissensus.tracking.store import Store

    plan = make_plan(study, data=data, budget=budget)
    curated = find_curated(Store(existing_home(home), plan.study.name, only_read=True), plan)
    return Report(find_finished(plan, curated).read())


def run(
    study: str | Path | pd.DataFrame,
    *,
    home: str | Path | None = None,
    data: str | Path | None = None,
    budget: str = "quick",
    models: Sequence[str] | None = None,
    conditions: Sequence[str] | None = None,
    trials: int | Mapping[str, int] | None = None,
    seeds: int = 1,
    workers: int = 0,
    scheduler: str = "",
    promote: bool = False,
    **options: Any,
) -> Report:
    """Do what `dissensus run` does, and return the report.

    A DataFrame, with its `options` and a `name`, gets the study that `init` writes, in `<home>/frames`.

    Args:
        study: a study file, a bundled study's name, or a DataFrame of votes.
        home: the folder of the stores and reports.
        data: the corpus, in place of the study's own.
        budget: `quick` or `full`; `models` replaces its list, and `trials` its number of random trials.
        conditions: only these.
        seeds: how many times each winner is fitted.
        workers: local processes; or `scheduler`, the address of a Dask cluster.
        promote: replace the champion in any case.

    Example:
        run(votes, text="post", annotator="worker", label="label", models=["lr"]).summary()
    """
    quieten_mlflow()
    from dissensus.home import find_home
    from dissensus.steps.runner import run_steps
    from dissensus.studies.plan import make_plan
    from dissensus.studies.schema import check_name

    if not isinstance(study, str | Path):
        name = check_name(options.pop("name", "frame"))
        study = init(
            study, find_home(home).folder / "frames" / f"{name}.yaml", name=name, force=True, **options
        )
    elif options:
        raise InputError(
            f"'{next(iter(options))}' goes with a DataFrame. For a file, write a study with init."
        )
    lists = {"models": models, "conditions": conditions}
    typed: dict[str, Any] = {key: v if isinstance(v, str) else ",".join(v or ()) for key, v in lists.items()}
    limits = ",".join(f"{k}={v}" for k, v in trials.items()) if isinstance(trials, Mapping) else trials
    typed |= {"trials": limits, "seeds": seeds, "workers": workers, "scheduler": scheduler}
    run_steps(make_plan(study, data=data, budget=budget, **typed), home, promote=promote)
    return read_report(study, home=home, data=data, budget=budget)


def paper_table(reports: Sequence[Report], metrics: Sequence[str] = ()) -> Table:
    """The best model of every condition of these studies, by their objectives or by `metrics`."""
    from dissensus.report.across_studies import studies_table

    return studies_table([report.analysis for report in reports], metrics)


def load(uri: str | Path, *, home: str | Path | None = None) -> LoadedModel:
    """The model at `uri`: `models:/NAME@champion`, `runs:/RUN/model` or a folder. `home` has the stores.

    Example:
        load("models:/demo-binary-majority@champion").predict(["The soup was cold"])
    """
    quieten_mlflow()
    from dissensus.api.loaded import LoadedModel
    from dissensus.serving.packaging import read_mlflow_model
    from dissensus.tracking.model_uris import downloaded_model

    with downloaded_model(str(uri), None if home is None else str(home)) as folder:
        return LoadedModel(read_mlflow_model(folder))


def quieten_mlflow() -> None:
    """Before it is imported: no telemetry, and nothing between our own lines of progress."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")


def __getattr__(name: str) -> Any:
    if name != "Classifier":
        raise AttributeError(f"module 'dissensus' has no attribute '{name}'")
    from dissensus.api.classifier import Classifier

    return Classifier


def queue_votes(
    data: Data | Corpus,
    budget: int,
    *,
    out: str | Path | None = None,
    divided: str | Path | None = None,
    max_votes: int | None = None,
    probabilities: pd.DataFrame | str | Path | None = None,
    model: str | None = None,
    task: str | None = None,
    study_data: str | Path | None = None,
    home: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row for each of up to `budget` further votes, the most useful first. `data` may be a study file.

    The keywords are the options of `dissensus queue votes`; `study_data` is its `--data`.

    Returns:
        The columns `rank`, `item_id`, `text`, `reason`, `value` and `voted_by`, among others.

    Example:
        queue_votes("votes.csv", 100, text="post", annotator="worker", label="label")
    """
    quieten_mlflow()
    from dissensus.queueing import commands

    return commands.votes(
        *_given(data, options),
        budget,
        out=out,
        divided=divided,
        max_votes=max_votes,
        probabilities=probabilities,
        model=model,
        task=task,
        data=study_data,
        home=str(home or ""),
    ).rows


def queue_doubts(
    study: str | Path,
    budget: int,
    *,
    out: str | Path | None = None,
    annotators: str | Sequence[str] = (),
    model: str | None = None,
    task: str | None = None,
    data: str | Path | None = None,
    home: str | Path | None = None,
) -> pd.DataFrame:
    """Up to `budget` votes and labels that are probably slips, as `dissensus queue doubts` ranks them.

    Args:
        annotators: only their votes.
        model: the study's model that is cross-validated, by default `lr`.
        task: the study's task whose classes count.

    Example:
        queue_doubts("votes.yaml", 50)[["item_id", "annotator", "vote", "expected"]]
    """
    quieten_mlflow()
    from dissensus.queueing import commands

    return commands.doubts(
        study, budget, out=out, annotators=annotators, model=model, task=task, data=data, home=str(home or "")
    ).rows


def queue_new(
    model: str | Path,
    data: Data,
    budget: int,
    *,
    out: str | Path | None = None,
    study: str | None = None,
    home: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Up to `budget` unlabelled texts to label next. The model's study will take them as training items.

    Args:
        model: as for `load`.
        data: the unlabelled texts, with `options` that name their columns.
        study: another study than the model's.

    Example:
        queue_new("models:/votes-majority@champion", "unlabelled.csv", 50, text="post")
    """
    quieten_mlflow()
    from dissensus.queueing import commands

    spec, frame = _describe(data, options)
    return commands.new(str(model), spec, frame, budget, out=out, study=study, home=str(home or "")).rows


def judge(
    data: Data | Corpus,
    candidates: Named,
    *,
    epsilon: float = 0.1,
    home: str | Path | None = None,
    **options: Any,
) -> Judgement:
    """Whether each candidate can stand in for the annotators.

    A candidate is an annotator id, a column, a file or a model URI. A mapping gives them names, and also
    takes a Series of labels by item id, or a DataFrame. `epsilon` is the lead that an annotator is
    allowed: 0.1 for a crowd, 0.15 for skilled annotators and 0.2 for experts.

    Example:
        judge("votes.csv", ["llm"], text="post", annotator="worker", label="label")
    """
    quieten_mlflow()
    from dissensus.corpus.corpus import Corpus
    from dissensus.judging.judgement import judge_corpus

    spec = _given(data, options)[0]
    corpus = data if isinstance(data, Corpus) else read_corpus(data, **options)
    return judge_corpus(corpus, spec, candidates, epsilon, str(home or ""))


def _given(data: Data | Corpus, options: dict[str, Any]) -> tuple[CorpusSpec, pd.DataFrame | Corpus | None]:
    from dissensus.corpus.corpus import Corpus
    from dissensus.corpus.spec import CorpusSpec

    if not isinstance(data, Corpus):
        return _describe(data, options)
    if options:
        raise InputError(f"a Corpus is already read, so '{next(iter(options))}' has no effect. Leave it out.")
    return CorpusSpec(), data


def _describe(data: Data, options: dict[str, Any]) -> tuple[CorpusSpec, pd.DataFrame | None]:
    import pandas as pd

    from dissensus.corpus.spec import CorpusSpec

    if isinstance(data, pd.DataFrame):
        return CorpusSpec.parse(options, "DataFrame"), data
    return CorpusSpec.parse({**options, "path": data}, ""), None
