"""The last lines of a run: the model to deploy for each task, and the command to type next."""

import shlex
from pathlib import Path

from dissensus.console import say
from dissensus.errors import printable
from dissensus.evaluation.choice import Candidate
from dissensus.evaluation.heldout import HeldOut
from dissensus.render.table import Cell, Table, to_text
from dissensus.report.wording import task_name
from dissensus.stats.scores import evaluate
from dissensus.studies.plan import Plan
from dissensus.tracking.curated import Curated
from dissensus.tracking.registry import aliased


def conclude(plan: Plan, curated: Curated, held: HeldOut, rankings: list[list[Candidate]]) -> None:
    home, rows, uris = curated.store.home.folder, list[list[Cell]](), []
    for first, *_ in sorted(rankings, key=lambda found: -len(curated.classes(found[0].evaluation.condition))):
        best, name = first.evaluation, held.study.registered_name(first.evaluation.condition)
        task, metric = (
            task_name(held.study, best.condition, curated.classes(best.condition)),
            held.objective(best.condition),
        )
        ours, baseline = (
            evaluate(held.in_use(e), [metric])[metric.name] for e in (best, held.baseline(best.condition))
        )
        deploy = "none"
        if first.objection:
            say(printable(f"No new model is fit to deploy for {task}."))
        elif (champion := aliased(curated.store, name, "champion")) is None:
            say(
                printable(
                    f"For {task}, the best model is not registered. Add {best.condition} to --conditions."
                )
            )
        else:
            uris.append(deploy := f"models:/{name}@champion")
            if champion.run_id != best.run_id:
                say(f"{deploy} is still version {champion.number}, and not the model that is scored below.")
                if curated.serves_otherwise(best.condition, curated.store.get_if_there(champion.run_id)):
                    say("It has the calibration and review rule of earlier data or settings.")
            elif never := _never_decided(held, first):
                say(
                    printable(
                        f"For {task}, the label is never {never}: to find a class, set 'decision' in the "
                        "study."
                    )
                )
        rows.append(
            [task.removeprefix("the ").removesuffix(" task"), deploy, best.model, ours, baseline.value]
        )
    if rows:
        header = ["Task", "Deploy", "Model", f"Test {metric.title}", "Baseline"]
        say(to_text(Table("deploy", "", header, rows), widest=None) + "\n")
    place = [] if home == Path.cwd().resolve() else ["--home", str(home)]
    command = ["predict", uris[0], "NEW.csv", "--out", "answers.csv"] if uris else ["ui"]
    say(printable(f"Next: {shlex.join(['dissensus', *command, *place])}"))


def _never_decided(held: HeldOut, candidate: Candidate) -> str:
    known = held.validation.in_use(candidate.evaluation)
    decided = known.confusion.sum(axis=0)
    return " or ".join(name for name, size in zip(known.truth.classes, decided, strict=True) if not size)
