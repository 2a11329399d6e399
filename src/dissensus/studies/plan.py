"""A study with the command's options applied: which searches to run, and how long."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from dissensus.errors import InputError, unknown
from dissensus.studies.loading import load_study
from dissensus.studies.schema import Budget, ModelSpec, Study

MAX_TRIALS = 10_000


@dataclass(frozen=True)
class Plan:
    study: Study
    source: str  # how the user named the study
    budget: Budget
    conditions: list[str]
    models: list[str]
    trials: dict[str, int] = field(default_factory=dict)
    seeds: int = 1
    workers: int = 0
    scheduler: str = ""  # the address of a Dask scheduler

    def model_spec(self, name: str) -> ModelSpec:
        """The model under this budget and trial limit."""
        values = self.study.models[name].under(self.budget)
        if name in self.trials:
            values["trials"] = self.trials[name]
        place = f"{self.source}: models.{name}"
        spec = ModelSpec.parse(values, place)
        for member in spec.members:
            if member not in self.single_models:
                raise InputError(f"{place}: members: {unknown('single model', member, self.single_models)}")
        return spec

    @property
    def single_models(self) -> list[str]:
        """All of the study's that are not made of others."""
        return [name for name, spec in self.study.models.items() if not spec.supports.members]

    @property
    def all_models(self) -> list[str]:
        """In the order of the report, which is also the order in which they win a draw."""
        return list(dict.fromkeys([*self.single_models, *self.study.models]))

    def applies(self, condition: str, model: str) -> bool:
        """Not every family can tell annotators apart."""
        target, supports = self.study.conditions[condition].target, self.study.models[model].supports
        return {"annotators": supports.annotators, "perspectives": supports.perspectives}.get(target, True)

    @property
    def cells(self) -> list[tuple[str, str]]:
        return [(c, m) for c in self.conditions for m in self.models if self.applies(c, m)]


def make_plan(
    study: str | Path,
    *,
    data: str | Path | None = None,
    budget: str = "quick",
    models: str | None = None,
    conditions: str | None = None,
    trials: str | int | None = None,
    seeds: int = 1,
    workers: int = 0,
    scheduler: str = "",
) -> Plan:
    """The options are those of the command line, as they are typed there."""
    loaded = load_study(study)
    if data:
        if loaded.corpus.layout == "simulated":
            raise InputError(
                f"'{study}' generates its corpus and takes no --data. For yours, run 'dissensus init'."
            )
        path = Path(data).expanduser().resolve()
        if not path.exists():
            raise InputError(f"--data: {path} does not exist. Check the path.")
        loaded = loaded.model_copy(update={"corpus": loaded.corpus.model_copy(update={"path": path})})
    chosen = {name.lower(): name for name in loaded.budgets}.get(budget.strip().lower() or "quick")
    if chosen not in loaded.budgets:
        raise InputError(f"--budget: {unknown('budget', budget, loaded.budgets)}")
    if not 1 <= seeds <= MAX_TRIALS:
        raise InputError(f"--seeds must be from 1 to {MAX_TRIALS:,}; got {seeds}.")
    if workers < 0:
        raise InputError(f"--workers must be 1 or more, or 0 to suit the machine; got {workers}.")
    if workers > 1 and scheduler.strip():
        raise InputError("--workers is for this machine, and --scheduler for a cluster. Give one of them.")
    plan = Plan(
        loaded,
        str(study),
        chosen,
        _names("condition", conditions, loaded.conditions) or list(loaded.conditions),
        _names("model", models, loaded.models) or loaded.budgets[chosen],
        _trial_limits(str("" if trials is None else trials), loaded),
        seeds,
        workers,
        scheduler.strip(),
    )
    with_members = [name for model in plan.models for name in (*plan.model_spec(model).members, model)]
    plan = replace(plan, models=list(dict.fromkeys(with_members)))
    if not plan.cells:
        raise InputError(
            "a head per annotator needs a neural model, and 'target: perspectives' that or lr. "
            "Add one, such as gru or minilm, to --models."
        )
    return plan


def _names(kind: str, typed: str | None, allowed: Iterable[str]) -> list[str]:
    spellings = {name.lower(): name for name in allowed} | {name: name for name in allowed}
    names = []
    for name in filter(None, map(str.strip, (typed or "").split(","))):
        if not (found := spellings.get(name) or spellings.get(name.lower())):
            raise InputError(unknown(kind, name, allowed))
        names.append(found)
    return list(dict.fromkeys(names))


def _trial_limits(typed: str, study: Study) -> dict[str, int]:
    limits: dict[str, int] = {}
    # A count for one model holds over a count for all, wherever it stands.
    for part in sorted(filter(str.strip, typed.split(",")), key=lambda part: "=" in part):
        model, _, count = part.rpartition("=")
        if not (count.strip().isdecimal() and 1 <= int(count) <= MAX_TRIALS):
            raise InputError(
                f"--trials takes a count from 1 to {MAX_TRIALS:,}, or counts such as albert=1,gru=10; "
                f"got '{typed}'."
            )
        limits |= dict.fromkeys(_names("model", model, study.models) or study.models, int(count))
    return limits
