"""A column per annotator or per slot, blank where there is no vote."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, ballot_frame, single_labels
from dissensus.corpus.readers.spelling import name_key
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing


def wide_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    names = table.find_all(_vote_columns(table, spec), "votes")
    frames = []
    for slot, name in enumerate(names):
        labels = single_labels(table, table.cells[name])
        rows = np.flatnonzero(labels != "")
        frames.append(ballot_frame(rows, labels.iloc[rows], ANONYMOUS if spec.slots else name, slot))
    return Ballots(pd.concat(frames, ignore_index=True), names)


def _vote_columns(table: Table, spec: CorpusSpec) -> list[str]:
    """A final * stands for a number, since label_gold and label_majority begin as label_1 does."""
    chosen, passed_over = [], []
    for wanted in spec.votes:
        names = table.find(wanted, "votes")
        if wanted.endswith("*") and wanted not in names:
            start = len(name_key(wanted[:-1]))
            numbered = [name for name in names if name_key(name)[start:].lstrip(".#").isdecimal()]
            if not numbered:
                raise InputError(
                    f"{table.name}: --votes: the * in '{wanted}' stands for a number, and {listing(names)} "
                    "have none there. List the annotators' columns, without any gold or majority label."
                )
            passed_over += [name for name in names if name not in numbered]
            names = numbered
        chosen += names
    others = [name for name in passed_over if name not in chosen]
    table.dropped[f"columns with no number for the * of --votes ({listing(others)})"] += len(others)
    return chosen
