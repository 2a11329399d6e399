"""Which votes and labels are probably slips.

A vote is its annotator's view, or else a slip, which falls on any class alike. What an annotator does
in one direction, or on one subject, is part of their view. So a strict annotator's votes are expected, and
only one who strays in all directions has a high rate of slips.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax
from sklearn.feature_extraction.text import CountVectorizer

from dissensus.cores import one_blas_thread
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.tasks import Task
from dissensus.corpus.text import words
from dissensus.errors import InputError, listing, unknown
from dissensus.queueing.belief import Belief, Votes, fit_prior, has_probabilities, log_likelihood
from dissensus.queueing.queue import Queue, ranked, spelt_votes
from dissensus.render.formats import counted, joined
from dissensus.stats.truth import NO_LABEL, Tally

LEAST_DOUBT = 0.1
_USUAL_SLIPS = 0.03  # of votes
_MISFILED = 0.01  # of items: their votes belong to another text
_LISTED_ANNOTATORS, _LISTED_ITEMS = 20, 5


@dataclass(frozen=True)
class Doubts:
    """Each array has a row per vote."""

    doubt: np.ndarray  # the probability of a slip
    view: np.ndarray  # (votes, classes): what its annotator was expected to say


def doubt_votes(belief: Belief, word_sets: csr_array) -> Doubts:
    votes, rows = belief.votes, np.arange(len(belief.votes.item))
    view, slips = _Habits(belief).fitted()
    by_chance = slips / votes.shape[1]
    expected = (1 - slips)[:, None] * view + by_chance[:, None]
    own = np.minimum(view[rows, votes.label] + _own_subjects(votes, expected, word_sets), 1)
    view[rows, votes.label] = own
    return Doubts(by_chance / (by_chance + (1 - slips) * own), view)


class _Habits:
    """The most probable habits of every annotator, given all votes.

    An item's impression follows the other votes and the model. An annotator leans towards some classes,
    calls some impressions by another name, and slips at a rate of their own. Votes cannot tell the usual
    rate of slips from the usual disagreement, so only the differences between annotators are fitted.
    """

    def __init__(self, belief: Belief) -> None:
        self.votes, size = belief.votes, belief.votes.shape[1]
        signs = np.log(np.stack([belief.without_each(), belief.prior[self.votes.item]]).clip(1e-4))
        signs -= signs.mean(axis=2, keepdims=True)
        self.signs = signs - np.average(signs, 1, self.votes.count)[:, None]
        loads = self.votes.by_annotator(np.ones((len(self.votes.item), 1)))
        self.shares, people = loads[:, 0] / loads.sum(), len(loads)
        # Each block's shape, the mean and spread of its prior in log odds, and how well the votes fix it.
        blocks: list[tuple[Any, ...]] = [
            ((2,), np.array([1, 0]), 1.0, loads.sum() / 5),  # how much each sign counts
            ((size,), 0, 3.0, loads.sum() / 5),  # the mix of classes
            ((people, size), 0, 1.0, loads / 10),  # leans
            ((people, size, size), (np.eye(size) - 1) * 6, 1.5, loads[:, :, None] / 200),  # other names
            ((people,), 0, 1.2, loads[:, 0] / 100),  # slips
        ]
        self.shapes = [block[0] for block in blocks]
        self.usual, self.spread, evidence = (
            np.concatenate([np.broadcast_to(block[part], block[0]).ravel() for block in blocks])
            for part in (1, 2, 3)
        )
        self.unit = (evidence + self.spread**-2) ** -0.5  # in other units the search takes far longer

    def fitted(self) -> tuple[np.ndarray, np.ndarray]:
        """For each vote, the chance of each class as its annotator's view, and their rate of slips."""
        with one_blas_thread():
            found = minimize(self.loss, 0 * self.usual, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
        impression, naming, slips = self._at(found.x)
        view = np.zeros(impression.shape)
        for index, chance in enumerate(impression.T):
            view += chance[:, None] * naming[self.votes.annotator, index]
        return view, slips

    def loss(self, steps: np.ndarray) -> tuple[float, np.ndarray]:
        votes, (impression, naming, slips) = self.votes, self._at(steps)
        routes = impression * naming[votes.annotator, :, votes.label] * (1 - slips)[:, None]
        likelihood = routes.sum(axis=1) + slips / votes.shape[1]
        routes /= likelihood[:, None]
        meant = routes.sum(axis=1)
        pulls = routes - impression * meant[:, None]
        leans, named = votes.by_annotator(pulls), votes.by_annotator(routes, by_class=True).swapaxes(1, 2)
        slipped = votes.by_annotator((1 - meant - slips)[:, None])[:, 0]
        slopes = [
            np.tensordot(self.signs, pulls * votes.count[:, None]),
            leans.sum(axis=0),
            leans,
            named - naming * named.sum(axis=2, keepdims=True),
            slipped - self.shares * slipped.sum(),
        ]
        offsets, slope = steps * self.unit / self.spread, np.concatenate(slopes, axis=None)
        return offsets @ offsets / 2 - votes.count @ np.log(likelihood), (
            offsets / self.spread - slope
        ) * self.unit

    def _at(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        parts = np.split(self.usual + steps * self.unit, np.cumsum(list(map(math.prod, self.shapes)))[:-1])
        trust, mix, leans, naming, slips = map(np.reshape, parts, self.shapes)
        impression = softmax(np.tensordot(trust, self.signs, 1) + mix + leans[self.votes.annotator], axis=1)
        rates = expit((logit(_USUAL_SLIPS) + slips - self.shares @ slips).clip(-15, 15))
        return impression, softmax(naming, axis=2), rates[self.votes.annotator]


def _own_subjects(votes: Votes, expected: np.ndarray, word_sets: csr_array) -> np.ndarray:
    """How much likelier each vote is for its annotator's other votes on texts that share a word with it.

    Whoever objects to one word or subject each time holds a view, however few others share it.
    """
    named = np.flatnonzero(votes.annotator >= 0)
    places, terms = word_sets[votes.item[named]].nonzero()
    rows, size = named[places], votes.shape[1]
    pairs = pd.factorize(votes.annotator[rows].astype(np.int64) * word_sets.shape[1] + terms)[0]
    surplus, labels = votes.chosen - expected, votes.label[rows]
    others, excess = np.bincount(pairs)[pairs] - 1, -surplus[rows, labels]
    for label in range(size):
        excess += np.bincount(pairs, surplus[rows, label])[pairs] * (labels == label)
    lift = np.zeros(len(votes.item))
    # Less what luck gives the best of a text's words.
    np.maximum.at(lift, rows, (excess - 1 - 0.75 * np.sqrt(others)) / (others + 1))
    return lift


def doubt_labels(belief: Belief) -> np.ndarray:
    """For each item, the probability that its votes have nothing to do with its text."""
    counts = belief.votes.tally(belief.weights)
    evidence = log_likelihood(counts, fit_prior(counts)) - log_likelihood(counts, belief.prior)
    return expit(logit(_MISFILED) + evidence)


def find_doubts(
    corpus: Corpus, probabilities: np.ndarray | None = None, task: Task | None = None
) -> pd.DataFrame:
    """`item` (a position), `kind`, `annotator`, `vote`, `expected` and `doubt`, the most doubtful first.

    An item without `probabilities` is judged by a fit that has seen none. `task` says what its label is.
    """

    def label_of(counts: np.ndarray) -> np.ndarray:
        return (task or Task()).labels(Tally(counts), corpus.classes)

    votes, classes = Votes.of(corpus), np.array(corpus.classes)
    counter = CountVectorizer(analyzer=lambda text: words(text) or [""], binary=True, dtype=bool)
    word_sets = csr_array(counter.fit_transform(corpus.items["text"].tolist()))
    belief = Belief.fit(votes)
    found = doubt_votes(belief, word_sets)
    predicted = has_probabilities(probabilities, votes.shape[0])
    if predicted.any():
        belief, known = Belief.fit(votes, probabilities), predicted[votes.item]
        better = doubt_votes(belief, word_sets)
        found.doubt[known], found.view[known] = better.doubt[known], better.view[known]
    counts, expected = Tally(votes.tally()), found.view.argmax(axis=1)
    labels = label_of(counts.counts)
    if not corpus.counted:  # a share is no one's vote, so its label stands against the expected one
        mended = label_of(found.view)
        expected = np.where(mended == NO_LABEL, votes.label, mended)
    else:
        mended = label_of(counts.counts[votes.item] - votes.chosen + np.eye(len(classes))[expected])
    by_vote = pd.DataFrame(
        {
            "item": votes.item,
            "kind": np.where(mended == labels[votes.item], "vote", "label"),
            "annotator": corpus.votes["annotator"].fillna("").to_numpy(),
            "vote": classes[votes.label],
            "expected": classes[expected],
            "doubt": found.doubt,
        }
    )
    if not corpus.counted:
        by_vote = by_vote[labels[votes.item] == votes.label]
    read = label_of(belief.prior)
    whole = np.flatnonzero(predicted & (labels != NO_LABEL) & (read != NO_LABEL) & (counts.totals >= 2))
    by_item = pd.DataFrame(
        {
            "item": whole,
            "kind": "label",
            "annotator": "",
            "vote": classes[labels[whole]],
            "expected": classes[read[whole]],
            "doubt": doubt_labels(belief)[whole],
        }
    )
    both = pd.concat([by_vote, by_item]).round({"doubt": 6})
    # With neither another vote nor a model, a vote would be doubted for its class being rare.
    compared = (predicted | (counts.totals >= 2))[both["item"]]
    both = both[compared & (both["vote"] != both["expected"])]
    both = both.sort_values(["doubt", "item", "annotator", "vote"], ascending=[False, True, True, True])
    return both.drop_duplicates(["item", "annotator", "vote"], ignore_index=True)


def rank_doubts(
    corpus: Corpus,
    budget: int,
    probabilities: np.ndarray | None,
    annotators: Sequence[str] = (),
    task: Task | None = None,
) -> Queue:
    """With `annotators`, their votes alone."""
    found = find_doubts(corpus, probabilities, task)
    found = found[(found["doubt"] >= LEAST_DOUBT) & (found["annotator"].isin(annotators) | (not annotators))]
    doubtful, found = len(found), found.head(budget)
    items = corpus.items.iloc[found["item"]]
    counts = Votes.of(corpus).tally()[found["item"]]
    read = has_probabilities(probabilities, len(corpus.items))[found["item"]]
    reasons = list(map(_reason, found.to_dict("records"), counts.sum(axis=1) > 1, read))
    columns = {name: found[name].to_numpy() for name in ("kind", "annotator", "vote", "expected", "doubt")}
    rows = ranked(
        items, corpus.text_fields, reasons, **columns, votes=spelt_votes(counts.round(3), corpus.classes)
    )
    labels = int((rows["kind"] == "label").sum())
    summary = [f"{len(rows):,} of {counted(doubtful, 'doubt')}; {labels:,} of them decide a label"]
    return Queue(rows, [*summary, *_by_annotator(rows, corpus)])


def check_annotators(corpus: Corpus, annotators: Sequence[str]) -> None:
    known = corpus.votes["annotator"].dropna().unique().tolist()
    if strangers := [name for name in annotators if name not in known]:
        raise InputError(f"--annotators: {unknown('annotator', strangers[0], sorted(known))}")


def _reason(row: dict, with_others: bool, with_model: bool) -> str:
    sources = ["the other votes"] * bool(with_others) + ["the text"] * bool(with_model)
    sources += ["the annotator's habits"] * bool(row["annotator"])
    change = "; the label depends on it" * (row["kind"] == "label")
    return f"'{row['vote']}' where '{row['expected']}' was expected from {joined(sources)}{change}"


def _by_annotator(rows: pd.DataFrame, corpus: Corpus) -> list[str]:
    loads, named = corpus.votes["annotator"].value_counts(), rows[rows["annotator"] != ""]
    lists = sorted(named.groupby("annotator")["item_id"], key=lambda entry: -len(entry[1]))
    lines = [
        f"To go over with {name} ({len(ids):,} of {counted(loads[name], 'vote')}): "
        f"{listing(ids, _LISTED_ITEMS)}"
        for name, ids in lists[:_LISTED_ANNOTATORS]
    ]
    rest = len(lists) - len(lines)
    return lines + [f"The file has the items of {counted(rest, 'more annotator')}"] * bool(rest)
