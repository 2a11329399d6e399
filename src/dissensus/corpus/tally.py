"""Count votes, and say what the counts mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

NO_LABEL = -1


@dataclass(frozen=True)
class Tally:
    """Votes per item (rows) and class (columns)."""

    counts: np.ndarray

    @property
    def totals(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.totals[:, None]

    @property
    def tied(self) -> np.ndarray:
        """No single class has the most votes."""
        return (self.counts == self.counts.max(axis=1, keepdims=True)).sum(axis=1) > 1

    @property
    def majority(self) -> np.ndarray:
        """One class has more than half of the votes."""
        return 2 * self.counts.max(axis=1) > self.totals

    @property
    def disagreed(self) -> np.ndarray:
        """More than one class has a vote."""
        return (self.counts > 0).sum(axis=1) > 1

    @property
    def unanimous(self) -> np.ndarray:
        """Two votes or more, all for one class. An item with one vote is neither this nor disagreed."""
        return (self.totals >= 2) & ~self.disagreed

    @property
    def plurality(self) -> np.ndarray:
        """The index of the most-voted class, or NO_LABEL for a tie."""
        return np.where(self.tied, NO_LABEL, self.counts.argmax(axis=1))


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
