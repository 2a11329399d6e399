"""A model's driving words against the tokens that annotators marked as their reasons."""

from collections.abc import Sequence

import numpy as np

from dissensus.serving.explanation import Word, driving_words
from dissensus.stats.rationales import average_precision, chance_average_precision, chance_token_f1, token_f1

MEASURES = ("token_f1", "auprc")


def post_scores(text: str, words: Sequence[Word], marked: np.ndarray) -> list[tuple[float, float]]:
    """Each of MEASURES with its value by chance. A token weighs as much as its heaviest word, or nothing."""
    token_ends = np.cumsum([len(token) + 1 for token in text.split(" ")])

    def tokens_of(chosen: Sequence[Word]) -> np.ndarray:
        return np.searchsorted(token_ends, [word.start for word in chosen], "right")

    weights = np.full(len(marked), np.nan)
    np.fmax.at(weights, tokens_of(words), [word.weight for word in words])
    picked = np.isin(np.arange(len(marked)), tokens_of(driving_words(words)))
    return [
        (token_f1(marked, picked), chance_token_f1(marked, picked)),
        (average_precision(marked, np.nan_to_num(weights)), chance_average_precision(marked)),
    ]
