"""A column per class, holding its number of votes; or, with an annotator, a mark for their one vote."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import MULTI_LABEL, Ballots, ballot_frame
from dissensus.corpus.readers.layouts.long import row_ballots
from dissensus.corpus.readers.spelling import label_key
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

MAX_VOTE_COUNT = 1_000_000
_MARKS = dict.fromkeys(("1", "true", "x", "yes"), True) | dict.fromkeys(("", "0", "false", "no"), False)
_FEWEST_ROWS_TO_TELL_TOTALS = 5  # with fewer, a row or column may equal the sum of the others by chance


def counts_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    names = table.find_all(spec.counts, "counts")
    counts = None if spec.annotator else _counts(table, names, spec)
    if counts is None or (spec.item and counts.sum(axis=1).max(initial=0) == 1):  # a row is one vote
        return replace(row_ballots(table, spec, _marked(table, names, spec), names), classes=tuple(names))
    # Zeros stay for now, so that two rows of one item are compared on every class.
    rows = np.flatnonzero(counts.any(axis=1))
    frames = [
        ballot_frame(rows, name, slot=slot, weight=counts[rows, slot]) for slot, name in enumerate(names)
    ]
    return Ballots(pd.concat(frames, ignore_index=True), names, tuple(names))


def _counts(table: Table, names: list[str], spec: CorpusSpec) -> np.ndarray:
    counts = np.column_stack([np.nan_to_num(vote_counts(table, name, "counts", spec)) for name in names])
    refuse_total_row(table, counts)
    _refuse_total_column(table, names, counts)
    return counts


def _marked(table: Table, names: list[str], spec: CorpusSpec) -> pd.Series:
    """The class that each row marks; blank where it marks none."""
    meanings = _MARKS | dict.fromkeys(map(label_key, spec.missing), False)
    columns = []
    for name in names:
        cells = table.cells[name]
        marked = cells.map({cell: meanings.get(label_key(cell)) for cell in cells.unique()})
        table.refuse(marked.isna(), cells, "is neither 1 nor 0. For numbers of votes, leave out --annotator.")
        columns.append(marked.to_numpy(bool))
    marks = np.column_stack(columns)
    if len(several := np.flatnonzero(marks.sum(axis=1) > 1)):
        raise InputError(f"{table.where(several)}: the row {MULTI_LABEL} Keep one mark in it.")
    chosen = np.where(marks.any(axis=1), marks.argmax(axis=1), len(names))
    return pd.Series(pd.array([*names, ""], dtype="str").take(chosen))


def refuse_total_row(table: Table, numbers: np.ndarray) -> None:
    is_long = len(numbers) >= _FEWEST_ROWS_TO_TELL_TOTALS
    if is_long and numbers.any() and (numbers[-1] == numbers[:-1].sum(axis=0)).all():
        raise InputError(
            f"{table.where([len(numbers) - 1])}: the row holds the totals of the others. Remove it."
        )


def _refuse_total_column(table: Table, names: list[str], counts: np.ndarray) -> None:
    if len(counts) < _FEWEST_ROWS_TO_TELL_TOTALS or not counts.any():
        return
    is_total = (2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0)
    if is_total.sum() == 1:  # two such columns are two classes that always tie
        raise InputError(
            f"{table.name}: the column '{names[is_total.argmax()]}' is the sum of the others, so it is no "
            "class. List --counts without it."
        )


def vote_counts(table: Table, name: str, option: str, spec: CorpusSpec) -> np.ndarray:
    counts = table.numbers(name, option, spec)
    table.refuse(
        (counts < 0) | (counts % 1 > 0) | (counts > MAX_VOTE_COUNT),
        table.column(name, option),
        f"is no number of votes (a whole number from 0 to {MAX_VOTE_COUNT:,}). Correct it, or give --share "
        "for shares, or --decimal , if the point marks thousands.",
    )
    return counts
