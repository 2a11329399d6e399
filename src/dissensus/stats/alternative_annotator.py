"""The alternative annotator test (Calderon et al. 2025)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.stats import false_discovery_control, t

from dissensus.stats.significance import ALPHA
from dissensus.stats.statistic import Statistic, mean_of_defined, ratio

FEWEST_ITEMS = 30  # that a human shares with the candidate
PASSING_RATE = 0.5


@dataclass(frozen=True)
class AlternativeTest:
    """The arrays have an entry for each human who is tested."""

    humans: np.ndarray
    items: np.ndarray
    human_wins: np.ndarray  # as shares of their items
    candidate_wins: np.ndarray
    p_values: np.ndarray
    replaced: np.ndarray  # after the correction
    advantage: Statistic  # of the items' weights

    @property
    def winning_rate(self) -> float:
        return float(self.replaced.mean())

    @property
    def passed(self) -> bool:
        return self.winning_rate >= PASSING_RATE


def alternative_test(
    counts: np.ndarray, votes: np.ndarray, answers: np.ndarray, distances: np.ndarray, epsilon: float
) -> AlternativeTest | None:
    """None where no human shares enough items.

    `counts` (items, classes) are all human votes, two or more an item. `votes` (3, votes) has the item, the
    human and the class of those that are signed. `distances` goes from each answer to each class, and its
    first rows are the classes: 0 or 1, or on a scale the squared difference. Summed over the other votes, it
    ranks two answers as the share that match does, or the root mean squared difference.
    """
    humans, who, loads = np.unique(votes[1], return_inverse=True, return_counts=True)
    if not (tested := loads >= FEWEST_ITEMS).any():
        return None
    (item, _, label), who = votes[:, tested[who]], (tested.cumsum() - 1)[who[tested[who]]]
    size, to_all = loads[tested], counts @ distances.T
    human = to_all[item, label]
    candidate = to_all[item, answers[item]] - distances[answers[item], label]
    tied = np.isclose(human, candidate, rtol=0, atol=1e-9)
    human_wins, candidate_wins = (human < candidate) | tied, (candidate < human) | tied

    def means(values: np.ndarray) -> np.ndarray:
        return np.bincount(who, values) / size

    lead = human_wins.astype(float) - candidate_wins
    error = np.sqrt(means(np.square(lead - means(lead)[who])) / (size - 1))
    gap = means(lead) - epsilon
    p_values = np.where(error > 0, t.cdf(gap / np.where(error > 0, error, 1), size - 1), gap >= 0)
    replaced = false_discovery_control(p_values, method="by") <= ALPHA
    terms = [
        sparse.csr_array((values.astype(float), (who, item)), (len(size), len(counts)))
        for values in (candidate_wins, np.ones(len(who)))
    ]
    advantage = Statistic(
        sparse.vstack(terms, format="csr"), lambda sums: mean_of_defined(ratio(*np.split(sums, 2)))
    )
    return AlternativeTest(
        humans[tested], size, means(human_wins), means(candidate_wins), p_values, replaced, advantage
    )
