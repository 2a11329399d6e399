"""Rationales, carried over from a text's words to a tokeniser's tokens."""

from collections.abc import Callable, Sequence

import numpy as np

UNKNOWN = -1


def token_masks(
    text: str, masks: np.ndarray, clean: Callable[[str], str], offsets: Sequence[tuple[int, int]]
) -> np.ndarray:
    """`offsets` are the tokens' places in the cleaned text. A special token has an empty one."""
    starts, ends = np.array(offsets or [(0, 0)]).T
    words, cleaned = [clean(word) for word in text.split(" ")], clean(text)
    spaces_stay = " ".join(words) == cleaned
    kept = [place for place, word in enumerate(words) if word or spaces_stay]
    if len(masks) != len(words) or not kept or " ".join(words[place] for place in kept) != cleaned:
        return np.full(len(starts), UNKNOWN)
    by_character = np.repeat(np.asarray(masks)[kept], [len(words[place]) + 1 for place in kept])
    return np.where(ends > starts, by_character[ends - 1], UNKNOWN)
