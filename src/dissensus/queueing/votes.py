"""Where further votes do the most for the labels.

An item's label is its most-voted class. A vote is worth what it can be expected to add to the share of the
whole pool of annotators who would agree with that label. That is little where the label is safe, and little
where the pool is known to be split, since either label then suits as many.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betainc, ndtr

from dissensus.corpus.corpus import Corpus
from dissensus.errors import InputError
from dissensus.queueing.belief import Belief, Votes
from dissensus.queueing.queue import Queue, ranked, spelt_votes
from dissensus.render.formats import counted

MOST_AT_ONCE = 10  # votes on one item in one queue
SETTLED = 0.01  # the chance that the pool prefers another class
# Divided: it is this unlikely that the leading class has twice the backing of the next.
_CLEAR_LEAD, _UNLIKELY = 2 / 3, 0.05
# How much it counts that a class is common. In full, a rare class's labels would be checked until they
# fall, and the common one's never: more labels are right, but up to half of the rare class is lost.
# A model finds some of the rare class's missed items, and so makes room for more.
_COMMONNESS, _COMMONNESS_WITH_MODEL = 0.1, 0.3
_PATIENCE = 0.5  # an item's later votes count for less: the next queue will know whether they are needed
_RIVALS = 3


@dataclass(frozen=True)
class Standing:
    """Each array has a row per item."""

    counts: np.ndarray
    tied: np.ndarray
    risk: np.ndarray  # that the pool prefers another class to the most-voted one
    divided: np.ndarray
    values: np.ndarray  # (items, MOST_AT_ONCE): of the first further vote, the second and so on

    @classmethod
    def of(cls, belief: Belief, worth: np.ndarray | None = None) -> Self:
        """`worth` is what a vote for each class counts for, where a task's threshold makes that unequal."""
        counts, trusted = belief.votes.tally(), belief.votes.tally(belief.weights)
        worth = np.ones(counts.shape[1]) if worth is None else worth
        strength = belief.prior.sum(axis=1, keepdims=True)
        commonness = np.where(belief.predicted, _COMMONNESS_WITH_MODEL, _COMMONNESS)[:, None]
        prior = belief.prior / (worth * (belief.prior / strength).mean(axis=0)) ** (1 - commonness)
        posterior = trusted + strength * prior / prior.sum(axis=1, keepdims=True)
        order = np.lexsort((-posterior * worth, -(counts * worth).round(9)))[:, :1]
        behind = np.where(np.arange(len(worth)) == order, -1, posterior * worth)
        order = np.hstack([order, np.argsort(-behind, kind="stable")[:, : min(_RIVALS, len(worth) - 1)]])

        def in_order(values: np.ndarray) -> np.ndarray:
            return np.take_along_axis(values, order, axis=1)

        worths, alphas, total = worth[order], in_order(posterior), posterior.sum(axis=1, keepdims=True)
        leads = (in_order(counts * worth)[:, :1] - in_order(counts * worth)[:, 1:]).round(9)
        even = worths[:, 1:] / (worths[:, :1] + worths[:, 1:])
        risk = 1 - betainc(alphas[:, 1:], alphas[:, :1], 1 - even).prod(axis=1)
        # By the votes alone, so that no prior can call an item divided.
        first, second = (in_order(trusted)[:, :2] + 1).T
        odds = _CLEAR_LEAD / (1 - _CLEAR_LEAD) * worths[:, 1] / worths[:, 0]
        other_odds = _CLEAR_LEAD / (1 - _CLEAR_LEAD) * worths[:, 0] / worths[:, 1]
        clear = np.maximum(
            betainc(second, first, 1 / (1 + odds)), betainc(first, second, 1 / (1 + other_odds))
        )
        divided = (clear < _UNLIKELY) & (risk >= SETTLED)
        values = _marginal(_gains(alphas / total, total, worths, leads)) * _PATIENCE ** np.arange(
            MOST_AT_ONCE
        )
        values[divided | (risk < SETTLED)] = 0
        return cls(counts, (leads == 0).any(axis=1), risk, divided, values.astype(np.float32))

    def within(self, room: np.ndarray) -> Self:
        """Where each item can take only so many more votes."""
        return replace(self, values=self.values * (np.arange(MOST_AT_ONCE) < room[:, None]))

    def buy(self, budget: int) -> tuple[np.ndarray, np.ndarray]:
        """The item of each wanted vote, the most useful first, and how many of its votes come before."""
        values = self.values.ravel()
        last = np.partition(values, -budget)[-budget] if budget < len(values) else 0
        wanted = np.flatnonzero((values >= last) & (values > 0))
        return np.divmod(wanted[np.argsort(-values[wanted], kind="stable")][:budget], MOST_AT_ONCE)


