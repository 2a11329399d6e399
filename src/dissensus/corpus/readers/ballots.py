"""What a layout finds in a table, before labels are unified and repeats are settled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dissensus.corpus.readers.spelling import fold, unify
from dissensus.corpus.readers.table import Table

ANONYMOUS = ""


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


def single_labels(table: Table, labels: pd.Series) -> pd.Series:
    """A word in brackets, such as [unsure], is a label like any other."""
    lists = labels.str.fullmatch(r"""\[(.*[,"'].*|[\d\s.+-]*)\]""")
    table.refuse(lists, labels, "is a list. Keep one label in the cell, or name the column with --vote-list.")
    return labels


def intact_ids(table: Table, ids: pd.Series) -> pd.Series:
    rounded = ids.str.fullmatch(r"\d([.,]\d+)?[eE]\+\d\d")
    table.refuse(rounded, ids, "is an id that lost digits as a number. Export the column as text.")
    return ids


def annotator_ids(table: Table, ids: pd.Series) -> pd.Series:
    return unify(intact_ids(table, ids), lambda name: fold(name).removesuffix(".0"))
