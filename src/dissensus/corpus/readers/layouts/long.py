"""A row per vote, as MTurk and Toloka export it. Without annotator and item, a single label per row."""

import numpy as np

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, annotator_ids, ballot_frame, single_labels
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec


def long_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    labels = single_labels(table, table.column(str(spec.label), "label"))
    rows = np.arange(len(labels))
    if spec.annotator or spec.item:  # otherwise the row is an item, and is counted as one without a vote
        table.dropped["blank votes"] += int((labels == "").sum())
    if spec.annotator is None:
        return Ballots(ballot_frame(rows, labels, slot=rows), [str(labels.name)])
    annotators = annotator_ids(table, table.column(spec.annotator, "annotator"))
    votes = ballot_frame(rows, labels, annotators, slot=np.where(annotators == ANONYMOUS, rows, 0))
    return Ballots(votes, [str(labels.name), str(annotators.name)], rows_are_votes=True)
