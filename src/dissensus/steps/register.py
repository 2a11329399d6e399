"""Put each condition's best model, by validation, in the registry, and name the one to deploy."""

from contextlib import suppress
from dataclasses import replace
from math import isnan, nan

from dissensus.console import say
from dissensus.errors import InputError, printable
from dissensus.evaluation.choice import Candidate, on_task, rank_conditions
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.render.formats import number
from dissensus.report.wording import task_name
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.evaluations import Finished, find_finished, operating_point, validation_score
from dissensus.tracking.records import safe_key
from dissensus.tracking.registry import Version, add_version, aliased, set_alias, version_of
from dissensus.tracking.store import Store


def register(plan: Plan, curated: Curated, promote: bool = False) -> None:
    """`promote` makes the best model the champion whatever speaks against it."""
    finished = find_finished(plan, curated)
    held = HeldOut(replace(finished, runs=list(finished.champions.values())).read())
    rankings = rank_conditions(held)
    candidates = {candidate.evaluation.condition: candidate for ranking in rankings for candidate in ranking}
    for condition in filter(finished.champions.get, plan.conditions):
        name = plan.study.registered_name(condition)
        if condition in candidates:
            _register(finished, held, candidates[condition], promote)
            continue
        say(f"{name} is not registered: it reads a product of annotation, which new items lack")
        if earlier := aliased(curated.store, name, "champion"):
            say(
                f"  Its version {earlier.number} is from before that was declared, and is still the champion."
            )
    for ranking in rankings:
        say(printable(_advice(curated.store, held, ranking)))


def _register(finished: Finished, held: HeldOut, candidate: Candidate, promote: bool) -> None:
    curated, evaluation = finished.curated, candidate.evaluation
    store, condition, objective = curated.store, evaluation.condition, held.objective(evaluation.condition)
    name, run = held.study.registered_name(condition), finished.champions[condition][1]
    if (version := version_of(store, name, run)) is None:
        from dissensus.report.card import model_card

        tags = {
            "model": evaluation.model,
            "objective": objective.name,
            safe_key(f"val_{objective.name}"): repr(evaluation.validation_score),
            "validation": curated.fingerprint(condition, "validation"),
            "simulated": run.tags["simulated"],
        }
        version = add_version(store, name, run, tags, model_card(held, candidate))

    champion, objection = aliased(store, name, "champion"), None
    if not promote and not (champion and champion.number == version):
        objection = candidate.objection or (champion and _defence(finished, champion, evaluation))
    line = f"models:/{name}@{'challenger' if objection else 'champion'} is version {version}"
    score = number(evaluation.validation_score, decimals=4)
    line += f" ({evaluation.model}, validation {objective.title} {score})"
    if objection:
        set_alias(store, name, "challenger", version)
        verdict = "The champion stays" if champion else "It is no champion"
        say(printable(f"{line}. {verdict}, because {objection}; 'register --promote' overrides that."))
        return
    set_alias(store, name, "champion", version)
    if (challenger := aliased(store, name, "challenger")) and challenger.number == version:
        set_alias(store, name, "challenger", None)
    say(printable(f"{line}, although {candidate.objection}" if candidate.objection else line))


def _defence(finished: Finished, champion: Version, challenger: Evaluation) -> str | None:
    """Why the champion stays, if it does."""
    curated, condition = finished.curated, challenger.condition
    objective, version = curated.objective(condition), f"version {champion.number}"
    if champion.tags.get("validation") != curated.fingerprint(condition, "validation"):
        return f"{version} was chosen on other validation data"
    score = float(champion.tags.get(safe_key(f"val_{objective.name}"), nan))
    if reigning := curated.store.get_if_there(champion.run_id):
        fits = {run.tags["fit_run"]: run.id for _, run in finished.runs}
        if fits.get(reigning.tags["fit_run"], reigning.id) != reigning.id:
            return None  # its own weights took part with the study's present settings, and won or lost
        aims = [
            point and (point.label, point.measure, point.target)
            for point in (operating_point(reigning), challenger.point)
        ]
        if aims[0] != aims[1]:
            return f"{version} has another operating point, so the two cannot be compared"
        with suppress(InputError):  # its files are lost
            score = validation_score(curated, condition, reigning)
    if isnan(score):
        return f"{version} has no {objective.title} on these validation items"
    if objective.merit(score) >= objective.merit(challenger.validation_score):
        return f"{version} is at least as good on validation"
    return None


def _advice(store: Store, held: HeldOut, ranking: list[Candidate]) -> str:
    best = ranking[0].evaluation
    task = task_name(held.study, best.condition, held.samples[best.condition].classes)
    name, objective = held.study.registered_name(best.condition), held.objective(best.condition)
    if ranking[0].objection:
        return f"No new model is fit to deploy for {task}."
    champion = aliased(store, name, "champion")
    if champion is None:
        return f"For {task}, the best model is not registered yet. Add {best.condition} to --conditions."
    advice = f"For {task}, deploy models:/{name}@champion"
    if champion.run_id != best.run_id:
        return f"{advice} (version {champion.number}): its condition is the best on validation."
    return (
        f"{advice}: {best.model}, with {number(ranking[0].on_task)} in {objective.title} on the task's "
        f"validation items, where the baseline has {number(on_task(held, held.baseline(best.condition)))}."
    )
