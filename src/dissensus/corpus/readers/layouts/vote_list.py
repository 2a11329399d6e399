"""All votes on an item in one cell, and perhaps their annotators in another."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, annotator_ids, ballot_frame, single_labels
from dissensus.corpus.readers.lists import lists
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec


def list_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    cells = table.column(str(spec.vote_list), "vote_list")
    labels, sizes = explode(table, cells)
    labels = single_labels(table, labels)
    rows = labels.index.to_numpy()
    places = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    table.dropped["blank votes"] += int((labels == "").sum())
    if spec.annotator is None:
        return Ballots(ballot_frame(rows, labels, slot=places), [str(cells.name)])
    annotators, annotator_sizes = explode(table, table.column(spec.annotator, "annotator"))
    problem = f"does not have one vote per annotator in '{annotators.name}'. Make the two lists equally long."
    table.refuse(sizes != annotator_sizes, cells, problem)
    annotators = annotator_ids(table, annotators)
    votes = ballot_frame(rows, labels, annotators, np.where(annotators == ANONYMOUS, places, 0))
    return Ballots(votes, [str(cells.name), str(annotators.name)])


def explode(table: Table, cells: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The members, indexed by their row, and how many each row has."""
    broken = cells.str.startswith("{") | (cells.str.startswith("[") & ~cells.str.endswith("]"))
    table.refuse(broken, cells, 'is no list. Write it as a,b,c or as ["a", "b", "c"].')
    # One separator for the column, so that a comma can be part of a label where ; or | separates them.
    separator = next((mark for mark in "|;\n" if cells.str.contains(mark, regex=False).any()), ",")
    codes, distinct = pd.factorize(cells)
    split = lists(list(distinct), separator)
    sizes = np.array([len(members) for members in split], dtype=int)[codes]
    members = [member for code in codes for member in split[code]]
    return pd.Series(members, np.repeat(cells.index, sizes), "str", cells.name), sizes
