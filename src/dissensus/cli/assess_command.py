"""`assess`: a stored model on a second labelled corpus."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from dissensus.cli.corpus_commands import Data, corpus_spec, split_list, with_column_options
from dissensus.errors import InputError, listing, located


@with_column_options
def assess(
    model: Annotated[str, Argument(help="A model URI, such as models:/NAME@champion, or a folder.")],
    data: Data,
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
    out: Annotated[Path | None, Option(metavar="FILE", help="Write every figure to this CSV file.")] = None,
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds the model's store.")] = "",
    **options: Any,
) -> None:
    """Score a stored model on another labelled corpus."""
    entries = [_map_entry(entry) for entry in label_map or ()]
    if out:
        _check_out(out, data)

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
    )
    corpus = read_corpus(corpus_spec(data, options))
    for reason, count in corpus.dropped.items():
        say(f"Not read: {count:,} {reason}")
    with downloaded_model(model, home or None) as folder:
        predictor = read_mlflow_model(folder)
        learnt = None if keep_seen else learnt_texts(model, home or None)
        if learnt is None and not keep_seen:
            say(
                "No store says what this model learnt from. If that is among these items, it scores too high."
            )
        with located(listing(data, 3)):
            assessment = assess_model(predictor, corpus, request, learnt)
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
    if out.exists() and any(file.exists() and out.samefile(file) for file in files):
        raise InputError(f"--out: {out} is part of the corpus. Give another file.")
