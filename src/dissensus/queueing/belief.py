"""What the whole pool of annotators would say about each item: a Dirichlet distribution over its shares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import digamma, gammaln, softmax

from dissensus.cores import one_blas_thread
from dissensus.corpus.corpus import Corpus

_USUAL_STRENGTH = 2.0  # of the prior, in votes. It stands while no item has two
_STRENGTHS = (0.1, 30.0)
_FITTED_ITEMS = 20_000
_FEWEST_PREDICTED = 30
_SMALLEST = 1e-4  # of a probability
_TRUST = 3.0  # an annotator is taken for reliable, with the evidence of about ten telling votes


@dataclass(frozen=True)
class Votes:
    """A row per vote, or per class of an item where a file holds counts. -1 is an unknown annotator."""

    item: np.ndarray
    annotator: np.ndarray
    label: np.ndarray
    count: np.ndarray
    shape: tuple[int, int]  # items, classes

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        votes = corpus.votes
        return cls(
            pd.Index(corpus.items["item_id"]).get_indexer(votes["item_id"]),
            pd.factorize(votes["annotator"], sort=True)[0],
            pd.Index(corpus.classes).get_indexer(votes["label"]),
            votes["weight"].to_numpy(float),
            (len(corpus.items), len(corpus.classes)),
        )

    def tally(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        items, classes = self.shape
        cells = np.bincount(self.item * classes + self.label, self.count * weights, items * classes)
        return cells.reshape(self.shape)

    def by_annotator(self, values: np.ndarray, by_class: bool = False) -> np.ndarray:
        """Sums of (votes, columns) `values`, also by the class voted for. Unknown annotators come last."""
        people, classes = self.annotator.max() + 2, self.shape[1] if by_class else 1
        cells = self.annotator % people * classes + self.label * by_class
        sums = np.column_stack([np.bincount(cells, v * self.count, people * classes) for v in values.T])
        return sums.reshape(people, classes, -1) if by_class else sums

    @property
    def chosen(self) -> np.ndarray:
        return np.eye(self.shape[1])[self.label]


@dataclass(frozen=True)
class Belief:
    votes: Votes
    prior: np.ndarray  # (items, classes), in votes
    weights: np.ndarray  # of each vote: its annotator's reliability, from 0 to 1
    predicted: np.ndarray  # whether a model has a say in each item's prior

    @classmethod
    def fit(cls, votes: Votes, probabilities: np.ndarray | None = None) -> Self:
        """`probabilities` are a model's, out of sample, and NaN for the items that it says nothing about."""
        predicted = has_probabilities(probabilities, votes.shape[0])
        belief = cls(votes, fit_prior(votes.tally(), probabilities), np.ones(len(votes.item)), predicted)
        for _ in range(2 if votes.annotator.max() > 0 else 0):
            weights = belief._reliability()
            belief = cls(votes, fit_prior(votes.tally(weights), probabilities), weights, predicted)
        return belief

    @property
    def posterior(self) -> np.ndarray:
        return self.prior + self.votes.tally(self.weights)

    def without_each(self) -> np.ndarray:
        """For each vote, the shares that are expected from all else that is known of its item."""
        own = self.weights * np.minimum(self.votes.count, 1)
        others = (self.posterior[self.votes.item] - own[:, None] * self.votes.chosen).clip(1e-9)
        return others / others.sum(axis=1, keepdims=True)

    def _reliability(self) -> np.ndarray:
        """How far an annotator's votes rise and fall with the others', against how far everyone's do.

        It is 0 for one who guesses or always gives one answer. Being strict or lenient costs little.
        """
        votes, expected = self.votes, self.without_each()
        cast = votes.by_annotator(np.ones((len(expected), 1))).clip(1)
        swing = expected - (votes.by_annotator(expected) / cast)[votes.annotator]
        terms = np.column_stack([(swing * votes.chosen).sum(axis=1), np.square(swing).sum(axis=1)])
        followed, spread = votes.by_annotator(terms).T
        if followed.sum() <= 1e-9:
            return self.weights
        slopes = (followed * spread.sum() / followed.sum() + _TRUST) / (spread + _TRUST)
        return np.where(votes.annotator < 0, 1.0, slopes.clip(0, 1)[votes.annotator])


def has_probabilities(probabilities: np.ndarray | None, size: int) -> np.ndarray:
    """For each item. Too few to be checked against the votes count as none."""
    known = np.zeros(size, bool) if probabilities is None else ~np.isnan(probabilities).any(axis=1)
    return known & (known.sum() >= _FEWEST_PREDICTED)


def fit_prior(counts: np.ndarray, probabilities: np.ndarray | None = None) -> np.ndarray:
    """The votes decide how much the prior counts, and how far a model is believed."""
    prior = _fitted(counts, np.zeros(counts.shape))
    if probabilities is not None and (known := has_probabilities(probabilities, len(counts))).any():
        logs = np.log(probabilities[known].clip(_SMALLEST))
        prior[known] = _fitted(counts[known], logs - logs.mean(axis=0))
    return prior


def log_likelihood(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Of each item's votes under the Dirichlet-multinomial distribution, in the order that they came."""
    strength = prior.sum(axis=1)
    by_class = (gammaln(prior + counts) - gammaln(prior)).sum(axis=1)
    return by_class + gammaln(strength) - gammaln(strength + counts.sum(axis=1))


def _fitted(all_counts: np.ndarray, all_logs: np.ndarray) -> np.ndarray:
    """By maximum likelihood, which is not misled where earlier votes decided who got later ones."""
    rows = np.random.default_rng(0).permutation(len(all_counts))[:_FITTED_ITEMS]
    counts, logs = all_counts[rows], all_logs[rows]
    usual = np.r_[np.log(_USUAL_STRENGTH), 0, np.zeros(counts.shape[1])]
    pull = np.r_[1, 0.1, np.full(counts.shape[1], 0.1)]

    def prior_of(values: np.ndarray, logs: np.ndarray) -> np.ndarray:
        return np.exp(values[0]) * softmax(values[1] * logs + values[2:], axis=1).clip(1e-9)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        prior, strength = prior_of(values, logs), np.exp(values[0])
        slope = prior * (digamma(prior + counts) - digamma(prior))
        total = slope.sum(axis=1, keepdims=True)
        of_strength = (
            total.sum() + strength * (digamma(strength) - digamma(strength + counts.sum(axis=1))).sum()
        )
        of_logits = slope - total * prior / strength
        gradient = np.r_[of_strength, (of_logits * logs).sum(), of_logits.sum(axis=0)]
        penalty = pull @ np.square(values - usual) / 2
        return penalty - log_likelihood(counts, prior).sum(), pull * (values - usual) - gradient

    bounds = [np.log(_STRENGTHS), (0, 10), *[(-20, 20)] * counts.shape[1]]
    with one_blas_thread():
        return prior_of(minimize(loss, usual, jac=True, bounds=bounds).x, all_logs)
