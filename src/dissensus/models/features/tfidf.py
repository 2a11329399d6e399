"""TF-IDF over word n-grams, and optionally over character n-grams."""

from collections import Counter
from collections.abc import Iterable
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
    def learn(cls, documents: Iterable[list[str]], size: int) -> Self:
        """The terms that are in the most documents. Ties go by spelling, so that the choice is stable."""
        frequency: Counter[str] = Counter()
        total = 0
        for document in documents:
            frequency.update(set(document))
            total += 1
        terms = sorted(frequency, key=lambda term: (-frequency[term], term))[:size]
        if not terms:
            raise ValueError("the training texts hold no words")
        return cls(terms, (np.log((1 + total) / (1 + np.array([frequency[t] for t in terms]))) + 1).tolist())

    def __post_init__(self) -> None:
        self._counter = CountVectorizer(analyzer=list, vocabulary=self.terms, dtype=np.float64)
        self._idf = np.array(self.idf)

    def weigh(self, documents: Iterable[list[str]]) -> csr_matrix:
        matrix = self._counter.transform(documents)
        matrix.data = (1 + np.log(matrix.data)) * self._idf[matrix.indices]
        return normalize(matrix)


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
        for kind, size in (("words", settings.max_terms), ("characters", settings.character_terms)):
            if size:
                tfidf.vocabularies[kind] = Vocabulary.learn(tfidf._documents(kind, texts), size)
        return tfidf

    @classmethod
    def from_dict(cls, stored: dict) -> Self:
        vocabularies = {kind: Vocabulary(**values) for kind, values in stored["vocabularies"].items()}
        return cls(**{**stored, "vocabularies": vocabularies})

    def transform(self, texts: list[str]) -> csr_matrix:
        blocks = [known.weigh(self._documents(kind, texts)) for kind, known in self.vocabularies.items()]
        return hstack(blocks, format="csr")

    def _documents(self, kind: str, texts: list[str]) -> Iterable[list[str]]:
        if kind == "characters":
            yield from map(_character_terms, texts)
            return
        stop_words = set(self.stop_words)
        sizes = range(1, self.ngrams + 1)
        for text in texts:
            kept = [self.lemmas.get(word, word) for word in words(text) if word not in stop_words]
            yield [" ".join(kept[at : at + n]) for n in sizes for at in range(len(kept) - n + 1)]
