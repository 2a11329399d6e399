"""doccano: an archive with a file per annotator. Early versions wrote one file, which names the users."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.repeats import annotator_column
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
    has_users = names == {"id", "text", "user", "label"} and _people(table) is not None
    if not (has_lists or has_comments or has_users):
        return False
    ids = table.column("id", "layout")
    texts = table.column(text_column(table), "text").groupby([table.origin_of_row, ids]).nunique()
    return bool((ids != "").all() and (texts == 1).all())


def _people(table: Table) -> str | None:
    """A user who is the same on all rows of an item may as well be its author."""
    items = pd.factorize(table.column("id", "layout"))[0]
    return annotator_column(table, items, np.arange(len(items))) if len(items) else None


def screen(table: Table, spec: CorpusSpec) -> Table:
    return table


def text_column(table: Table) -> str:
    return base.first_of(table, "text", "data") or ("data" if table.has("data") else "text")


def id_column(table: Table) -> str | None:
    return "id"


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    found = {"label": spec.label or "label"}
    if not table.has("label"):
        found = dict(_NESTED)
    elif people := _people(table):
        found["annotator"] = people
    else:
        found |= base.by_file(table, spec, spec.text or text_column(table))
    noise = [*base.starting(table, "Comments"), *base.starting(table, "annotation")]
    return base.described(table, spec, text_column, "id", noise, **found)
