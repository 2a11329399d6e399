"""Put each condition's best model, by validation, in the registry."""

from dissensus.console import say
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.evaluations import read_evaluation, study_results
from dissensus.tracking.records import Run
from dissensus.tracking.registry import Version, add_version, aliased, set_alias, version_of
from dissensus.tracking.searches import Outcome, evaluated_winners, find_outcomes, validation_f1
from dissensus.tracking.store import Store


def register(plan: Plan, curated: Curated, promote: bool = False) -> None:
    """`promote` makes the best model the champion whatever it displaces."""
    outcomes = find_outcomes(curated, plan, plan.conditions, plan.all_models)
    for condition, (outcome, evaluation) in evaluated_winners(outcomes, plan).items():
        name = f"{plan.study.name}-{condition}"
        if plan.study.leaking(condition):
            say(f"{name} is not registered: it reads a product of annotation, which new items lack")
            if earlier := aliased(curated.store, name, "champion"):
                say(
                    f"  Its version {earlier.number} is from before that was declared, "
                    "and is still the champion."
                )
        else:
            _register(plan, name, outcome, evaluation, promote)


def _register(plan: Plan, name: str, outcome: Outcome, evaluation: Run, promote: bool) -> None:
    curated, model, f1 = outcome.search.curated, outcome.search.model, validation_f1(evaluation)
    store, validation = curated.store, curated.fingerprint(outcome.search.condition, "validation")
    if (version := version_of(store, name, evaluation)) is None:
        from dissensus.report.card import model_card

        evaluated = read_evaluation(outcome, evaluation, champion=True)
        card = model_card(study_results(plan, curated, [model], [evaluated]), evaluated)
        tags = {"model": model, "val_f1_weighted": repr(f1), "validation": validation}
        version = add_version(
            store, name, evaluation, {**tags, "simulated": evaluation.tags["simulated"]}, card
        )

    champion, objection = aliased(store, name, "champion"), None
    if champion and champion.number != version and not promote:
        objection = _objection(store, champion, evaluation, validation)
    line = f"models:/{name}@{'challenger' if objection else 'champion'} is version {version}"
    line += f" ({model}, validation F1 {f1:.4f})"
    if objection:
        set_alias(store, name, "challenger", version)
        say(f"{line}. The champion stays, because {objection}; 'register --promote' replaces it.")
        return
    set_alias(store, name, "champion", version)
    if (challenger := aliased(store, name, "challenger")) and challenger.number == version:
        set_alias(store, name, "challenger", None)
    say(line)


def _objection(store: Store, champion: Version, evaluation: Run, validation: str) -> str | None:
    if champion.tags.get("validation") != validation:
        return f"version {champion.number} was chosen on other validation data"
    reigning = store.get_if_there(champion.run_id)
    if reigning and reigning.tags.get("fit_run") == evaluation.tags["fit_run"]:
        return None  # the champion's own weights, with the study's present review setting
    if float(champion.tags["val_f1_weighted"]) >= validation_f1(evaluation):
        return f"version {champion.number} is at least as good on validation"
    return None
