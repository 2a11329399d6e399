"""Put each condition's best model, by validation, in the registry."""

from dissensus.console import say
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.registry import aliased, ensure_version, set_alias
from dissensus.tracking.searches import evaluated_winners, find_outcomes, validation_f1
from dissensus.tracking.store import Run


def register(plan: Plan, curated: Curated, promote: bool = False) -> None:
    """`promote` makes the best model the champion whatever it displaces."""
    outcomes = find_outcomes(curated, plan, plan.conditions, list(plan.study.models))
    for condition, (_, evaluation) in evaluated_winners(outcomes, plan).items():
        name = f"{plan.study.name}-{condition}"
        if plan.study.leaking(condition):
            say(f"{name} is not registered: it reads a product of annotation, which new items lack")
            if earlier := aliased(curated.store, name, "champion"):
                say(
                    f"  Its version {earlier.number} is from before that was declared, "
                    "and is still the champion."
                )
        else:
            _register(curated, name, condition, evaluation, promote)


def _register(curated: Curated, name: str, condition: str, evaluation: Run, promote: bool) -> None:
    store, model, f1 = curated.store, evaluation.tags["model"], validation_f1(evaluation)
    validation = curated.fingerprint(condition, "validation")
    tags = {"model": model, "val_f1_weighted": repr(f1), "validation": validation}
    tags["simulated"] = evaluation.tags["simulated"]
    version = ensure_version(store, name, evaluation, tags, _description(curated, condition, evaluation))

    champion, objection = aliased(store, name, "champion"), None
    if champion and champion.number != version and not promote:
        if champion.tags.get("validation") != validation:
            objection = f"version {champion.number} was chosen on other validation data"
        elif float(champion.tags["val_f1_weighted"]) >= f1:
            objection = f"version {champion.number} is at least as good on validation"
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


def _description(curated: Curated, condition: str, evaluation: Run) -> str:
    value, low, high = (evaluation.metrics[f"test_f1_weighted{end}"] for end in ("", "_ci_low", "_ci_high"))
    return (
        f"{'Trained on simulated data. ' if curated.summary['simulated'] else ''}"
        f"{evaluation.tags['model']} on {curated.size(condition, 'train'):,} training items of {condition}. "
        f"Weighted F1 {value:.3f} (95% CI {low:.3f} to {high:.3f}) on its "
        f"{curated.size(condition, 'test'):,} test items."
    )
