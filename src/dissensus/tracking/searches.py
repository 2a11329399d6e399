"""Searches, trials and evaluations in MLflow, found by a hash of all that determines them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import Any

from dissensus.errors import InputError
from dissensus.hashing import digest, file_digest
from dissensus.studies.plan import Plan
from dissensus.studies.schema import ModelSpec
from dissensus.tracking.curated import Curated
from dissensus.tracking.records import Run


@dataclass(frozen=True)
class Search:
    """One model on one condition. Nothing in its key comes from the test items or the trial count."""

    curated: Curated
    condition: str
    model: str
    spec: ModelSpec
    members: tuple["Outcome", ...] = ()  # of an ensemble or a cascade

    @property
    def name(self) -> str:
        return f"{self.condition}/{self.model}"

    @cached_property
    def settings_key(self) -> str:
        return digest(
            self.name,
            self.curated.fingerprint(self.condition, "train", "validation"),
            self.curated.setup(self.condition).model_dump(mode="json", exclude_defaults=True),
            self.spec.model_dump(mode="json", exclude={"trials"}, exclude_defaults=True),
            # A run is marked with these for good, so they are not reused under another marking.
            *(mark for mark in ("simulated", "leaking") if self.tags[mark] == "true"),
            *((member.key, member.winner.tags["trial"]) for member in self.members if member.winner),
        )

    def present_key(self) -> str:
        """Also covers the files of encoders that are given as folders."""
        contents = [
            {file.name: file_digest(file) for file in folder.iterdir() if file.is_file()}
            for folder in self.spec.checkpoint_folders
        ]
        return digest(self.settings_key, *(contents or [{}]))

    @property
    def tags(self) -> dict[str, object]:
        return {**self.curated.tags(self.condition), "model": self.model, "family": self.spec.family}


@dataclass(frozen=True)
class Outcome:
    """What a search has finished so far."""

    search: Search
    key: str
    trials: dict[int, Run]  # by trial number
    failed: int  # trials that failed and have not finished since

    @property
    def whole_trials(self) -> dict[int, Run]:
        return {number: run for number, run in sorted(self.trials.items()) if not is_pruned(run)}

    @property
    def winner(self) -> Run | None:
        """The highest objective; the earlier trial wins a draw."""
        return max(self.whole_trials.values(), key=lambda run: run.metrics["objective"], default=None)

    def fits(self) -> dict[int, Run]:
        """The winner, and its repeats with other seeds."""
        if (winner := self.winner) is None:
            return {}
        repeats = self.search.curated.store.find(step="repeat", winner=winner.id)
        return {0: winner} | {int(run.tags["repeat"]): run for run in repeats}

    def evaluation_key(self, fit: Run) -> str:
        curated, condition = self.search.curated, self.search.condition
        juries = curated.summary["jurors"].get(condition, {})
        return digest(fit.id, curated.fingerprint(condition, "test", "held_out"), juries)

    def was_evaluated(self) -> bool:
        """With any test items and review setting."""
        return bool(self.winner and self.search.curated.store.find(step="evaluate", fit_run=self.winner.id))

    def evaluation(self, fit: Run) -> Run | None:
        """The one with the study's review setting. One that release 0.1 stored has none, and stands."""
        curated = self.search.curated
        runs = curated.store.find(step="evaluate", key=self.evaluation_key(fit))
        reviewed = any("review" in run.tags for run in runs)
        wanted = curated.review_key(self.search.condition) if reviewed else None
        return next((run for run in runs if run.tags.get("review") == wanted), None)


def read_outcome(search: Search, key: str) -> Outcome:
    runs = search.curated.store.find(None, step="trial", search=key)
    finished = {int(run.tags["trial"]): run for run in reversed(runs) if run.status == "FINISHED"}
    failed = {int(run.tags["trial"]) for run in runs if run.status == "FAILED"} - set(finished)
    return Outcome(search, key, finished, len(failed))


def find_outcomes(curated: Curated, plan: Plan, conditions: list[str], models: list[str]) -> list[Outcome]:
    """The searches among these that have a winner, in the order given."""
    runs = sorted(curated.store.find(None, step="search"), key=lambda run: int(run.tags.get("used", 0)))
    keys = {run.tags["settings"]: run.tags["key"] for run in runs}
    outcomes: list[Outcome] = []
    for condition, model in product(conditions, models):
        stored = (s for s in _searches(curated, plan, condition, model) if s.settings_key in keys)
        found = (read_outcome(search, keys[search.settings_key]) for search in stored)
        outcomes += islice((outcome for outcome in found if outcome.winner), 1)
    return outcomes


def _searches(curated: Curated, plan: Plan, condition: str, model: str) -> Iterator[Search]:
    """The one that `tune` would run. Then, for an ensemble of all models, those from before one was added."""
    spec = plan.model_spec(model)
    if not spec.supports.members:
        yield Search(curated, condition, model, spec)
    elif whole := composite_search(curated, plan, condition, model):
        yield whole
        trials = [] if spec.members else curated.store.find(step="trial", condition=condition, model=model)
        for names in dict.fromkeys(run.tags.get("members", "") for run in reversed(trials)):
            yield replace(
                whole, members=tuple(m for m in whole.members if m.search.model in names.split(","))
            )


def composite_search(curated: Curated, plan: Plan, condition: str, model: str) -> Search | None:
    """Over its members' present winners; None while one is lacking."""
    spec = plan.model_spec(model)
    members = find_outcomes(curated, plan, [condition], spec.members or sorted(plan.single_models))
    if len(members) < max(2, len(spec.members)):
        return None
    return Search(curated, condition, model, spec, tuple(members))


def evaluated_winners(outcomes: list[Outcome], plan: Plan) -> dict[str, tuple[Outcome, Run]]:
    """For each condition, the evaluated model with the best validation F1; the first wins a draw."""
    best: dict[str, tuple[Outcome, Run]] = {}
    for outcome in outcomes:
        condition = outcome.search.condition
        run = outcome.evaluation(outcome.winner) if outcome.winner else None
        if run and (condition not in best or validation_f1(run) > validation_f1(best[condition][1])):
            best[condition] = outcome, run
    if not best:
        raise InputError(
            f"no model is evaluated for the present data and settings under the {plan.budget} budget. "
            f"Check --budget, or run 'dissensus evaluate {plan.source}' first."
        )
    return best


def is_pruned(run: Run) -> bool:
    return "pruned" in run.tags


def validation_f1(run: Run) -> float:
    return run.metrics["val_f1_weighted"]


def settings_of(run: Run) -> dict[str, Any]:
    return json.loads(run.tags["model_settings"])
