"""A column per class, holding its number of votes."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import Ballots, ballot_frame
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

MAX_VOTE_COUNT = 1_000_000
_FEWEST_ROWS_TO_TELL_TOTALS = 5  # with fewer, a row or column may equal the sum of the others by chance


def counts_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    names = table.find_all(spec.counts, "counts")
    counts = np.column_stack([np.nan_to_num(vote_counts(table, name, "counts", spec)) for name in names])
    _refuse_totals(table, names, counts)
    # Zeros stay for now, so that two rows of one item are compared on every class.
    rows = np.flatnonzero(counts.any(axis=1))
    frames = [
        ballot_frame(rows, name, slot=slot, weight=counts[rows, slot]) for slot, name in enumerate(names)
    ]
    return Ballots(pd.concat(frames, ignore_index=True), names, tuple(names))


def _refuse_totals(table: Table, names: list[str], counts: np.ndarray) -> None:
    if len(counts) < _FEWEST_ROWS_TO_TELL_TOTALS or not counts.any():
        return
    if (counts[-1] == counts[:-1].sum(axis=0)).all():
        raise InputError(
            f"{table.where([len(counts) - 1])}: the row holds the totals of the others. Remove it."
        )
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
