"""The columns that hold neither text nor votes: metadata of items, and attributes of annotators."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dissensus.corpus.columns import RESERVED
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots
from dissensus.corpus.readers.items import first_values, one_per_item
from dissensus.corpus.readers.numbers import could_be_number, to_numbers
from dissensus.corpus.readers.spelling import fold
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing

ID_NAME = re.compile(r"(^|[\W_])(?i:id)$|[a-zA-Z]Id$|[a-z]ID$")
ANNOTATOR_NAME = re.compile("annotator|worker|rater|coder", re.IGNORECASE)
_COUNT_NAME = re.compile(r"(?i)(number|num|n)[\W_]")  # "number of annotators" is about the item
NO_NUMBER = ("na", "n/a", "#n/a", "nan", "null", "none", "-", "inf", "-inf", "#div/0!", "#value!", "#ref!")


@dataclass(frozen=True)
class TypedCorpus(Corpus):
    """One whose metadata was read from text. Among numbers, N/A is a gap in metadata, but not in answers."""

    unread: dict[str, pd.Series] = field(default_factory=dict)  # a column's cells that became NaN, by item id


def other_columns(
    table: Table, spec: CorpusSpec, ballots: Ballots, used: Sequence[str], owners: np.ndarray, ids: pd.Index
) -> tuple[dict[str, pd.Series], dict[str, pd.Series], pd.DataFrame | None]:
    """Metadata with a value per id, its `unread` cells, and the annotators if they have attributes."""
    if spec.attributes and not ballots.rows_are_votes:
        raise InputError(f"{table.name}: --attributes needs a row per vote. Give --annotator and --label.")
    people, names = np.full(len(owners), -1), pd.Index([])
    if ballots.rows_are_votes:
        annotators = ballots.votes["annotator"]
        people, names = pd.factorize(annotators.mask(annotators == ANONYMOUS))

    remedy = "Metadata has one value per item: correct it, or leave the column out of --metadata."
    metadata = {
        name: one_per_item(table, table.cells[name], owners, ids, remedy)
        for name in table.find_all(spec.metadata, "metadata")
    }
    attributes = table.find_all(spec.attributes, "attributes")
    repeated = set(table.cells.columns[table.cells.columns.duplicated()])
    varying = []
    for name in table.cells:
        if name in {*used, *metadata, *attributes, *repeated}:
            continue
        cells = table.cells[name]
        values, contradicting = first_values(cells, owners, len(ids))
        seek_attribute = len(names) and not spec.attributes
        if seek_attribute and _describes_annotators(cells, people, len(names), bool(len(contradicting))):
            attributes.append(name)
        elif len(contradicting):
            varying.append(name)
        elif not spec.metadata:
            metadata[name] = values
    for cause, left_out in (
        ("that vary within an item", varying),
        ("with a repeated name", sorted(repeated - set(used))),
    ):
        table.dropped[f"columns {cause} ({listing(left_out)})"] += len(left_out)

    typed = {_free_name(name, table): _typed(values, name, spec) for name, values in metadata.items()}
    unread = {
        name: written.set_axis(ids)[lost]
        for (name, values), written in zip(typed.items(), metadata.values(), strict=True)
        if (lost := (values.isna() & written.notna()).to_numpy()).any()
    }
    if not attributes:
        return typed, unread, None
    usual = {_free_name(name, table): _usual_values(table, name, people, len(names)) for name in attributes}
    return typed, unread, pd.DataFrame({"annotator": names, **usual})


def _describes_annotators(cells: pd.Series, people: np.ndarray, count: int, varies_in_items: bool) -> bool:
    values, contradicting = first_values(cells, people, count)
    if ANNOTATOR_NAME.search(str(cells.name)) and not _COUNT_NAME.match(
        str(cells.name)
    ):  # people age, and answer a survey differently the next time
        return varies_in_items or (not len(contradicting) and values.notna().any())
    return varies_in_items and not len(contradicting)


def _usual_values(table: Table, name: str, people: np.ndarray, count: int) -> pd.Series:
    """Each annotator's most frequent value. Attributes stay text, since juries name them."""
    pairs = pd.DataFrame({"person": people, "value": table.cells[name]})
    pairs = pairs[(people >= 0) & (pairs["value"] != "")]
    frequent = pairs.groupby(["person", "value"]).size().sort_values(ascending=False, kind="stable")
    usual = frequent.reset_index().drop_duplicates("person").set_index("person")["value"]
    table.dropped[f"values of '{name}' other than the annotator's most frequent"] += len(frequent) - len(
        usual
    )
    return usual.str.replace(r"^(\d+)\.0+$", r"\1", regex=True).reindex(range(count))


def _typed(values: pd.Series, name: str, spec: CorpusSpec) -> pd.Series:
    """Floats if every value is a number or stands for none. Ids and codes stay text."""
    distinct = pd.Series(values.dropna().unique(), dtype="str")
    if ID_NAME.search(name) or distinct.str.fullmatch(r"0\d+|\d{16,}").any():
        return values
    if not all(could_be_number(text) or fold(text) in NO_NUMBER for text in distinct[:100]):
        return values  # spares long texts the full attempt
    unread = distinct[np.isnan(to_numbers(distinct, spec.decimal))]
    if 0 < len(unread) == len(distinct) or any(fold(text) not in NO_NUMBER for text in unread):
        return values
    return pd.Series(to_numbers(values.fillna(""), spec.decimal))


def _free_name(name: str, table: Table) -> str:
    if name not in RESERVED:
        return name
    while name in table.cells:
        name = f"source_{name}"
    return name
