"""Put each condition's best model, by validation, in the registry, and name the one to deploy."""

from dataclasses import replace

from dissensus.console import say
from dissensus.errors import InputError, printable
from dissensus.evaluation.choice import Candidate, rank_conditions
from dissensus.evaluation.duels import duel
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.results import Evaluation
from dissensus.render.formats import number
from dissensus.report.wording import duel_verdict
from dissensus.stats.decisions import OperatingPoint
from dissensus.steps.compare import compare
from dissensus.steps.conclusion import conclude
from dissensus.steps.incumbents import find_incumbent
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.evaluations import Finished, find_finished, operating_point
from dissensus.tracking.incumbents import (
    deployed_versions,
    latest_incumbents,
    read_incumbent,
    record_comparison,
)
from dissensus.tracking.records import safe_key
from dissensus.tracking.registry import Version, add_version, aliased, set_alias, version_of
from dissensus.tracking.views import save_view


def register(plan: Plan, curated: Curated, promote: bool = False, report: bool = False) -> None:
    """`promote` makes the best model the champion whatever speaks against it. A report is kept up to date."""
    finished = find_finished(plan, curated)
    held = HeldOut(replace(finished, runs=list(finished.champions.values())).read())
    candidates = {
        candidate.evaluation.condition: candidate
        for ranking in rank_conditions(held)
        for candidate in ranking
    }
    for condition in filter(finished.champions.get, plan.conditions):
        name = plan.study.registered_name(condition)
        if curated.outdated(condition):
            say(f"{name} is not registered: its training labels are outdated. 'dissensus run' renews them.")
            continue
        if condition in candidates:
            _register(finished, held, candidates[condition], promote)
            continue
        say(f"{name} is not registered: it reads a product of annotation, which new items lack")
        if earlier := aliased(curated.store, name, "champion"):
            say(
                f"  Its version {earlier.number} is from before that was declared, and is still the champion."
            )
    save_view(
        curated.store,
        [run for _, run in finished.champions.values()],
        held.objective(next(iter(finished.champions))).name,
    )
    if report or (curated.store.home.folder / "reports" / plan.study.name).exists():
        compare(plan, curated)  # last, since it says which version is champion
    incumbents = [read_incumbent(curated, run) for run in latest_incumbents(curated)]
    conclude(
        plan,
        curated,
        HeldOut(replace(held.results, incumbents=incumbents, deployed=deployed_versions(curated))),
    )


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

    champion, objection, verdict = aliased(store, name, "champion"), None, ""
    if not (champion and champion.number == version):
        if champion:
            wins, verdict = _challenge(finished, held, champion, evaluation)
            objection = None if wins else f"The champion stays, because this one {verdict}"
        if candidate.objection:
            objection = f"It is not made champion, because {candidate.objection}"
        if verdict:
            record_comparison(store, name, version, f"It {verdict}.")
    objection = None if promote else objection
    about = [
        evaluation.model,
        f"validation {objective.title} {number(evaluation.validation_score, decimals=4)}",
    ]
    about += [f"tuned for {evaluation.tuned_for}"] if evaluation.tuned_for != objective.title else []
    alias = "challenger" if objection else "champion"
    line = f"models:/{name}@{alias} is version {version} ({', '.join(about)})"
    set_alias(store, name, alias, version)
    if objection:
        say(printable(f"{line}. {objection}; 'register --promote' overrides that."))
        return
    if (challenger := aliased(store, name, "challenger")) and challenger.number == version:
        set_alias(store, name, "challenger", None)
    line += f", although {candidate.objection}" if candidate.objection else ""
    say(printable(f"{line}. It {verdict}." if verdict else line))


def _challenge(finished: Finished, held: HeldOut, champion: Version, new: Evaluation) -> tuple[bool, str]:
    """Whether the new model takes the champion's place, and a clause about it that says why."""
    curated, condition = finished.curated, new.condition
    reigning = curated.store.get_if_there(champion.run_id)
    if reigning and _aim(operating_point(reigning)) != _aim(new.point):
        return True, f"has another operating point than version {champion.number}"
    try:
        incumbent = find_incumbent(finished, condition, champion)
    except InputError as error:
        return False, f"cannot be compared with version {champion.number}: {str(error).rstrip('.')}"
    if incumbent is None:  # its own weights took part, with the study's present settings
        return True, ""
    found = duel(held, incumbent)
    if found.lead == 0 and incumbent.same_validation and curated.serves_otherwise(condition, reigning):
        return True, f"draws with version {champion.number}, and is calibrated as the study now says"
    return (found.lead or 0) > 0, duel_verdict(found)


def _aim(point: OperatingPoint | None) -> tuple | None:
    return (point.label, point.measure, point.target) if point else None
