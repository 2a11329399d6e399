"""Do annotators who disagree at a class boundary mark the same words?

Masks carry no annotator id. They are taken to come in the order of the item's votes, which can hold only
where every vote has a mask.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from dissensus.auditing.estimates import Record, mean
from dissensus.corpus.corpus import SPLITS, Corpus

OVERLAP_BINS = 10


@dataclass(frozen=True)
class _MarkedItem:
    split: object
    boundary: frozenset[str]
    complete: bool  # every vote has a mask
    different: list[float]  # the overlap of each pair of masks whose labels differ
    same: list[float]


def measure_rationales(corpus: Corpus, boundary: tuple[str, str] | None) -> Record | None:
    """Without a `boundary`, take the one that has the most complete items."""
    marked = _marked_items(corpus)
    if not marked:
        return None
    complete = Counter(item.boundary for item in marked if item.complete)
    every = Counter(item.boundary for item in marked)
    chosen = frozenset(boundary or max(every, key=lambda pair: (complete[pair], every[pair])))
    marked = [item for item in marked if item.boundary == chosen]
    in_split = {split: [item for item in marked if item.split == split] for split in SPLITS}
    return {
        "boundary": [name for name in corpus.classes if name in chosen],
        **_both_pairings(marked),
        "splits": {split: _both_pairings(items) for split, items in in_split.items() if items},
    }


def _marked_items(corpus: Corpus) -> list[_MarkedItem]:
    """The items at any boundary that have two masks or more."""
    if not corpus.rationales:
        return []
    votes = corpus.votes[corpus.votes["item_id"].isin(corpus.rationales)]
    labels: dict[str, list[str]] = {}
    for item_id, label in zip(votes["item_id"].tolist(), votes["label"].tolist(), strict=True):
        labels.setdefault(item_id, []).append(label)
    splits = corpus.items.set_index("item_id").get("split", pd.Series()).dropna().to_dict()

    marked = []
    for item_id, cast in labels.items():
        masks = [set(np.flatnonzero(mask).tolist()) for mask in corpus.rationales[item_id]]
        if len(set(cast)) != 2 or len(masks) < 2:
            continue
        item = _MarkedItem(splits.get(item_id), frozenset(cast), len(masks) == len(cast), [], [])
        for (label, words), (other_label, other_words) in combinations(zip(cast, masks, strict=False), 2):
            if either := words | other_words:  # two empty masks have no overlap to measure
                (item.same if label == other_label else item.different).append(
                    len(words & other_words) / len(either)
                )
        marked.append(item)
    return marked


def _both_pairings(items: list[_MarkedItem]) -> Record:
    complete = [item for item in items if item.complete]
    # Pairs from one item aren't independent, so the interval takes one difference per item.
    gaps = [np.mean(item.different) - np.mean(item.same) for item in complete if item.different and item.same]
    return {
        "complete": {**_overlap(complete), "difference": mean(np.array(gaps))},
        "by_position": _overlap(items),
    }


def _overlap(items: list[_MarkedItem]) -> Record:
    different = np.array([overlap for item in items for overlap in item.different])
    same = np.array([overlap for item in items for overlap in item.same])

    def p(alternative: str) -> float:
        if not (len(different) and len(same)):
            return np.nan
        return stats.mannwhitneyu(different, same, alternative=alternative).pvalue

    return {
        "items": len(items),
        "different_label": _distribution(different),
        "same_label": _distribution(same),
        "p_two_sided": p("two-sided"),
        "p_different_is_lower": p("less"),
    }


def _distribution(overlaps: np.ndarray) -> Record:
    def average(values: np.ndarray) -> float:
        return values.mean() if len(values) else np.nan

    edges = np.arange(OVERLAP_BINS + 1) / OVERLAP_BINS  # linspace would put 3/10 below its own edge
    return {
        "pairs": len(overlaps),
        "mean": average(overlaps),
        "at_least_0.3": average(overlaps >= 0.3),
        "at_least_0.5": average(overlaps >= 0.5),
        "identical": average(overlaps == 1),
        "histogram": np.histogram(overlaps, edges)[0].tolist(),
    }
