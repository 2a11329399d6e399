"""A row per vote, as MTurk and Toloka export it. Without annotator and item, a single label per row."""

import numpy as np

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, annotator_ids, ballot_frame
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec


def long_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    labels = table.column(str(spec.label), "label")
    table.refuse(labels.str.fullmatch(r"\[.*\]"), labels, "is a list. Name the column with --vote-list.")
    rows = np.arange(len(labels))
    if spec.annotator is None:
        return Ballots(ballot_frame(rows, labels, slot=rows), [str(labels.name)])
    annotators = annotator_ids(table, table.column(spec.annotator, "annotator"))
    votes = ballot_frame(rows, labels, annotators, slot=np.where(annotators == ANONYMOUS, rows, 0))
    table.dropped["blank votes"] += int((labels == "").sum())
    return Ballots(votes, [str(labels.name), str(annotators.name)], rows_are_votes=True)
