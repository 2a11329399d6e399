"""Evaluation runs, read into what reports and model cards are made from."""

from dataclasses import dataclass

import pandas as pd

from dissensus.evaluation.results import Evaluation, StudyResults
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.records import Run
from dissensus.tracking.searches import Outcome, evaluated_winners, find_outcomes, settings_of, validation_f1

_COSTS = ("fit_seconds", "predict_seconds", "items_per_second", "cheap_share")


@dataclass(frozen=True)
class Finished:
    """All that is evaluated for the present data, settings and budget, whatever the plan leaves out."""

    plan: Plan
    curated: Curated
    models: list[str]
    runs: list[tuple[Outcome, Run]]
    champions: dict[str, Outcome]

    def read(self) -> StudyResults:
        evaluations = [
            read_evaluation(outcome, run, self.champions.get(outcome.search.condition) is outcome)
            for outcome, run in self.runs
        ]
        return study_results(self.plan, self.curated, self.models, evaluations)


def find_finished(plan: Plan, curated: Curated) -> Finished:
    outcomes = find_outcomes(curated, plan, list(plan.study.conditions), plan.all_models)
    champions = {condition: outcome for condition, (outcome, _) in evaluated_winners(outcomes, plan).items()}
    runs = [(o, run) for o in outcomes for fit in o.fits().values() if (run := o.evaluation(fit))]
    shown = {*plan.models, *(outcome.search.model for outcome in outcomes)}
    return Finished(plan, curated, [model for model in plan.all_models if model in shown], runs, champions)


def study_results(
    plan: Plan, curated: Curated, models: list[str], evaluations: list[Evaluation]
) -> StudyResults:
    study = plan.study
    inapplicable = {(c, m) for c in study.conditions for m in models if not plan.applies(c, m)}
    return StudyResults(
        study, plan.budget, curated.for_report(), list(study.conditions), models, evaluations, inapplicable
    )


def read_evaluation(outcome: Outcome, run: Run, champion: bool) -> Evaluation:
    search, repeat = outcome.search, int(run.tags["repeat"])
    jurors = search.curated.summary["jurors"].get(search.condition, {})
    has_columns = bool(search.curated.study.conditions[search.condition].metadata)

    def table(name: str) -> pd.DataFrame:
        with search.curated.store.files.downloaded(run, f"{name}.parquet") as path:
            return pd.read_parquet(path)

    costs = {name: run.metrics[name] for name in _COSTS if name in run.metrics}
    return Evaluation(
        run_id=run.id,
        condition=search.condition,
        model=search.model,
        repeat=repeat,
        settings=settings_of(run),
        trials=len(outcome.trials),
        failed_trials=outcome.failed,
        validation_f1=validation_f1(run),
        champion=champion,
        temperature=run.metrics["temperature"],
        predictions=table("predictions"),
        costs={"search_seconds": sum(trial.metrics["seconds"] for trial in outcome.trials.values()), **costs},
        device=run.tags["device"],
        permuted=table("permuted") if has_columns and not repeat else None,
        juries=table("juries") if jurors else None,
        jurors=jurors,
        members=tuple(member.search.model for member in search.members),
    )
