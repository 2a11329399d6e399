"""Training label rules that weigh annotators by their estimated reliability.

crowd-kit has both, but its MACE mixes up annotators that do not appear in sorted order, and its Dawid-Skene
can stop after two rounds. These treat all annotators and classes alike, so that no order matters.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import digamma, softmax

_COMPETENCE_PRIOR, _GUESS_PRIOR = 0.5, 10.0  # the defaults of MACE's authors
_MOST_ROUNDS, _TOLERANCE, _TINY = 100, 1e-7, 1e-10


def posterior(rule: str, votes: pd.DataFrame, item_ids: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """Each item's probability of each class under Dawid-Skene or MACE, fitted on `votes` alone."""
    annotator, names = pd.factorize(votes["annotator"], sort=True, use_na_sentinel=False)
    item, label = (
        pd.Index(item_ids).get_indexer(votes["item_id"]),
        pd.Index(classes).get_indexer(votes["label"]),
    )
    ballots = csr_array(
        (np.ones(len(votes)), (item, annotator * len(classes) + label)),
        (len(item_ids), len(names) * len(classes)),
    )
    rounds = (_mace if rule == "mace" else _dawid_skene)(ballots, len(classes))
    for earlier, belief in islice(pairwise(rounds), _MOST_ROUNDS):
        if abs(belief - earlier).max() < _TOLERANCE:
            break
    return belief


def _dawid_skene(ballots: csr_array, size: int) -> Iterator[np.ndarray]:
    """Each round of EM, from the vote shares. `ballots` has a column per annotator and class."""
    belief = ballots @ np.tile(np.eye(size), (ballots.shape[1] // size, 1))
    belief /= belief.sum(axis=1, keepdims=True)
    while True:
        yield belief
        counts = (ballots.T @ belief).reshape(-1, size, size)  # annotator, vote, true class
        counts = np.where(counts.any(axis=2, keepdims=True), counts.clip(_TINY), 0)
        confusion = (counts / counts.sum(axis=1, keepdims=True)).reshape(-1, size).clip(_TINY**2)
        belief = softmax(ballots @ np.log(confusion) + np.log(belief.mean(axis=0).clip(_TINY)), axis=1)


def _mace(ballots: csr_array, size: int) -> Iterator[np.ndarray]:
    """Hovy et al. (2013) by variational Bayes: a vote is the true label, or else its annotator's guess."""
    cast = ballots.sum(axis=0).reshape(-1, size)
    own_class, odds = np.tile(np.eye(size), (len(cast), 1)), np.full(cast.shape, float(size))
    while True:
        yield (belief := softmax(ballots @ (np.log1p(odds).reshape(-1, 1) * own_class), axis=1))
        knew = ((ballots.T @ belief) * own_class).sum(axis=1).reshape(cast.shape) * odds / (1 + odds)
        guessed = cast - knew
        habits = _expected(np.column_stack([knew.sum(axis=1), guessed.sum(axis=1)]) + _COMPETENCE_PRIOR)
        odds = habits[:, :1] / (habits[:, 1:] * _expected(guessed + _GUESS_PRIOR))


def _expected(counts: np.ndarray) -> np.ndarray:
    """The geometric mean of each row's Dirichlet distribution."""
    return np.exp(digamma(counts) - digamma(counts.sum(axis=1, keepdims=True)))
