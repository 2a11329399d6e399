"""One candidate beside the humans and the baseline, on the items that it shares with two humans or more."""

from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pandas as pd

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.spelling import excerpt, label_key, plain_number
from dissensus.corpus.tally import tally
from dissensus.errors import InputError, listing
from dissensus.judging.candidates import Candidate
from dissensus.stats.alternative_annotator import FEWEST_ITEMS, AlternativeTest, alternative_test
from dissensus.stats.bootstrap import Bootstrap, Estimate, estimate, wilson
from dissensus.stats.statistic import Statistic, mean, ratio, stack_terms
from dissensus.stats.truth import Tally

SIDES = ("candidate", "humans", "baseline")


@dataclass(frozen=True)
class Verdict:
    test: AlternativeTest
    winning_rate: Estimate
    advantage: Estimate


@dataclass(frozen=True)
class Figures:
    items: int
    learnt: int
    invalid: int  # labels that are no class; they count as wrong
    untested: str = ""  # why there is no verdict
    verdict: Verdict | None = None
    annotators: tuple[str, ...] = ()  # those who were tested
    baseline: str = ""  # its one answer
    baseline_verdict: Verdict | None = None
    # By measure, and by class or kind of item: the items, each of SIDES, and candidate minus humans.
    measures: dict[tuple[str, str], tuple[int, list[Estimate]]] | None = None
    class_of: dict[str, str] = field(default_factory=dict)  # as in Candidate


def measure(corpus: Corpus, candidate: Candidate, epsilon: float) -> Figures:
    """`corpus` has the humans' votes alone."""
    corpus = _in_classes(corpus, candidate.class_of)
    counts = tally(corpus.votes, corpus.items["item_id"], corpus.classes).counts
    shared = (candidate.labels != "").to_numpy() & (counts.sum(axis=1) >= 2)
    items = corpus.items[shared].sort_values("item_id" if corpus.own_ids else "text", kind="stable")
    if len(items) < FEWEST_ITEMS:
        learnt = f", beside {candidate.learnt:,} that it has learnt" if candidate.learnt else ""
        why = (
            f"only {len(items):,} items have its label and two human votes or more{learnt}. The test needs "
            f"{FEWEST_ITEMS} such items from one annotator: have more of the same items labelled"
        )
        return Figures(len(items), candidate.learnt, 0, why)
    counts, size = counts[items.index], len(corpus.classes)
    answers, distances, invalid = _coded(candidate.labels[items.index], corpus)
    signed = corpus.votes[corpus.votes["item_id"].isin(items["item_id"])].dropna(subset="annotator")
    who, names = pd.factorize(signed["annotator"], sort=True)
    item, label = (
        pd.Index(items["item_id"]).get_indexer(signed["item_id"]),
        pd.Index(corpus.classes).get_indexer(signed["label"]),
    )
    votes, tallied = np.stack([item, who, label]), Tally(counts)
    constant = np.full(len(items), (distances[:size] @ tallied.shares.sum(axis=0)).argmin())
    bootstrap = Bootstrap(
        np.zeros(len(items), int), items["group"].to_numpy(object) if "group" in items else None
    )

    def verdict(given: np.ndarray) -> Verdict | None:
        if (test := alternative_test(counts, votes, given, distances, epsilon)) is None:
            return None
        rate = Estimate(test.winning_rate, *map(float, wilson(test.winning_rate, len(test.humans))))
        return Verdict(test, rate, estimate(bootstrap.draws(test.advantage)))

    sides = [
        _Side.of(answers, tallied, distances),
        _Side.of(None, tallied, distances),
        _Side.of(constant, tallied, distances),
    ]
    draws = bootstrap.draws_of(
        {
            (key, index): statistic
            for index, side in enumerate(sides)
            for key, statistic in side.statistics(corpus).items()
        }
    )
    sizes = {"all": len(items), "agreed": tallied.unanimous.sum(), "contested": tallied.disagreed.sum()}
    measures = {}
    for key in dict.fromkeys(key for key, _ in draws):
        own = [draws[key, index] for index in range(len(sides))]
        among = (counts[:, corpus.classes.index(key[1])] > 0).sum() if key[0] == "f1" else sizes[key[1]]
        if key[0] == "agreement" and key[1] != "all":  # their own votes put the items there
            own[1] = np.full(1, np.nan)
        measures[key] = int(among), [estimate(values) for values in (*own, own[0] - own[1])]
    found = verdict(answers)
    why = (
        f"no annotator shares {FEWEST_ITEMS} items with it; the most is {np.bincount(who).max()}. "
        "Have it label more of one annotator's items"
        if len(who)
        else "the test needs to know who cast each vote. Name the annotators' column"
    )
    tested = tuple(names[found.test.humans]) if found else ()
    baseline = corpus.classes[constant[0]]
    return Figures(
        len(items),
        candidate.learnt,
        invalid,
        "" if found else why,
        found,
        tested,
        baseline,
        verdict(constant),
        measures,
        candidate.class_of,
    )


