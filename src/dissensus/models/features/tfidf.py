"""TF-IDF over word n-grams, and optionally over character n-grams."""

import heapq
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt
from scipy.sparse import csr_matrix, hstack
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from dissensus.corpus.text import words
from dissensus.models.features.nltk_data import english_lemmas, english_stop_words
from dissensus.settings import Settings

_character_terms = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5)).build_analyzer()
_TEXTS_AT_A_TIME = 10_000


class TfidfSettings(Settings):
    ngrams: int = Field(2, ge=1, le=4)
    max_terms: PositiveInt = 20_000
    character_terms: NonNegativeInt = 0
    stop_words: bool = False
    lemmas: bool = False


@dataclass
class Vocabulary:
    terms: list[str]
    idf: list[float]

    @classmethod
    def learn(cls, frequency: Mapping[str, int], total: int, size: int) -> Self:
        """The terms that are in the most documents. Ties go by spelling, so that the choice is stable."""
        least = min(heapq.nlargest(size, frequency.values()), default=0)
        common = sorted(term for term, count in frequency.items() if count >= least)
        terms = sorted(common, key=frequency.__getitem__, reverse=True)[:size]
        if not terms:
            raise ValueError("the training texts hold no words")
        return cls(terms, (np.log((1 + total) / (1 + np.array([frequency[t] for t in terms]))) + 1).tolist())

    def __post_init__(self) -> None:
        self._counter = CountVectorizer(analyzer=list, vocabulary=self.terms, dtype=np.float64)
        self._idf = np.array(self.idf)

    def count(self, documents: Iterable[list[str]]) -> csr_matrix:
        return self._counter.transform(documents)

    def weigh(self, counts: csr_matrix) -> csr_matrix:
        counts.sort_indices()
        counts.data = (1 + np.log(counts.data)) * self._idf[counts.indices]
        return normalize(counts)


def _counted(documents: Iterable[list[str]]) -> tuple[csr_matrix, list[str]]:
    """A row for each document, and a column for each of the distinct tokens that come with it."""
    known: dict[str, int] = {}
    columns, starts = array("q"), [0]
    for tokens in documents:
        columns.extend([known.setdefault(token, len(known)) for token in tokens])
        starts.append(len(columns))
    return csr_matrix((np.ones(len(columns)), columns, starts), (len(starts) - 1, len(known))), list(known)


def _character_frequency(texts: list[str]) -> dict[str, int]:
    """No character term spans a space, so each distinct word is taken apart once."""
    uses, distinct = _counted(map(str.split, texts))
    held, terms = _counted(map(_character_terms, distinct))
    frequency = np.zeros(len(terms), int)
    for start in range(0, len(texts), _TEXTS_AT_A_TIME):
        frequency += (uses[start : start + _TEXTS_AT_A_TIME] @ held).getnnz(axis=0)
    return dict(zip(terms, frequency.tolist(), strict=True))


@dataclass(eq=False)
class Tfidf:
    """Plain values only, so that it is stored as JSON and needs no NLTK data afterwards."""

    ngrams: int
    stop_words: list[str]
    lemmas: dict[str, str]
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)

    @classmethod
    def learn(cls, texts: list[str], settings: TfidfSettings) -> Self:
        tfidf = cls(
            settings.ngrams,
            sorted(english_stop_words()) if settings.stop_words else [],
            english_lemmas({word for text in texts for word in words(text)}) if settings.lemmas else {},
        )
        frequency = Counter(term for terms in tfidf._word_terms(texts) for term in set(terms))
        tfidf.vocabularies["words"] = Vocabulary.learn(frequency, len(texts), settings.max_terms)
        if size := settings.character_terms:
            tfidf.vocabularies["characters"] = Vocabulary.learn(_character_frequency(texts), len(texts), size)
        return tfidf

    @classmethod
    def from_dict(cls, stored: dict) -> Self:
        vocabularies = {kind: Vocabulary(**values) for kind, values in stored["vocabularies"].items()}
        return cls(**{**stored, "vocabularies": vocabularies})

    def transform(self, texts: list[str]) -> csr_matrix:
        blocks = [self.vocabularies["words"].weigh(self.vocabularies["words"].count(self._word_terms(texts)))]
        if known := self.vocabularies.get("characters"):
            uses, distinct = _counted(map(str.split, texts))
            blocks.append(known.weigh(uses @ known.count(map(_character_terms, distinct))))
        return hstack(blocks, format="csr")

    def _word_terms(self, texts: list[str]) -> Iterable[list[str]]:
        stop_words = set(self.stop_words)
        sizes = range(1, self.ngrams + 1)
        for text in texts:
            kept = [self.lemmas.get(word, word) for word in words(text) if word not in stop_words]
            yield [" ".join(kept[at : at + n]) for n in sizes for at in range(len(kept) - n + 1)]
