"""Surface statistics of a raw text."""

import re
from collections.abc import Iterable

import numpy as np
from nltk.sentiment.vader import SentimentIntensityAnalyzer, VaderConstants

NAMES = ("characters", "words", "capital_ratio", "reading_ease", "sentiment")
_SENTIMENT_CHARACTERS = 5_000  # VADER's time grows with the square of the length


class _Vader(SentimentIntensityAnalyzer):
    """VADER with the lexicon that the model carries, in place of an installed one."""

    def __init__(self, lexicon: dict[str, float]) -> None:
        self.lexicon = lexicon
        self.constants = VaderConstants()


def reading_ease(text: str) -> float:
    """Flesch's score, with each run of vowels counted as a syllable."""
    words = text.lower().split()
    if not words:
        return np.nan
    sentences = max(1, len(re.findall(r"[.!?](?:\s|$)", text)))
    syllables = sum(max(1, len(re.findall("[aeiouy]+", word))) for word in words)
    return 206.835 - 1.015 * len(words) / sentences - 84.6 * syllables / len(words)


def text_statistics(texts: Iterable[str], lexicon: dict[str, float]) -> np.ndarray:
    """One column for each of NAMES."""
    vader = _Vader(lexicon)
    rows = [
        (
            len(text),
            len(text.split()),
            sum(map(str.isupper, text)) / max(1, sum(map(str.isalpha, text))),
            reading_ease(text),
            vader.polarity_scores(text[:_SENTIMENT_CHARACTERS])["compound"],
        )
        for text in texts
    ]
    return np.array(rows, dtype=float).reshape(-1, len(NAMES))