def _in_classes(corpus: Corpus, class_of: dict[str, str]) -> Corpus:
    """A scale stays one where only neighbouring grades are merged."""
    if not class_of:
        return corpus
    runs = [name for name, _ in groupby(corpus.classes, class_of.__getitem__)]
    classes, votes = tuple(dict.fromkeys(runs)), corpus.votes
    return replace(
        corpus,
        votes=votes.assign(label=votes["label"].map(class_of)),
        classes=classes,
        ordinal=corpus.ordinal and len(runs) == len(classes),
    )


def _coded(labels: pd.Series, corpus: Corpus) -> tuple[np.ndarray, np.ndarray, int]:
    """Each label's row in a table of distances to the classes, that table, and how many are invalid."""
    keys = {label_key(name): index for index, name in enumerate(corpus.classes)}
    size, numbers = len(keys), [plain_number(name) for name in corpus.classes]
    spelt = labels.map({label: label_key(label) for label in labels.unique()})
    distances, valid = 1 - np.eye(size + 1, size), set(keys)
    if corpus.ordinal:
        places = np.array(numbers, float) if all(numbers) else np.arange(size, dtype=float)
        # Any number keeps its distance. One between two grades is an answer too.
        others = [key for key in spelt.unique() if all(numbers) and key not in keys and plain_number(key)]
        valid |= {key for key in others if places.min() < float(key) < places.max()}
        keys |= {key: size + index for index, key in enumerate(others)}
        squares = np.square(np.r_[places, np.array(others, float)][:, None] - places)
        distances = np.vstack([squares, np.full(size, squares[:size].max())])
    answers, wrong = spelt.map(keys).fillna(len(keys)).to_numpy(int), ~spelt.isin(valid)
    if 2 * (invalid := int(wrong.sum())) > len(answers):
        strange = labels[wrong].value_counts().index
        raise InputError(
            f"most of its labels, such as {listing(map(excerpt, strange[:3]))}, are none of the classes "
            f"{listing(corpus.classes)}. Spell them as the annotators do."
        )
    return answers, distances, invalid


@dataclass(frozen=True)
class _Side:
    """An answer against a human vote on the same item, drawn at random. A human never meets their own."""

    votes: Tally
    given: np.ndarray  # (items, classes): the chance of each answer
    hits: np.ndarray  # (items, classes): the chance that both are that class
    distance: np.ndarray  # (items,): expected
    to_classes: np.ndarray  # (items, classes): the answer's expected distance from each

    @classmethod
    def of(cls, answers: np.ndarray | None, votes: Tally, distances: np.ndarray) -> "_Side":
        """Without `answers`, the humans themselves."""
        shares, size, totals = votes.shares, votes.counts.shape[1], votes.totals
        if answers is None:
            to_classes, hits = shares @ distances[:size], shares * (votes.counts - 1) / (totals[:, None] - 1)
            return cls(
                votes, shares, hits, (to_classes * votes.counts).sum(axis=1) / (totals - 1), to_classes
            )
        given, to_classes = np.eye(len(distances), size)[answers], distances[answers]
        return cls(votes, given, given * shares, (to_classes * shares).sum(axis=1), to_classes)

    def statistics(self, corpus: Corpus) -> dict[tuple[str, str], Statistic]:
        def kappa(sums: np.ndarray) -> np.ndarray:
            own, others = np.split(sums[2:], 2)
            return 1 - ratio(sums[0] * sums[1], (own * others).sum(axis=0))

        matches, shares = self.hits.sum(axis=1), self.votes.shares
        terms = [np.ones(len(matches)), self.distance, *self.to_classes.T, *shares.T]
        found = {
            ("agreement", "all"): mean(matches),
            ("kappa_quadratic" if corpus.ordinal else "kappa", "all"): Statistic(stack_terms(terms), kappa),
            ("agreement", "agreed"): mean(matches, self.votes.unanimous),
            ("agreement", "contested"): mean(matches, self.votes.disagreed),
        }
        for index, name in enumerate(corpus.classes):
            parts = stack_terms([2 * self.hits[:, index], self.given[:, index] + shares[:, index]])
            found["f1", name] = Statistic(parts, lambda sums: ratio(*sums))
        return found
