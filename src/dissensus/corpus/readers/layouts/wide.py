"""A column per annotator or per slot, blank where there is no vote."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, ballot_frame
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec


def wide_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    names = table.find_all(spec.votes, "votes")
    frames = []
    for slot, name in enumerate(names):
        labels = table.cells[name]
        rows = np.flatnonzero(labels != "")
        frames.append(ballot_frame(rows, labels.iloc[rows], ANONYMOUS if spec.slots else name, slot))
    return Ballots(pd.concat(frames, ignore_index=True), names)
