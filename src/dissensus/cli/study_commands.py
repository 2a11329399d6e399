"""`run` and its steps. They share one set of options, so that MLproject can pass them all alike."""

from collections.abc import Callable
from typing import Annotated

import typer
from typer import Argument, Option

HELP = {
    "run": "Curate, tune, evaluate, compare and register. A rerun does only what is missing.",
    "curate": "Split the corpus and build the study's conditions.",
    "tune": "Search each model's settings on training and validation items.",
    "evaluate": "Score each search's winner on the test items.",
    "compare": "Write the tables, figures and page from what is in MLflow.",
    "register": "Make each condition's best model its champion in the registry.",
}


def study_command(name: str) -> Callable[..., None]:
    # An empty value means the default, because MLproject cannot leave an option out.
    def command(
        study: Annotated[str, Argument(help="A study file, or a bundled study such as demo or ambiguity.")],
        data: Annotated[str, Option(metavar="PATH", help="The corpus, in place of the study's own.")] = "",
        budget: Annotated[str, Option(metavar="quick|full", help="How much to search.")] = "quick",
        models: Annotated[str, Option(metavar="A,B", help="These models, in place of the budget's.")] = "",
        conditions: Annotated[str, Option(metavar="A,B", help="Only these conditions.")] = "",
        trials: Annotated[
            str, Option(metavar="N", help="Trials per random search: 5, or albert=1,gru=10.")
        ] = "",
        seeds: Annotated[int, Option(metavar="N", help="Fit each winner with this many seeds.")] = 1,
        workers: Annotated[
            int,
            Option(
                metavar="N", help="Trials at a time. By default one, or with a GPU what suits the machine."
            ),
        ] = 0,
        scheduler: Annotated[str, Option(metavar="ADDRESS", help="Run the trials on a Dask cluster.")] = "",
        home: Annotated[str, Option(metavar="DIR", help="The folder for the stores and reports.")] = "",
        promote: Annotated[
            bool,
            Option(
                "--promote", help="Replace the champion in any case.", hidden=name not in ("run", "register")
            ),
        ] = False,
    ) -> None:
        from dissensus.studies.plan import make_plan

        plan = make_plan(
            study,
            data=data,
            budget=budget,
            models=models,
            conditions=conditions,
            trials=trials,
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
        )
        from dissensus.steps.runner import STEPS, SearchFailedError, run_steps

        try:
            run_steps(plan, home, STEPS if name == "run" else (name,), promote)
        except SearchFailedError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from None

    return command
