"""Prodigy's `db-out`: a line per answer, from the `choice` or the yes-or-no `classification` interface."""

from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import base
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

NAME, TITLE = "prodigy", "Prodigy"
MARKS: tuple[str, ...] = ("_input_hash",)
_OWN = ("_", "options", "config", "answer", "accept", "label", "tokens", "spans", "flagged", "score")


def fits(table: Table) -> bool:
    return "_input_hash" in table.cells and table.has("answer")


def _asks_yes_or_no(table: Table, spec: CorpusSpec) -> bool:
    """Then `--label` chooses among the labels that were asked about, unless it names a column."""
    names_a_column = spec.label in table.cells or matching_names(spec.label or "", ["answer"])
    return not (table.has("accept") or spec.names_the_columns or names_a_column)


def screen(table: Table, spec: CorpusSpec) -> Table:
    """Asked about one label, to reject is to vote no. Among choices, it is to refuse the text."""
    table = base.without_status(table, "answer", {"ignore": "ignored answers"})
    if _asks_yes_or_no(table, spec) or matching_names(spec.label or "", ["answer"]):
        return table
    return base.without_status(table, "answer", {"reject": "rejected answers"})


def text_column(table: Table) -> str:
    return base.choose_text(table, [name for name in table.single_names if not name.startswith(_OWN)])


def id_column(table: Table) -> str | None:
    """The hash is of the text alone, so the user's own ids come first."""
    if (own := base.first_of(table, "id")) and table.cells.groupby(own)["_input_hash"].nunique().max() == 1:
        return own if (table.cells[own] != "").all() else "_input_hash"
    return "_input_hash"


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    label = "accept"
    if not _asks_yes_or_no(table, spec):
        label = spec.label or label
    elif not table.has("label"):
        raise InputError(
            f"{table.name}: no answer is a choice, or about a label. Export a classification task."
        )
    else:
        asked = table.column("label", "layout")
        about = base.choose_question(table, {name: name for name in asked.unique()}, spec)
        table = table.without(asked != about, "answers about other labels")
        answers = table.column("answer", "layout").map({"accept": about, "reject": f"not-{about}"})
        table = table.without_columns(["label"]).with_columns({label: answers.fillna("").astype("str")})
    found = {"annotator": base.first_of(table, "_annotator_id", "_session_id"), "label": label}
    if found["annotator"] is None:
        found |= base.by_file(table, spec, spec.text or text_column(table))
    noise = [name for name in table.cells if name.startswith(_OWN) and name != "label"]  # a choice's heading
    return base.described(table, spec, text_column, id_column(table), noise, **found)
