"""The commands that start from an annotation file: `audit` and `init`."""

import inspect
import json
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dissensus.commas import split_list as split_list
from dissensus.errors import InputError, listing

if TYPE_CHECKING:
    from dissensus.corpus.spec import CorpusSpec

# Each option is a key of CorpusSpec, with its placeholder and its help. A placeholder with commas is a list.
_PANELS = {
    "Columns": {
        "text": (
            "COL",
            "The texts; by default the column 'text'. A,B is a pair or turns; the last is judged.",
        ),
        "item": (
            "COL",
            "Item ids, or A,B for their parts. Else a row is an item, or with --annotator a text.",
        ),
        "texts": ("FILE", "The texts, where they are apart from the votes; joined by --item."),
        "group": ("COL", "A thread or author, whose items stay in one split."),
        "split": ("COL", "A published split: train, validation or test. 'none' ignores one."),
        "blank_split": ("PART", "For items whose split is blank: train, validation, test or omit."),
        "metadata": ("A,B", "Metadata to keep; by default every column that is constant per item."),
        "attributes": ("A,B", "Columns that describe the annotator; by default they are recognised."),
        "annotator_file": ("FILE", "A row per annotator, with their attributes."),
    },
    "Votes (one layout; none for an annotation tool's export)": {
        "label": ("COL", "A row per vote, or a single label per text. In an export, the question."),
        "annotator": ("COL", "Who voted, with --label, --counts, --vote-list or --questions."),
        "annotator_from": ("file|sheet", "Each file, or each sheet, is one annotator's."),
        "votes": ("A,B,C", "A column per annotator. 'label_*' is label_1, label_2 and so on."),
        "counts": ("A,B,C", "A column per class, with its number of votes."),
        "share": ("COL", "The share of positive votes."),
        "total": ("COL", "The number of votes behind --share."),
        "vote_list": ("COL", "All votes in one cell."),
        "questions": ("A,B,C", "A row per annotator and a column per item, as in 'Q*'."),
        "layout": ("NAME", "The tool or corpus, such as mturk or lewidi, should it not be recognised."),
    },
    "Labels": {
        "classes": ("A,B,C", "The classes in order. Any other label is refused."),
        "missing": ("A,B", "Labels that stand for no vote, such as 'skip'."),
        "repeats": ("RULE", "Where an annotator's votes on an item conflict: refuse, first or last."),
    },
    "File": {
        "encoding": ("NAME", "For text that is not UTF-8, UTF-16 or Windows-1252."),
        "sheet": ("NAME", "The sheet, or the list in JSON, where several have the columns."),
        "decimal": ("MARK", "The decimal mark, where 1,234 could be read both ways."),
    },
}
_SWITCHES = {
    "slots": (
        "--slots",
        False,
        "Columns",
        "The --votes columns are first, second and third vote, not people.",
    ),
    "ordinal": ("--ordinal", False, "Labels", "The classes form a scale."),
    "quotes": (" /--no-quotes", True, "File", "Quotation marks are ordinary characters."),
}
_LISTS = {name for options in _PANELS.values() for name, (shape, _) in options.items() if "," in shape}

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA", help="Annotation files or a folder; train=FILE names a file's split.", readable=False
    ),
]


def with_column_options(
    command: Callable[..., None], panels: Sequence[str] = tuple(_PANELS)
) -> Callable[..., None]:
    """Show Typer the shared options in place of the command's `**options`.

    A command that has a parameter `part` uses --split for it, so the column becomes --split-column.
    """
    signature = inspect.signature(command)
    flags = {"split": "--split-column"} if "part" in signature.parameters else {}
    declared: dict[str, tuple[Any, Any]] = {}
    for panel in panels:
        for name, (shape, about) in _PANELS[panel].items():
            flag = flags.get(name, "--" + name.replace("_", "-"))
            option = typer.Option(flag, metavar=shape, help=about, rich_help_panel=panel)
            declared[name] = Annotated[str | None, option], None
    for name, (flag, default, panel, about) in _SWITCHES.items():
        if panel in panels:
            option = typer.Option(flag, help=about, rich_help_panel=panel, show_default=False)
            declared[name] = Annotated[bool, option], default
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for name, (kind, default) in declared.items()
    ]
    vars(command)["__signature__"] = signature.replace(parameters=[*own, *shared])
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    return command


@with_column_options
def audit(
    data: Data,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the numbers as JSON in place of the findings.")
    ] = False,
    boundary: Annotated[
        str | None, typer.Option(metavar="A,B", help="Two classes whose border is of special interest.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the page and JSON; by default reports/audit-NAME.")
    ] = None,
    home: Annotated[str, typer.Option(metavar="DIR", help="The folder that holds reports/.")] = "",
    **options: Any,
) -> None:
    """Report where the annotators disagree, without training anything."""
    from dissensus.auditing import audit_corpus
    from dissensus.corpus.readers import read_corpus
    from dissensus.corpus.readers.sources import Source, corpus_name
    from dissensus.home import find_home

    border = None if boundary is None else split_list(boundary)
    if border is not None and len(border) != 2:
        raise InputError(f"--boundary: '{boundary}' is not two classes. Write them as A,B.")
    spec = corpus_spec(data, options)
    result = audit_corpus(read_corpus(spec), (border[0], border[1]) if border else None)
    stem = corpus_name([Source(path.absolute()) for path in spec.files])
    page = result.write(out or find_home(home).folder / "reports" / f"audit-{stem}")
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2))
    else:
        typer.echo(result.summary())
    typer.echo(f"Report: {page}", err=as_json)


@with_column_options
def init(
    data: Data,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The study file; by default NAME.yaml.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The study's name; by default the file's.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a study file that exists.")] = False,
    **options: Any,
) -> None:
    """Write a study file for your own corpus."""
    from dissensus.studies.scaffold import write_study

    scaffold = write_study(corpus_spec(data, options), out, name, force)
    typer.echo(scaffold.corpus.describe())
    for warning in scaffold.warnings:
        typer.echo(warning, err=True)
    typer.echo(f"Wrote {scaffold.path} with the conditions {listing(scaffold.conditions)}.")
    typer.echo(f"Next: dissensus run {shlex.quote(str(scaffold.path))}")


def corpus_spec(data: list[Path], options: dict[str, Any]) -> "CorpusSpec":
    from dissensus.corpus.spec import CorpusSpec

    given = {name: value for name, value in options.items() if value is not None}
    lists = {name: split_list(given[name]) for name in _LISTS & set(given)}
    return CorpusSpec.parse({**given, **lists, "path": _by_split(data)}, listing(data, 3))


def _by_split(data: list[Path]) -> list[Path] | dict[str, list[Path]]:
    """`train=a.csv` names the split of a file."""
    named = [None if path.exists() else re.fullmatch(r"([A-Za-z]+)=(.+)", str(path)) for path in data]
    if not any(named):
        return data
    parts: dict[str, list[Path]] = {}
    for path, found in zip(data, named, strict=True):
        if found is None:
            raise InputError(f"{path}: the other files have a split. Name its too, as in train={path}.")
        parts.setdefault(found[1], []).append(Path(found[2]).expanduser())
    return parts
