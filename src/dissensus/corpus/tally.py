"""Count votes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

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
