"""How much the votes on a set of items differ, and between which classes."""

import numpy as np
import pandas as pd

from dissensus.auditing.estimates import Record, interval, share
from dissensus.corpus.corpus import Corpus
from dissensus.stats.agreement import (
    Level,
    alpha_interval,
    fleiss_kappa,
    krippendorff_alpha,
    pairwise_agreement,
)
from dissensus.stats.significance import equal_shares_test
from dissensus.stats.truth import NO_LABEL, Tally

MOST_PATTERNS = 50


def measure_disagreement(votes: Tally, corpus: Corpus) -> Record:
    """Every figure that needs only the votes per item and class. Shares leave the counts unknown (None)."""
    totals, disagreed, counted = votes.totals, votes.disagreed, corpus.counted
    comparable = totals >= 2 if counted else np.ones(len(totals), bool)
    agreement = _agreement(votes.counts if counted else votes.counts[:0], corpus.ordinal)
    by_class = _by_class(votes, comparable, corpus)
    return {
        "items": len(totals),
        "votes": round(totals.sum()) if counted else None,
        "unanimous": votes.unanimous.sum() if counted else None,
        "ties": votes.tied.sum(),
        "alpha": agreement["alpha_nominal"]["value"],
        "single_vote": (~comparable).sum() if counted else None,
        "comparable": comparable.sum(),
        "disagreed": disagreed.sum(),
        "split_majority": (disagreed & votes.majority).sum(),
        "plurality_only": (~votes.majority & ~votes.tied).sum(),
        "disagreement_rate": share(disagreed.sum(), comparable.sum()),
        "votes_per_item": {"least": totals.min(), "median": np.median(totals), "most": totals.max()}
        if counted
        else None,
        "agreement": agreement,
        "by_class": by_class,
        "chi_square": _chi_square(by_class),
        **_boundaries(votes.counts[disagreed] > 0, corpus.classes),
        **_patterns(votes.counts if counted else votes.shares.round(1), corpus.classes),
    }


def most_contested(votes: Tally, ordinal: bool, most: int) -> np.ndarray:
    """The rows whose votes are spread most evenly; then furthest apart on the scale; then most numerous."""
    rows = np.flatnonzero(votes.disagreed)
    disagreed = Tally(votes.counts[rows])
    shares, steps = disagreed.shares, np.arange(votes.counts.shape[1])
    concentration = np.einsum("ic,ic->i", shares, shares)
    spread = shares @ steps**2 - (shares @ steps) ** 2 if ordinal else np.zeros(len(rows))
    return rows[np.lexsort((-disagreed.totals, -spread.round(9), concentration.round(9)))[:most]]


def named_votes(counts: np.ndarray, classes: tuple[str, ...]) -> dict[str, float]:
    """One item's votes by class, without the classes that nobody chose."""
    return {
        name: int(count) if count.is_integer() else count
        for name, count in zip(classes, counts.tolist(), strict=True)
        if count
    }


def _agreement(counts: np.ndarray, ordinal: bool) -> Record:
    def alpha(level: Level) -> Record:
        return interval(krippendorff_alpha(counts, level), *alpha_interval(counts, level))

    return {
        "alpha_nominal": alpha("nominal"),
        "alpha_ordinal": alpha("ordinal") if ordinal else None,
        "fleiss_kappa": fleiss_kappa(counts),
        "pairwise": pairwise_agreement(counts),
    }


def _by_class(votes: Tally, comparable: np.ndarray, corpus: Corpus) -> list[Record]:
    """An item belongs to its most-voted class, so a tie belongs to none."""
    labels = votes.plurality
    items, compared, disagreed = (
        np.bincount(labels[among & (labels != NO_LABEL)], minlength=len(corpus.classes))
        for among in (True, comparable, votes.disagreed)
    )
    cast = votes.counts.sum(axis=0)
    return [
        {
            "class": name,
            "vote_share": cast[index] / cast.sum(),
            "items": items[index],
            "comparable": compared[index],
            "disagreed": disagreed[index],
            "rate": share(disagreed[index], compared[index]),
        }
        for index, name in enumerate(corpus.classes)
    ]


def _chi_square(by_class: list[Record]) -> Record | None:
    test = equal_shares_test(
        *(np.array([row[key] for row in by_class]) for key in ("disagreed", "comparable"))
    )
    return test._asdict() if test else None


def _boundaries(chosen: np.ndarray, classes: tuple[str, ...]) -> Record:
    """A disagreed item lies at a boundary when its votes fall in exactly two classes."""
    on_two = chosen[chosen.sum(axis=1) == 2]
    first, second = np.nonzero(on_two)[1].reshape(-1, 2).T
    pairs, sizes = np.unique(first * len(classes) + second, return_counts=True)
    return {
        "boundaries": [
            {
                "classes": [classes[index] for index in divmod(pairs[row], len(classes))],
                "items": sizes[row],
                "share": share(sizes[row], len(chosen)),
            }
            for row in np.argsort(-sizes, kind="stable")
        ],
        "three_or_more_classes": len(chosen) - len(on_two),
    }


def _patterns(counts: np.ndarray, classes: tuple[str, ...]) -> Record:
    # Numbering the rows a column at a time is linear; np.unique(axis=0) sorts them as strings of bytes.
    codes = np.zeros(len(counts), dtype=np.int64)
    for column in counts.T:
        digits, values = pd.factorize(column)
        codes = pd.factorize(codes * len(values) + digits)[0]
    _, examples, sizes = np.unique(codes, return_index=True, return_counts=True)
    commonest = np.lexsort((*-counts[examples].T[::-1], -sizes))[:MOST_PATTERNS]
    return {
        "distinct_patterns": len(sizes),
        "patterns": [
            {"votes": named_votes(counts[examples[row]], classes), "items": sizes[row]} for row in commonest
        ],
    }
