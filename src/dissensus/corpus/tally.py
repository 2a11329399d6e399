"""Count votes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dissensus.stats.panels import ANYONE, Panels
from dissensus.stats.truth import Tally


def tally(votes: pd.DataFrame, item_ids: Sequence[str], classes: Sequence[str]) -> Tally:
    """Count the votes on `item_ids`, in that order. Votes on other items are ignored."""
    rows = pd.Index(item_ids).get_indexer(votes["item_id"])
    columns = pd.Index(classes).get_indexer(votes["label"])
    if (columns < 0).any():
        raise ValueError("a vote's label is not among the classes")
    wanted = rows >= 0
    counts = np.zeros((len(item_ids), len(classes)))
    np.add.at(counts, (rows[wanted], columns[wanted]), votes["weight"].to_numpy(float)[wanted])
    return Tally(counts)


def panels(
    votes: pd.DataFrame, item_ids: Sequence[str], classes: Sequence[str], annotators: pd.DataFrame | None
) -> Panels | None:
    """The same votes one by one, each item's by name. None without names, or with shares for votes."""
    if "annotator" not in votes or votes["annotator"].isna().all() or (votes["weight"] % 1).any():
        return None
    rows = pd.Index(item_ids).get_indexer(votes["item_id"])
    votes, rows = votes[rows >= 0], rows[rows >= 0]
    people, names = pd.factorize(votes["annotator"].fillna(ANYONE), sort=True)
    labels = pd.Index(classes).get_indexer(votes["label"])
    order = np.lexsort((labels, people, rows))
    order = order.repeat(votes["weight"].to_numpy(int)[order])
    return Panels(
        np.bincount(rows[order], minlength=len(item_ids)),
        names.to_numpy(object)[people[order]],
        labels[order],
        attributes=None if annotators is None else annotators.set_index("annotator"),
    )
