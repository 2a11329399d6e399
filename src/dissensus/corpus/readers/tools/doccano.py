"""doccano: an archive with a file per annotator. Early versions wrote one file, which names the users."""

from dissensus.corpus.readers.spelling import fold
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import base
from dissensus.corpus.spec import CorpusSpec

NAME, TITLE = "doccano", "doccano"
MARKS: tuple[str, ...] = ()
_NESTED = {"vote_list": "annotations.label", "annotator": "annotations.user"}


def fits(table: Table) -> bool:
    names = set(map(fold, table.cells))
    if not {"id", "label"} <= names or not names & {"text", "data"}:
        return {"id", "text", *_NESTED.values()} <= names
    label = base.first_of(table, "label")
    has_lists = label is not None and bool(table.cells[label].str.match(r"\[|$").all())
    has_comments = any(name.partition(".")[0] == "Comments" for name in table.cells)
    # Without an item that has several rows, a user may as well be its author.
    has_users = names == {"id", "text", "user", "label"} and not table.column("id", "layout").is_unique
    return has_lists or has_comments or has_users


def screen(table: Table, spec: CorpusSpec) -> Table:
    return table


def text_column(table: Table) -> str:
    return base.first_of(table, "text", "data") or "text"


def id_column(table: Table) -> str | None:
    return "id"


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    found = {"label": spec.label or "label"}
    if not table.has("label"):
        found = dict(_NESTED)
    elif table.has("user"):
        found["annotator"] = "user"
    else:
        found |= base.by_file(table, spec, spec.text or text_column(table))
    noise = [*base.starting(table, "Comments"), *base.starting(table, "annotation")]
    return base.described(table, spec, text_column, "id", noise, **found)
