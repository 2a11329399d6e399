"""`predict`: score a file with a stored model."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dissensus.cli.corpus_commands import corpus_spec, with_column_options
from dissensus.commas import split_list
from dissensus.errors import InputError, located, printable


def _option(panel: str, shape: str, about: str, **limits: Any) -> Any:
    return Option(metavar=shape, help=about, rich_help_panel=panel, **limits)


@partial(with_column_options, panels=["File"])
def predict(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="models:/NAME@champion, models:/NAME/3, runs:/RUN/model or a model's folder.",
        ),
    ],
    files: Annotated[
        list[Path],
        Argument(metavar="FILE", help="The texts, in any format and shape of a corpus.", readable=False),
    ],
    out: Annotated[
        Path, Option(metavar="FILE", help="For the answers: .csv, .jsonl or .parquet.", readable=False)
    ],
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds the stores.")] = "",
    review_budget: Annotated[
        float | None, _option("Answers", "SHARE", "Flag about this share of items for review.", min=0, max=1)
    ] = None,
    target_error: Annotated[
        float | None,
        _option("Answers", "SHARE", "Flag items until each class has this error rate.", min=0, max=1),
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that drove each decision.", rich_help_panel="Answers")
    ] = False,
    annotator: Annotated[
        str | None, _option("Whose view", "COL", "Answer each row for the annotator that this column names.")
    ] = None,
    panel: Annotated[
        str | None, _option("Whose view", "A,B", "Answer for these annotators, each and together.")
    ] = None,
    jury: Annotated[
        str | None,
        _option("Whose view", "A=2,B=1", "Weigh annotators, or groups as in 'gender:woman=2,man=1'."),
    ] = None,
    text: Annotated[
        str | None,
        _option("Columns", "COL", "The texts, or A,B; by default 'text' or the model's text fields."),
    ] = None,
    item: Annotated[
        str | None, _option("Columns", "COL", "Ids; by default a column such as 'id', else row numbers.")
    ] = None,
    texts: Annotated[
        str | None, _option("Columns", "FILE", "The texts of the ids in --item, where they are apart.")
    ] = None,
    questions: Annotated[str | None, _option("Columns", "A,B", "A column per text, as in 'Q*'.")] = None,
    annotator_from: Annotated[
        str | None, _option("Columns", "file|sheet", "Each has the same texts, which are answered once.")
    ] = None,
    keep: Annotated[
        str | None, _option("Columns", "A,B", "More columns to copy to the output; '*' for all.")
    ] = None,
    no_text: Annotated[
        bool, Option("--no-text", help="Leave the texts out of the output.", rich_help_panel="Columns")
    ] = False,
    **options: Any,
) -> None:
    """Label each text of a file, with probabilities and a flag for those that need a person."""
    from dissensus.console import say
    from dissensus.serving.writing import check_answers_file

    if review_budget is not None and target_error is not None:
        raise InputError("--review-budget does not go with --target-error. Leave one of them out.")
    if sum(option is not None for option in (annotator, panel, jury)) > 1:
        raise InputError("--annotator, --panel and --jury do not go together. Give one of them.")
    shapes = {"texts": texts, "questions": questions, "annotator_from": annotator_from}
    spec = corpus_spec(files, {**options, "text": text, "item": item, **shapes})
    check_answers_file(out, spec)

    from dissensus.render.formats import counted
    from dissensus.serving.asking import find_people, people_of, seat_jury
    from dissensus.serving.batch import score_file
    from dissensus.serving.packaging import read_mlflow_model
    from dissensus.stats.review import Abstention, too_rare
    from dissensus.tracking.model_uris import downloaded_model

    with downloaded_model(model, home) as folder:
        predictor = read_mlflow_model(folder)
    if annotator is not None:
        with located("--annotator"):
            people_of(predictor.model)
    if panel is not None:
        with located("--panel"):
            names = find_people(split_list(panel) or [panel], predictor.model)
        predictor = replace(predictor, panel=tuple(dict.fromkeys(names)))
    if jury is not None:
        with located("--jury"):
            predictor = replace(predictor, jury=seat_jury(jury, predictor.model))
    if target_error and isinstance(predictor.review, Abstention):
        for name, size in too_rare(predictor.review.known.truth, target_error).items():
            say(
                printable(
                    f"The target may not hold for {name}, which had {counted(size, 'validation item')}."
                )
            )
    scored = score_file(
        predictor,
        out,
        spec,
        params={"review_budget": review_budget, "target_error": target_error},
        keep=split_list(keep or ""),
        with_text=not no_text,
        explain=explain,
        annotator=annotator,
    )
    say("\n  ".join([f"Wrote {scored.rows:,} answer{'s' * (scored.rows != 1)} to {out}", *scored.summary()]))
