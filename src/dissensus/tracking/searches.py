"""Searches, trials and evaluations in MLflow, found by a hash of all that determines them."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import Any

from dissensus.hashing import digest, file_digest
from dissensus.models.base import FIRST_OBJECTIVE, Setup
from dissensus.models.family import POOLING_FILE, SCREENED_ABOVE
from dissensus.stats.metric import Metric
from dissensus.stats.metrics import metrics_for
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
    objective: str
    members: tuple["Outcome", ...] = ()  # of an ensemble or a cascade
    earlier: tuple[str, ...] = ()  # study keys that have the default of earlier releases in this search

    @property
    def name(self) -> str:
        return f"{self.condition}/{self.model}"

    def setup(self, repeat: int = 0) -> Setup:
        own = {name: getattr(self.curated.study, name) for name in self.spec.supports.study_keys}
        own["objective"] = self.objective
        return self.curated.setup(self.condition, repeat).model_copy(update=own | self.earlier_defaults)

    @property
    def earlier_defaults(self) -> dict[str, str]:
        return {name: Setup.model_fields[name].default for name in self.earlier}

    @cached_property
    def metric(self) -> Metric:
        return self.setup().metric

    @cached_property
    def settings_key(self) -> str:
        """Searches for several objectives share their trials, unless a fit itself follows the objective."""
        follows = self.spec.follows(self.metric)
        return digest(
            self.name,
            self.curated.fingerprint(self.condition, "train", "validation"),
            self.setup().model_dump(
                mode="json", exclude=set() if follows else {"objective"}, exclude_defaults=True
            ),
            self.curated.store.as_before_moves(
                self.spec.model_dump(mode="json", exclude={"trials"}, exclude_defaults=True)
            ),
            # A run is marked with these for good, so they are not reused under another marking.
            *(mark for mark in ("simulated", "leaking") if self.tags[mark] == "true"),
            *((member.key, member.winner.tags["trial"]) for member in self.members if member.winner),
            *([self.scoring_key] if follows and self.metric.needs == "votes" else []),
        )

    @property
    def scoring_key(self) -> str | None:
        """Probabilities are calibrated on all validation items, and the key has only the condition's."""
        return (
            None
            if self.metric.needs == "decisions"
            else self.curated.holdout_key(self.condition, "validation")
        )

    def score(self, trial: Run) -> float | None:
        """The trial's value of the objective, if it has one that still holds."""
        if self.scoring_key not in (None, trial.tags.get("validation")):
            return None
        basis = "cv" if self.spec.folds else "val"
        return trial.metric("objective" if is_pruned(trial) else f"{basis}_{self.objective}")

    def merit(self, trial: Run) -> float:
        return self.metric.merit(math.nan if (score := self.score(trial)) is None else score)

    def present_key(self) -> str:
        """Also covers the files of encoders that are given as folders, and the screening of terms."""
        contents = [
            {file.name: file_digest(file) for file in folder.iterdir() if file.is_file()}
            for folder in self.spec.checkpoint_folders
        ]
        if self.setup().pooling == "trained":
            pooling = (folder / POOLING_FILE for folder in self.spec.checkpoint_folders)
            contents += [{POOLING_FILE: file_digest(file)} for file in pooling if file.is_file()]
        if self.spec.supports.screens and self.curated.size(self.condition, "train") > SCREENED_ABOVE:
            contents.append({"terms": "screened"})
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
    def leader(self) -> Run | None:
        """The best by the objective; the earlier trial wins a draw."""
        return max(self.whole_trials.values(), key=self.search.merit, default=None)

    @property
    def winner(self) -> Run | None:
        """None while the leader lacks its weights, because it lost under another objective."""
        return leader if (leader := self.leader) and has_model(leader) else None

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
        """With any test items and review setting, even if its files were lost since."""
        store = self.search.curated.store
        runs = store.find(None, step="evaluate", fit_run=self.winner.id) if self.winner else []
        return any(run.status == "FINISHED" or "lost" in run.tags for run in runs)

    def evaluation(self, fit: Run) -> Run | None:
        """The one with the study's settings. One of format 1 lacks some of the tags, and stands meanwhile."""
        curated, condition = self.search.curated, self.search.condition
        runs = curated.store.find(step="evaluate", key=self.evaluation_key(fit))
        decision = curated.study.decision_among(curated.classes(condition))
        for tag, wanted in curated.serving_keys(condition).items():
            if decision or any(tag in run.tags for run in runs):
                runs = [run for run in runs if run.tags.get(tag) == wanted]
        return next(iter(runs), None)


def read_outcome(search: Search, key: str) -> Outcome:
    runs = search.curated.store.find(None, step="trial", search=key)
    scored = [run for run in runs if run.status == "FINISHED" and search.score(run) is not None]
    # Of the runs of one trial, the first that has weights counts, or else the last.
    finished = {int(run.tags["trial"]): run for run in [*scored, *filter(has_model, reversed(scored))]}
    failed = {int(run.tags["trial"]) for run in runs if run.status == "FAILED"} - set(finished)
    return Outcome(search, key, finished, len(failed))


def find_outcomes(curated: Curated, plan: Plan, conditions: list[str], models: list[str]) -> list[Outcome]:
    """The searches among these that have a winner, in the order given.

    Until a model is tuned for the study's objective, its search for the last other one stands. So does
    a search that read its texts by the defaults of earlier releases, where the study names no others.
    """
    runs = curated.store.by_use(step="search")
    keys = {(run.tags["settings"], objective_of(run)): run.tags["key"] for run in reversed(runs)}
    outcomes: list[Outcome] = []
    for condition, model in product(conditions, models):
        used = [objective_of(run) for run in runs if run.tags["condition"] == condition]
        known = metrics_for(curated.classes(condition), ordinal=True)
        objectives = dict.fromkeys([curated.objective(condition).name, *filter(known.get, used)])
        searches = (
            replace(s, objective=name, earlier=earlier)
            for s in _searches(curated, plan, condition, model)
            for earlier in ((), _changed_defaults(s))
            for name in objectives
        )
        found = (read_outcome(s, key) for s in searches if (key := keys.get((s.settings_key, s.objective))))
        outcomes += islice((outcome for outcome in found if outcome.winner), 1)
    return outcomes


def _changed_defaults(search: Search) -> tuple[str, ...]:
    names = ["cleaning", *search.spec.supports.study_keys]
    return tuple(name for name in names if name not in search.curated.study.model_fields_set)


def planned_search(curated: Curated, plan: Plan, condition: str, model: str) -> Search:
    """What `tune` would run, without any members."""
    return Search(curated, condition, model, plan.model_spec(model), curated.objective(condition).name)


def _searches(curated: Curated, plan: Plan, condition: str, model: str) -> Iterator[Search]:
    """The one that `tune` would run. Then, for an ensemble of all models, those from before one was added."""
    spec = plan.model_spec(model)
    if not spec.supports.members:
        yield planned_search(curated, plan, condition, model)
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
    return replace(planned_search(curated, plan, condition, model), members=tuple(members))


def is_pruned(run: Run) -> bool:
    return "pruned" in run.tags


def has_model(run: Run) -> bool:
    return run.tags["has_model"] == "true"


def objective_of(run: Run) -> str:
    """What a search or a trial was run for."""
    return run.tags.get("objective", FIRST_OBJECTIVE)


def settings_of(run: Run) -> dict[str, Any]:
    return json.loads(run.tags["model_settings"])
