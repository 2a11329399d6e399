"""What a layout finds in a table, before labels are unified and repeats are settled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dissensus.corpus.readers.lists import lists
from dissensus.corpus.readers.spelling import fold, unify
from dissensus.corpus.readers.table import Table

ANONYMOUS = ""
MULTI_LABEL = "holds several labels, as in a multi-label task, and a vote is for one class."


@dataclass(frozen=True)
class Ballots:
    """`votes` has `row` (a position in the table), `annotator`, `slot`, `label` and `weight`.

    Two votes on one item repeat each other where annotator and slot are equal. The slot tells apart the
    votes that have no annotator: it is their column, their place in a list, or their row.
    """

    votes: pd.DataFrame
    columns: list[str]  # those that the votes came from
    classes: tuple[str, ...] = ()  # where the layout fixes them
    counted: bool = True
    rows_are_votes: bool = False  # so that rows with one text are one item


def ballot_frame(
    rows: np.ndarray,
    label: pd.Series | str,
    annotator: pd.Series | str = ANONYMOUS,
    slot: np.ndarray | int = 0,
    weight: np.ndarray | float = 1.0,
) -> pd.DataFrame:
    given = {"row": rows, "annotator": annotator, "slot": slot, "label": label, "weight": weight}
    columns = {name: part.array if isinstance(part, pd.Series) else part for name, part in given.items()}
    return pd.DataFrame(columns).astype({"annotator": "str", "label": "str"})


def single_labels(table: Table, labels: pd.Series, remedy: str = "") -> pd.Series:
    """A list of one is that label, and an empty list none. A word in brackets, as in [unsure], is a label."""
    distinct = pd.Series(labels.unique(), dtype="str")
    listed = distinct[distinct.str.fullmatch(r"""(?s)\[(.*[,"'].*|[\d\s.+-]*)\]""")].tolist()
    if not listed:
        return labels
    members = {cell: list(filter(None, each)) for cell, each in zip(listed, lists(listed, ","), strict=True)}
    several = labels.isin([cell for cell, each in members.items() if len(each) > 1])
    table.refuse(several, labels, f"{MULTI_LABEL} Keep one label in the cell{remedy}.")
    inner = labels.map({cell: "".join(each) for cell, each in members.items()}).fillna(labels).astype("str")
    return single_labels(table, inner, remedy)  # lists in JSON may be nested


def intact_ids(table: Table, ids: pd.Series) -> pd.Series:
    rounded = ids.str.fullmatch(r"\d([.,]\d+)?[eE]\+\d\d")
    table.refuse(rounded, ids, "is an id that lost digits as a number. Export the column as text.")
    return ids


def annotator_ids(table: Table, ids: pd.Series) -> pd.Series:
    return unify(intact_ids(table, ids), annotator_key)


def annotator_key(name: str) -> str:
    return fold(name).removesuffix(".0")
