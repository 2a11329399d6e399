"""A row per vote. Without annotator and item, a single label per row."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, annotator_ids, ballot_frame, single_labels
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec


def long_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    cells = table.column(str(spec.label), "label")
    remedy = "" if spec.annotator else ", or if they are several people's, name the column with --vote-list"
    return row_ballots(table, spec, single_labels(table, cells, remedy), [str(cells.name)])


def row_ballots(table: Table, spec: CorpusSpec, labels: pd.Series, columns: list[str]) -> Ballots:
    """`labels` has one for each row, and came from the `columns`."""
    rows = np.arange(len(labels))
    if spec.annotator or spec.item:  # otherwise the row is an item, and is counted as one without a vote
        table.dropped["blank votes"] += int((labels == "").sum())
    if spec.annotator is None:
        return Ballots(ballot_frame(rows, labels, slot=rows), columns)
    annotators = annotator_ids(table, table.column(spec.annotator, "annotator"))
    votes = ballot_frame(rows, labels, annotators, slot=np.where(annotators == ANONYMOUS, rows, 0))
    return Ballots(votes, [*columns, str(annotators.name)], rows_are_votes=True)
