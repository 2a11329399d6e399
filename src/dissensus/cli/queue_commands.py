"""`queue`: what to hand to annotators next."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from dissensus.cli.corpus_commands import corpus_spec, with_column_options
from dissensus.errors import printable

if TYPE_CHECKING:
    from dissensus.queueing.queue import Queue

app = Typer(help="Rank what annotators should look at next.", no_args_is_help=True)

_STUDY = "With a study"
Out = Annotated[
    Path, Option(metavar="FILE", help="The queue: .csv, .jsonl, or .json for Label Studio.", readable=False)
]
Home = Annotated[str, Option(metavar="DIR", help="The folder that holds the stores.")]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The study's model to cross-validate; by default lr.", rich_help_panel=_STUDY
    ),
]
TaskName = Annotated[
    str | None,
    Option(metavar="NAME", help="Whose classes count, where the conditions differ.", rich_help_panel=_STUDY),
]
OtherData = Annotated[
    str,
    Option("--data", metavar="PATH", help="The corpus, in place of the study's own.", rich_help_panel=_STUDY),
]


@app.command()
@with_column_options
def votes(
    files: Annotated[
        list[Path],
        Argument(metavar="DATA", help="Annotation files; or a study, to read the texts too.", readable=False),
    ],
    budget: Annotated[int, Option(metavar="N", help="The most votes to ask for.")],
    out: Out,
    divided: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the items on which people divide.")
    ] = None,
    max_votes: Annotated[
        int | None, Option(metavar="N", help="The most votes that an item may have in all.")
    ] = None,
    probabilities: Annotated[
        Path | None, Option(metavar="FILE", help="A model's out-of-sample p_<class>, by item id.")
    ] = None,
    model: Model = None,
    task: TaskName = None,
    data: OtherData = "",
    home: Home = "",
    **options: Any,
) -> None:
    """Spend further votes where they are likeliest to change or settle a label."""
    from dissensus.queueing import commands

    queue = commands.votes(
        corpus_spec(files, options),
        None,
        budget,
        out=out,
        divided=divided,
        max_votes=max_votes,
        probabilities=probabilities,
        model=model,
        task=task,
        data=data,
        home=home,
    )
    _tell(queue, out)


@app.command()
def doubts(
    study: Annotated[str, Argument(help="A study file, or a bundled study. It need not have been run.")],
    budget: Annotated[int, Option(metavar="N", help="The most votes and labels to list.")],
    out: Out,
    annotators: Annotated[str, Option(metavar="A,B", help="Only the votes of these.")] = "",
    model: Model = None,
    task: TaskName = None,
    data: OtherData = "",
    home: Home = "",
) -> None:
    """Rank the votes and labels that are probably slips."""
    from dissensus.queueing import commands

    _tell(
        commands.doubts(
            study, budget, out=out, annotators=annotators, model=model, task=task, data=data, home=home
        ),
        out,
    )


@app.command()
@partial(with_column_options, panels=["File"])
def new(
    model: Annotated[str, Argument(help="models:/NAME@champion, models:/NAME/3 or runs:/RUN/model.")],
    files: Annotated[list[Path], Argument(metavar="FILE", help="Unlabelled texts.", readable=False)],
    budget: Annotated[int, Option(metavar="N", help="The most texts to pick.")],
    out: Out,
    text: Annotated[
        str | None, Option(metavar="COL", help="The texts; by default the column 'text'.")
    ] = None,
    item: Annotated[
        str | None, Option(metavar="COL", help="Ids; by default a column such as 'id', else row numbers.")
    ] = None,
    study: Annotated[
        str | None, Option(metavar="NAME", help="The study that the picks are for; by default the model's.")
    ] = None,
    home: Home = "",
    **options: Any,
) -> None:
    """Pick unlabelled texts to label next. They will be training items."""
    from dissensus.queueing import commands

    spec = corpus_spec(files, {**options, "text": text, "item": item})
    _tell(commands.new(model, spec, None, budget, out=out, study=study, home=home), out)


def _tell(queue: "Queue", out: Path) -> None:
    from dissensus.console import say

    first, *rest = map(printable, queue.summary)
    say("\n  ".join([f"Wrote {out}: {first}", *rest]))
