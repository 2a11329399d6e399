"""A generated corpus of harmless cafe reviews, voted on by simulated annotators."""

import numpy as np
import pandas as pd

from dissensus.corpus.corpus import Corpus

CLASSES = ("content", "grumbling", "furious")
_SUBJECTS = "coffee soup toast service queue music chair menu cake waiter table teapot salad bill".split()  # noqa: SIM905
_WORDS_BY_SEVERITY = (
    ("lovely", "splendid", "delightful", "perfect", "charming"),
    ("pleasant", "decent", "fine", "tidy", "fair"),
    ("plain", "ordinary", "average", "forgettable", "unremarkable"),
    ("slow", "bland", "lukewarm", "untidy", "dull"),
    ("poor", "stale", "careless", "disappointing", "shabby"),
    ("dreadful", "awful", "appalling", "outrageous", "unbearable"),
)
_OCCASIONS = ("on Monday", "at lunch", "this morning", "last week", "after the match", "during the rain")
_ANNOTATORS = 12
_VOTES_PER_ITEM = 3


def simulate_corpus(size: int = 1800, seed: int = 0) -> Corpus:
    """Each review has a hidden severity, which its words and its channel hint at.

    An annotator sees the severity with some noise, and has two thresholds of their own. The upper ones
    differ more, so disagreement gathers between `grumbling` and `furious`.
    """
    random = np.random.default_rng(seed)
    severity = random.uniform(0, len(_WORDS_BY_SEVERITY) - 1, size)
    item_ids = np.array([f"simulated-{number:05d}" for number in range(size)])
    items = pd.DataFrame(
        {
            "item_id": item_ids,
            "text": [_review(level, random) for level in severity],
            "channel": np.where(severity + random.normal(0, 2.5, size) > 2.5, "complaint form", "guest book"),
            "table_number": random.integers(1, 20, size).astype(float),
        }
    )
    names = np.array([f"simulated-{number:02d}" for number in range(_ANNOTATORS)])
    leniency = np.linspace(-1, 1, _ANNOTATORS)
    thresholds = np.column_stack([1.9 + 0.4 * leniency, 3.5 + 0.9 * leniency])
    voters = random.random((size, _ANNOTATORS)).argsort(axis=1)[:, :_VOTES_PER_ITEM]
    perceived = severity[:, None] + random.normal(0, 0.35, voters.shape)
    labels = (perceived[..., None] > thresholds[voters]).sum(axis=-1)
    votes = pd.DataFrame(
        {
            "item_id": item_ids.repeat(_VOTES_PER_ITEM),
            "annotator": names[voters.ravel()],
            "label": np.array(CLASSES)[labels.ravel()],
            "weight": 1.0,
        }
    )
    annotators = pd.DataFrame({"annotator": names, "temper": np.where(leniency < 0, "strict", "lenient")})
    return Corpus(
        "Simulated cafe reviews", items, votes, CLASSES, ordinal=True, simulated=True, annotators=annotators
    )


def _review(severity: float, random: np.random.Generator) -> str:
    clauses = []
    for subject in random.choice(_SUBJECTS, random.integers(2, 5), replace=False):
        level = np.clip(round(severity + random.normal(0, 0.9)), 0, len(_WORDS_BY_SEVERITY) - 1)
        clauses.append(f"the {subject} was {random.choice(_WORDS_BY_SEVERITY[level])}")
    return f"We came {random.choice(_OCCASIONS)}: {', '.join(clauses[:-1])} and {clauses[-1]}."
