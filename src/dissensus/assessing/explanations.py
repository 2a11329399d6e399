"""A model's driving words against the tokens that annotators marked as their reasons."""

from collections.abc import Mapping, Sequence

import numpy as np

from dissensus.serving.explanation import Word, driving_words
from dissensus.stats.rationales import average_precision, chance_average_precision, chance_token_f1, token_f1

MEASURES = ("token_f1", "auprc")


def marked_tokens(rationales: Mapping[str, Sequence[Sequence[int]]]) -> dict[str, np.ndarray]:
    """By item, the tokens that at least half of its masks mark. An item without any is left out."""
    merged = {item: np.mean(masks, axis=0) >= 0.5 for item, masks in rationales.items()}
    return {item: marked for item, marked in merged.items() if marked.any()}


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
