"""Evaluation runs, read into what reports and model cards are made from."""

import json
from dataclasses import dataclass
from functools import partial
from math import nan

import pandas as pd

from dissensus.errors import InputError
from dissensus.evaluation.results import Evaluation, StudyResults
from dissensus.stats.decisions import OperatingPoint
from dissensus.stats.metric import Scored
from dissensus.stats.predictions import Predictions
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.incumbents import deployed_versions, latest_incumbents, read_incumbent
from dissensus.tracking.records import Run
from dissensus.tracking.searches import Outcome, find_outcomes, settings_of

_COSTS = (
    "fit_seconds",
    "predict_seconds",
    "items_per_second",
    "cheap_share",
    "cheap_per_second",
    "costly_per_second",
)


@dataclass(frozen=True)
class Finished:
    """All that is evaluated for the present data, settings and budget, whatever the plan leaves out."""

    plan: Plan
    curated: Curated
    models: list[str]
    runs: list[tuple[Outcome, Run]]
    champions: dict[str, tuple[Outcome, Run]]

    def read(self) -> StudyResults:
        best = [outcome for outcome, _ in self.champions.values()]
        evaluations = [
            read_evaluation(o, run, any(o is champion for champion in best)) for o, run in self.runs
        ]
        plan, conditions = self.plan, list(self.plan.study.conditions)
        inapplicable = {(c, m) for c in conditions for m in self.models if not plan.applies(c, m)}
        return StudyResults(
            plan.study,
            plan.budget,
            self.curated.for_report(),
            conditions,
            self.models,
            evaluations,
            inapplicable,
            incumbents=[read_incumbent(self.curated, run) for run in latest_incumbents(self.curated)],
            deployed=deployed_versions(self.curated),
        )


def find_finished(plan: Plan, curated: Curated) -> Finished:
    outcomes = find_outcomes(curated, plan, list(plan.study.conditions), plan.all_models)
    runs = [(o, run) for o in outcomes for fit in o.fits().values() if (run := o.evaluation(fit))]
    if not any(run.tags["repeat"] == "0" for _, run in runs):
        raise InputError(
            f"no model is evaluated for the present data and settings under the {plan.budget} budget. "
            f"Check --budget, or run 'dissensus evaluate {plan.source}' first."
        )
    shown = {*plan.models, *(outcome.search.model for outcome in outcomes)}
    return Finished(
        plan, curated, [model for model in plan.all_models if model in shown], runs, _champions(runs)
    )


def _champions(runs: list[tuple[Outcome, Run]]) -> dict[str, tuple[Outcome, Run]]:
    """Each condition's best on validation, if it can among those that reach the operating point."""

    def standing(pair: tuple[Outcome, Run]) -> tuple[bool, float]:
        search, point = pair[0].search, operating_point(pair[1])
        score = validation_score(search.curated, search.condition, pair[1])
        return point is None or point.reached, search.curated.objective(search.condition).merit(score)

    by_condition: dict[str, list[tuple[Outcome, Run]]] = {}
    for outcome, run in runs:
        if run.tags["repeat"] == "0":
            by_condition.setdefault(outcome.search.condition, []).append((outcome, run))
    return {condition: max(rivals, key=standing) for condition, rivals in by_condition.items()}


def validation_score(curated: Curated, condition: str, evaluation: Run) -> float:
    """By the study's present objective, as the model is served; NaN if it has not met all the items."""
    objective = curated.objective(condition)
    if objective.needs == "decisions" and (logged := evaluation.metric(f"val_{objective.name}")) is not None:
        return logged
    table = _table(
        curated, evaluation, "cross_fitted" if "cross_fitted" in evaluation.tags else "predictions"
    )
    counted = curated.holdout(condition, "validation").counted_by(objective)
    if not (item_ids := pd.Index(counted.table["item_id"])).isin(table["item_id"]).all():
        return nan
    return objective.value(
        Scored(counted.truth, Predictions.from_table(table, item_ids, counted.truth.classes))
    )


def operating_point(evaluation: Run) -> OperatingPoint | None:
    stored = evaluation.tags.get("operating_point")
    return OperatingPoint(**json.loads(stored)) if stored else None


def _table(curated: Curated, run: Run, name: str) -> pd.DataFrame:
    with curated.store.files.downloaded(run, f"{name}.parquet") as path:
        return pd.read_parquet(path)


def read_evaluation(outcome: Outcome, run: Run, champion: bool) -> Evaluation:
    search, repeat = outcome.search, int(run.tags["repeat"])
    jurors = search.curated.summary["jurors"].get(search.condition, {})
    has_columns = bool(search.curated.study.conditions[search.condition].metadata)

    table = partial(_table, search.curated, run)
    costs = {name: run.metrics[name] for name in _COSTS if name in run.metrics}
    return Evaluation(
        run_id=run.id,
        condition=search.condition,
        model=search.model,
        repeat=repeat,
        settings=settings_of(run),
        trials=len(outcome.trials),
        failed_trials=outcome.failed,
        validation_score=validation_score(search.curated, search.condition, run),
        tuned_for=search.metric.title,
        cleaning=search.setup().cleaning,
        earlier_defaults=search.earlier_defaults,
        cut=(int(run.metrics["max_length"]), run.metrics["cut_share"])
        if "cut_share" in run.metrics
        else None,
        point=operating_point(run),
        champion=champion,
        temperature=run.metrics["temperature"],
        predictions=table("predictions"),
        costs={"search_seconds": sum(trial.metrics["seconds"] for trial in outcome.trials.values()), **costs},
        device=run.tags["device"],
        permuted=table("permuted") if has_columns and not repeat else None,
        juries=table("juries") if jurors else None,
        jurors=jurors,
        cross_fitted=table("cross_fitted") if "cross_fitted" in run.tags else None,
        members=tuple(member.search.model for member in search.members),
    )
