"""`assess`: a stored model on a second labelled corpus."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from dissensus.cli.corpus_commands import Data, corpus_spec, with_column_options
from dissensus.commas import split_list
from dissensus.errors import InputError, listing, located
from dissensus.outputs import check_output, head

_HEADER = re.compile(
    r"section,column,slice,metric,value,ci_low,ci_high,n(,(p_value|p_holm|n_harm(less|ful)|large))*\r?\n"
)


@with_column_options
def assess(
    model: Annotated[str, Argument(help="A model URI, such as models:/NAME@champion, or a folder.")],
    data: Data,
    versus: Annotated[
        list[str] | None,
        Option(metavar="MODEL", help="Another model to score on the same items; once for each."),
    ] = None,
    label_map: Annotated[
        list[str] | None,
        Option("--map", metavar="LABEL=A,B", help="The model's classes for a label; once for each label."),
    ] = None,
    part: Annotated[
        str | None, Option("--split", metavar="PART", help="Only this published part, such as test.")
    ] = None,
    keep_seen: Annotated[
        bool, Option("--keep-seen", help="Also score the training and validation texts of the model's study.")
    ] = False,
    by: Annotated[str, Option(metavar="A,B", help="Accuracy for each value of these columns.")] = "",
    subgroups: Annotated[
        str, Option(metavar="A,B", help="Columns that say whom an item is about; needs --harmless.")
    ] = "",
    harmless: Annotated[str, Option(metavar="A,B", help="The labels on the negative side.")] = "",
    explain: Annotated[
        bool, Option("--explain", help="Score the model's driving words against the corpus's rationales.")
    ] = False,
    strangers: Annotated[
        bool, Option("--strangers", help="These annotators are not the model's, even where their ids match.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write every figure to this CSV file.")] = None,
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds the model's store.")] = "",
    **options: Any,
) -> None:
    """Score a stored model, or compare several, on another labelled corpus."""
    entries = [_map_entry(entry) for entry in label_map or ()]
    spec = corpus_spec(data, options)
    if out:
        _check_out(out, [*spec.files, *spec.side_files.values()])

    import pandas as pd

    from dissensus.console import say
    from dissensus.corpus.readers import read_corpus
    from dissensus.evaluation.assessment import Request, assess_model
    from dissensus.render.table import write_csv
    from dissensus.report.assessment import as_frame, as_text
    from dissensus.serving.packaging import read_mlflow_model
    from dissensus.tracking.learnt_texts import learnt_texts
    from dissensus.tracking.model_uris import downloaded_model

    request = Request(
        label_map=entries,
        part=part,
        by=split_list(by),
        subgroups=split_list(subgroups),
        harmless=split_list(harmless),
        explain=explain,
        strangers=strangers,
    )
    corpus = read_corpus(spec)
    say(corpus.describe())
    with ExitStack() as stack:
        predictors, learnt = {}, []
        for uri in dict.fromkeys([model, *(versus or ())]):
            predictors[uri] = read_mlflow_model(stack.enter_context(downloaded_model(uri, home or None)))
            if keep_seen:
                continue
            if (texts := learnt_texts(uri, home or None)) is None:
                say(
                    f"No store says what {uri} learnt from. If that is among these items, it scores too high."
                )
            else:
                learnt.append(texts)
        with located(listing(data, 3)):
            seen = pd.concat(learnt) if learnt else None
            assessment = assess_model(predictors.pop(model), corpus, request, seen, predictors)
    typer.echo(as_text(assessment))
    if out:
        write_csv(as_frame(assessment), out)
        say(f"Wrote {out}")


def _map_entry(entry: str) -> tuple[list[str], list[str]]:
    labels, _, classes = map(split_list, entry.rpartition("="))
    if not (labels and classes):
        raise InputError(
            f"--map: '{entry}' does not name both sides. Write LABEL=CLASS or LABEL=CLASS,CLASS."
        )
    return labels, classes


def _check_out(out: Path, data: list[Path]) -> None:
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out: {out} is no CSV file. Give a file name that ends in .csv.")
    if not out.parent.is_dir():
        raise InputError(f"--out: there is no folder {out.parent}. Create it, or give another.")
    files = [file for path in data for file in (path.iterdir() if path.is_dir() else [path])]
    check_output(out, "a table that assess wrote", lambda path: bool(_HEADER.match(head(path))), files)
