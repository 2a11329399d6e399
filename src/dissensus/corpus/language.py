"""Whether an English encoder can read a corpus."""

from collections.abc import Iterable

from dissensus.corpus.text import clean, words

# Frequent in English, and no frequent word of another language in the Latin script.
_ENGLISH = frozenset(
    "the and you that it this with have has are be been not but they them their she his my your what "  # noqa: SIM905
    "who why how when from would should can just about like all at of to for if or get don there some".split()
)
_LEAST_WORDS, _LEAST_SHARE, _MOST_FOREIGN = 8, 0.07, 0.25


def is_english(texts: Iterable[str]) -> bool:
    """By the texts that are in another script, or long enough to have a function word of English."""
    foreign = judged = 0
    for text in texts:
        own = [word for word in words(clean(text)) if word.isalpha()]
        other_script = 2 * sum(word[0] > "\u024f" for word in own) > len(own)
        if other_script or len(own) >= _LEAST_WORDS:
            judged += 1
            foreign += sum(word in _ENGLISH for word in own) < _LEAST_SHARE * len(own)
    return foreign <= _MOST_FOREIGN * judged
