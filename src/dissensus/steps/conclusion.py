"""The last lines of a run: the model to deploy for each task, and the command to type next."""

import shlex
from pathlib import Path

from dissensus.console import say
from dissensus.errors import printable
from dissensus.evaluation.choice import Candidate, rank_conditions
from dissensus.evaluation.heldout import HeldOut, Part
from dissensus.render.table import Cell, Table, to_text
from dissensus.report.wording import task_name
from dissensus.stats.scores import evaluate
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated


def conclude(plan: Plan, curated: Curated, held: HeldOut) -> None:
    rankings = rank_conditions(held)
    home, rows, uris = curated.store.home.folder, list[list[Cell]](), []
    for first, *rest in sorted(
        rankings, key=lambda found: -len(curated.classes(found[0].evaluation.condition))
    ):
        best = first.evaluation
        task, metric = (
            task_name(held.study, best.condition, curated.classes(best.condition)),
            held.objective(best.condition),
        )
        ours, baseline = (
            evaluate(held.in_use(e), [metric])[metric.name] for e in (best, held.baseline(best.condition))
        )
        uri = _served(curated, held, first, task)
        if uri and metric.needs == "votes" and held.study.conditions[best.condition].target == "perspectives":
            say(printable(_untold(held, first, rest)))
        uris += [uri] if uri else []
        rows.append(
            [task.removeprefix("the ").removesuffix(" task"), uri or "none", best.model, ours, baseline.value]
        )
    if rows:
        header = ["Task", "Deploy", "Model", f"Test {metric.title}", "Baseline"]
        say(to_text(Table("deploy", "", header, rows), widest=None) + "\n")
    place = [] if home == Path.cwd().resolve() else ["--home", str(home)]
    command = ["predict", uris[0], "NEW.csv", "--out", "answers.csv"] if uris else ["ui"]
    say(printable(f"Next: {shlex.join(['dissensus', *command, *place])}"))


def _served(curated: Curated, held: HeldOut, first: Candidate, task: str) -> str | None:
    """The URI to deploy, if there is one, after what the user should know about it."""
    condition = first.evaluation.condition
    uri = f"models:/{held.study.registered_name(condition)}@champion"
    if first.objection:
        say(printable(f"No new model is fit to deploy for {task}."))
    if first.kept:
        say(f"{uri} is still version {first.kept}, and not the model that is scored below.")
        if curated.serves_otherwise(
            condition, curated.store.get_if_there(held.results.deployed[condition][1])
        ):
            say("It has the calibration and review rule of earlier data or settings.")
    elif first.objection:
        return None
    elif condition not in held.results.deployed:
        say(printable(f"For {task}, the best model is not registered. Add {condition} to --conditions."))
        return None
    elif never := _never_decided(held, first):
        say(
            printable(
                f"For {task}, the label is never {never}: to find a class, set 'decision' in the study."
            )
        )
    return uri


def _untold(held: HeldOut, first: Candidate, rest: list[Candidate]) -> str:
    """Most new texts come without annotators, and then another model may be the better one."""
    metric = held.objective(first.evaluation.condition)

    def score(part: Part, candidate: Candidate) -> float:
        return metric.value(part.in_use(candidate.evaluation).untold)

    fit = [first, *(c for c in rest if not c.objection and c.evaluation.condition in held.results.deployed)]
    best = max(fit, key=lambda candidate: metric.merit(score(held.validation, candidate)))
    told = (
        "The score below is for named annotators (predict --annotator or --panel). With one answer for all "
        f"it is {score(held, first):.3f}"
    )
    other = f"models:/{held.study.registered_name(best.evaluation.condition)}@champion"
    return f"{told}." if best is first else f"{told}; for that, deploy {other} ({score(held, best):.3f})."


def _never_decided(held: HeldOut, candidate: Candidate) -> str:
    known = held.validation.in_use(candidate.evaluation)
    decided = known.confusion.sum(axis=0)
    return " or ".join(name for name, size in zip(known.truth.classes, decided, strict=True) if not size)