def _gains(shares: np.ndarray, total: np.ndarray, worths: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """(MOST_AT_ONCE + 1, items): the expected gain from no further vote, from one, and so on.

    A rival's edge in the pool, and the edge that it gets in the new votes, are taken as jointly normal.
    The gain is its edge in the pool, over the cases in which the new votes put it ahead.
    """
    backing = shares * worths
    edge = backing[:, 1:] - backing[:, :1]
    spread = ((backing * worths)[:, 1:] + (backing * worths)[:, :1] - edge**2).clip(1e-12)  # of one vote
    unknown = spread / (total + 1)
    gains = np.zeros((MOST_AT_ONCE + 1, len(shares)))
    for more in range(1, MOST_AT_ONCE + 1):
        deviation = np.sqrt(more**2 * unknown + more * (spread - unknown))
        z = (more * edge - leads) / deviation
        learnt = more * unknown / deviation * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        gains[more] = (edge * (ndtr(z) - (leads == 0) / 2) + learnt).clip(0).sum(axis=1)
    return gains


def _marginal(gains: np.ndarray) -> np.ndarray:
    """The slopes of the concave hull: votes that only help together share what they gain."""
    steps = np.arange(1, len(gains))[:, None]
    values = np.full((len(steps), gains.shape[1]), np.inf)
    for start in range(len(steps)):
        slopes = (gains[start + 1 :] - gains[start]) / steps[: len(steps) - start]
        values[start:] = np.minimum(values[start:], np.maximum.accumulate(slopes[::-1])[::-1])
    return values.T.clip(0)


def check_counted(corpus: Corpus) -> None:
    if not corpus.counted:
        raise InputError(
            f"{corpus.name} holds shares without vote counts, so it is not known which items lack votes. "
            "Name the column of the counts with --total."
        )


def rank_votes(
    corpus: Corpus,
    budget: int,
    probabilities: np.ndarray | None = None,
    worth: np.ndarray | None = None,
    max_votes: int | None = None,
) -> tuple[Queue, pd.DataFrame]:
    """A row per wanted vote, and the items on which people divide."""
    belief = Belief.fit(Votes.of(corpus))
    standing = Standing.of(belief, worth)
    if probabilities is not None:  # the items that have none are not touched by the model
        belief = Belief.fit(belief.votes, probabilities)
        for name, values in vars(Standing.of(belief, worth)).items():
            vars(standing)[name][belief.predicted] = values[belief.predicted]
    totals = standing.counts.sum(axis=1)
    if max_votes is not None:
        standing = standing.within(max_votes - totals)
    items, before = standing.buy(budget)
    unreliable = belief.votes.tally(belief.weights < 0.5).sum(axis=1) > 0
    backing, foreseen = (
        values * (1 if worth is None else worth) for values in (standing.counts, belief.prior)
    )
    favoured = backing[np.arange(len(totals)), foreseen.argmax(axis=1)]
    opposed = belief.predicted & (favoured < backing.max(axis=1) - 1e-9)

    def reason(item: int, before: int) -> str:
        label = "likeliest class" if standing.tied[item] else "label"
        causes = [
            "tied" if standing.tied[item] else "one vote" if totals[item] == 1 else "too few votes",
            *["an unreliable annotator voted"] * int(unreliable[item]),
            *["the model disagrees"] * int(opposed[item]),
            f"{standing.risk[item]:.0%} chance that the {label} would not hold",
            f"further vote {before + 1}",
        ]
        return "; ".join(causes)

    def described(rows: np.ndarray, reasons: list[str], **more: object) -> pd.DataFrame:
        chosen, votes = corpus.items.iloc[rows], spelt_votes(standing.counts[rows], corpus.classes)
        voters = {"voted_by": _voters(corpus, chosen["item_id"])} if corpus.has_annotators else {}
        return ranked(chosen, corpus.text_fields, reasons, votes=votes, **voters, **more)

    rows = described(
        items, list(map(reason, items, before)), value=standing.values[items, before].astype(float).round(6)
    )
    divided = np.flatnonzero(standing.divided)
    divided = divided[np.argsort(-totals[divided], kind="stable")]
    settled = int((standing.risk < SETTLED).sum())
    summary = [
        f"{counted(len(rows), 'vote')} wanted on {counted(len(np.unique(items)), 'item')}",
        f"Items that lack votes: {len(totals) - settled - len(divided):,}; settled: {settled:,}; "
        f"divided, and given no more: {len(divided):,}",
    ]
    if len(rows) < budget:
        summary.append(f"The other {budget - len(rows):,} can wait: queue again once these votes are in")
    return Queue(rows, summary), described(
        divided, ["people divide: no class leads two to one"] * len(divided)
    )


def _voters(corpus: Corpus, ids: pd.Series) -> list[str]:
    votes = corpus.votes[corpus.votes["item_id"].isin(ids.unique())].dropna(subset="annotator")
    names: dict[str, list[str]] = {}
    for item, name in zip(votes["item_id"].tolist(), votes["annotator"].tolist(), strict=True):
        names.setdefault(item, []).append(name)
    return [", ".join(sorted(names.get(item, ()))) for item in ids.tolist()]
