"""`table`: several studies in one table for a paper."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

import dissensus
from dissensus.commas import split_list


def table(
    studies: Annotated[list[str], Argument(help="Study files or bundled studies that have been run.")],
    metrics: Annotated[str, Option(metavar="A,B", help="In place of the studies' objectives.")] = "",
    form: Annotated[Literal["markdown", "latex"], Option("--format")] = "markdown",
    budget: Annotated[
        str, Option(metavar="quick|full", help="The budget that they were run with.")
    ] = "quick",
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds the stores.")] = "",
) -> None:
    """Print each condition's best model, for several studies in one table."""
    from dissensus.render.latex import to_latex
    from dissensus.render.table import to_markdown

    reports = [dissensus.read_report(study, home=home, budget=budget) for study in studies]
    found = dissensus.paper_table(reports, split_list(metrics))
    typer.echo((to_latex if form == "latex" else to_markdown)(found))
