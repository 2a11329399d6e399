"""Which votes and labels are probably slips.

A vote is its annotator's view, or else a slip, which falls on any class alike. The view follows the other
votes and the model, shifted by the annotator's own lean towards each class. So a strict annotator's votes
are expected, and only one who strays in all directions has a high rate of slips.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax
from sklearn.feature_extraction.text import CountVectorizer

from dissensus.cores import one_blas_thread
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.text import words
from dissensus.errors import InputError, listing, unknown
from dissensus.queueing.belief import Belief, Votes, fit_prior, log_likelihood
from dissensus.queueing.queue import Queue, ranked, spelt_votes
from dissensus.render.formats import counted, joined
from dissensus.stats.truth import NO_LABEL, Tally

LEAST_DOUBT = 0.1
_USUAL_SLIPS, _SLIPS_SPREAD, _LEAN_SPREAD = 0.03, 1.2, 2.0  # priors; the spreads are in log odds
_MISFILED = 0.01  # of items: their votes belong to another text
_LISTED_ANNOTATORS, _LISTED_ITEMS = 20, 5


@dataclass(frozen=True)
class Doubts:
    """Each array has a row per vote."""

    doubt: np.ndarray  # the probability of a slip
    view: np.ndarray  # (votes, classes): what its annotator was expected to say


def doubt_votes(belief: Belief, word_sets: csr_array) -> Doubts:
    votes, rows = belief.votes, np.arange(len(belief.votes.item))
    view, slips = _habits(belief)
    by_chance = slips / votes.shape[1]
    expected = (1 - slips)[:, None] * view + by_chance[:, None]
    own = np.minimum(view[rows, votes.label] + _own_subjects(votes, expected, word_sets), 1)
    view[rows, votes.label] = own
    return Doubts(by_chance / (by_chance + (1 - slips) * own), view)


def _habits(belief: Belief) -> tuple[np.ndarray, np.ndarray]:
    """For each vote, its annotator's view and rate of slips: the most probable, given all votes."""
    votes, size = belief.votes, belief.votes.shape[1]
    signs = np.log(np.stack([belief.without_each(), belief.prior[votes.item]]).clip(1e-4))
    signs -= signs.mean(axis=2, keepdims=True)
    chosen, share = votes.chosen, votes.count / votes.count.sum()
    signs -= (share @ signs)[:, None]
    loads = votes.by_annotator(np.ones((len(chosen), 1)))
    usual = np.r_[1, 0, np.zeros(size), np.tile([*[0] * size, logit(_USUAL_SLIPS)], len(loads))]
    spread = np.r_[np.full(2 + size, 3.0), np.tile([*[_LEAN_SPREAD] * size, _SLIPS_SPREAD], len(loads))]
    # Each value moves in units of how well the votes can fix it, or the search takes thousands of steps.
    evidence = np.r_[np.full(2 + size, loads.sum() / 5), (loads * [*[0.1] * size, 0.01]).ravel()]
    unit = (evidence + spread**-2) ** -0.5

    def habits(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = usual + steps * unit
        own = values[2 + size :].reshape(len(loads), -1)[votes.annotator]
        logits = np.tensordot(values[:2], signs, 1) + values[2 : 2 + size] + own[:, :-1]
        return softmax(logits, axis=1), expit(own[:, -1].clip(-15, 15))

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        view, slips = habits(steps)
        meant = (1 - slips) * (view * chosen).sum(axis=1)
        likelihood = meant + slips / size
        pulls = np.column_stack(
            [(chosen - view) * (meant / likelihood)[:, None], 1 - meant / likelihood - slips]
        )
        weighed = pulls[:, :-1] * votes.count[:, None]
        slope = np.r_[np.tensordot(signs, weighed), weighed.sum(axis=0), votes.by_annotator(pulls).ravel()]
        offsets = steps * unit / spread
        return offsets @ offsets / 2 - votes.count @ np.log(likelihood), (offsets / spread - slope) * unit

    with one_blas_thread():
        return habits(minimize(loss, 0 * usual, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x)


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


def find_doubts(corpus: Corpus, probabilities: np.ndarray | None = None) -> pd.DataFrame:
    """`item` (a position), `kind`, `annotator`, `vote`, `expected` and `doubt`, the most doubtful first.

    An item without `probabilities` is judged by a fit that has seen none.
    """
    votes, classes = Votes.of(corpus), np.array(corpus.classes)
    counter = CountVectorizer(analyzer=lambda text: words(text) or [""], binary=True, dtype=bool)
    word_sets = csr_array(counter.fit_transform(corpus.items["text"].tolist()))
    belief = Belief.fit(votes)
    found = doubt_votes(belief, word_sets)
    predicted = np.zeros(votes.shape[0], bool) if probabilities is None else ~np.isnan(probabilities[:, 0])
    if predicted.any():
        belief, known = Belief.fit(votes, probabilities), predicted[votes.item]
        better = doubt_votes(belief, word_sets)
        found.doubt[known], found.view[known] = better.doubt[known], better.view[known]
    counts, expected = Tally(votes.tally()), found.view.argmax(axis=1)
    mended = Tally(counts.counts[votes.item] - votes.chosen + np.eye(len(classes))[expected])
    by_vote = pd.DataFrame(
        {
            "item": votes.item,
            "kind": np.where(mended.plurality == counts.plurality[votes.item], "vote", "label"),
            "annotator": corpus.votes["annotator"].fillna("").to_numpy(),
            "vote": classes[votes.label],
            "expected": classes[expected],
            "doubt": found.doubt,
        }
    )
    if not corpus.counted:  # a share is no one's vote
        by_vote = by_vote[(counts.plurality[votes.item] == votes.label)].assign(kind="label")
    whole = np.flatnonzero(predicted & (counts.plurality != NO_LABEL) & (counts.totals >= 2))
    by_item = pd.DataFrame(
        {
            "item": whole,
            "kind": "label",
            "annotator": "",
            "vote": classes[counts.plurality[whole]],
            "expected": classes[belief.prior[whole].argmax(axis=1)],
            "doubt": doubt_labels(belief)[whole],
        }
    )
    both = pd.concat([by_vote, by_item]).round({"doubt": 6})
    both = both[both["vote"] != both["expected"]]
    both = both.sort_values(["doubt", "item", "annotator", "vote"], ascending=[False, True, True, True])
    return both.drop_duplicates(["item", "annotator", "vote"], ignore_index=True)


def rank_doubts(
    corpus: Corpus, budget: int, probabilities: np.ndarray | None, annotators: Sequence[str] = ()
) -> Queue:
    """With `annotators`, their votes alone."""
    found = find_doubts(corpus, probabilities)
    found = found[(found["doubt"] >= LEAST_DOUBT) & (found["annotator"].isin(annotators) | (not annotators))]
    doubtful, found = len(found), found.head(budget)
    items = corpus.items.iloc[found["item"]]
    counts = Votes.of(corpus).tally()[found["item"]]
    read = np.zeros(len(found), bool) if probabilities is None else ~np.isnan(probabilities[found["item"], 0])
    reasons = list(map(_reason, found.to_dict("records"), counts.sum(axis=1) > 1, read))
    columns = {name: found[name].to_numpy() for name in ("kind", "annotator", "vote", "expected", "doubt")}
    rows = ranked(items, reasons, **columns, votes=spelt_votes(counts.round(3), corpus.classes))
    labels = int((rows["kind"] == "label").sum())
    summary = [f"{len(rows):,} of {counted(doubtful, 'probable slip')}; {labels:,} of them decide a label"]
    return Queue(rows, [*summary, *_by_annotator(rows, corpus)])


def check_annotators(corpus: Corpus, annotators: Sequence[str]) -> None:
    known = corpus.votes["annotator"].dropna().unique().tolist()
    if strangers := [name for name in annotators if name not in known]:
        raise InputError(f"--annotators: {unknown('annotator', strangers[0], sorted(known))}")


def _reason(row: dict, with_others: bool, with_model: bool) -> str:
    sources = ["the other votes"] * bool(with_others) + ["the text"] * bool(with_model)
    sources += ["the annotator's habits"] * bool(row["annotator"])
    change = "; the label depends on it" * (row["kind"] == "label")
    grounds = joined(sources) or "the mix of classes"
    return f"'{row['vote']}' where '{row['expected']}' was expected from {grounds}{change}"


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
