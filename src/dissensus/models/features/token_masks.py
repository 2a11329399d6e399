"""Rationales, carried over from a text's words to a tokeniser's tokens."""

from collections.abc import Sequence

import numpy as np

from dissensus.corpus.text import Cleaning, clean

UNKNOWN = -1


def token_masks(
    text: str, masks: np.ndarray, cleaning: Cleaning, offsets: Sequence[tuple[int, int]]
) -> np.ndarray:
    """`offsets` are the tokens' places in the cleaned text. A special token has an empty one."""
    starts, ends = np.array(offsets or [(0, 0)]).T
    words = [clean(word, cleaning) for word in text.split(" ")]
    kept = [place for place, word in enumerate(words) if word or cleaning == "none"]
    if (
        len(masks) != len(words)
        or not kept
        or " ".join(words[place] for place in kept) != clean(text, cleaning)
    ):
        return np.full(len(starts), UNKNOWN)
    by_character = np.repeat(np.asarray(masks)[kept], [len(words[place]) + 1 for place in kept])
    return np.where(ends > starts, by_character[ends - 1], UNKNOWN)
