"""Metadata columns and text statistics as scaled numbers and category codes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, hstack

from dissensus.corpus.columns import as_categories, as_numbers, plain
from dissensus.corpus.dataset import Inputs
from dissensus.models.base import Setup
from dissensus.models.features.nltk_data import sentiment_lexicon

MAX_CATEGORIES = 1_000


@dataclass(eq=False)
class MetadataEncoder:
    numeric: list[str]
    categories: dict[str, list[str]]  # code 0 stands for every rare or unseen value
    lexicon: dict[str, float] | None  # present where text statistics are used
    means: list[float]
    scales: list[float]

    @classmethod
    def learn(cls, train: Inputs, setup: Setup) -> Self:
        numeric = [name for name, kind in setup.columns.items() if kind == "number"]
        categories = {
            name: _common_values(train.table[name]) for name in setup.columns if name not in numeric
        }
        encoder = cls(numeric, categories, sentiment_lexicon() if setup.text_statistics else None, [], [])
        numbers = pd.DataFrame(encoder._unscaled(train))
        encoder.means = numbers.mean().fillna(0).tolist()
        encoder.scales = numbers.std(ddof=0).where(lambda spread: spread > 1e-12, 1).tolist()
        return encoder

    @property
    def number_width(self) -> int:
        return 2 * len(self.means)

    @property
    def numeric_categories(self) -> list[str]:
        """The category columns whose values were read as numbers."""

        def is_number(value: str) -> bool:
            return not value or plain(pd.to_numeric(value, errors="coerce")) == value

        return [name for name, values in self.categories.items() if all(map(is_number, values))]

    def numbers(self, inputs: Inputs) -> np.ndarray:
        """Standardised values, with the mean for a missing one, then a flag for each that was missing."""
        scaled = (self._unscaled(inputs) - self.means) / self.scales
        return np.hstack([np.nan_to_num(scaled), np.isnan(scaled)])

    def codes(self, inputs: Inputs) -> np.ndarray:
        codes = np.zeros((len(inputs), len(self.categories)), dtype=np.int64)
        for position, (name, values) in enumerate(self.categories.items()):
            codes[:, position] = pd.Index(values).get_indexer(as_categories(inputs.table[name])) + 1
        return codes

    def sparse(self, inputs: Inputs) -> csr_matrix:
        """The numbers, then the categories one-hot."""
        rows = np.arange(len(inputs))
        one_hot = [
            csr_matrix((np.ones(len(rows)), (rows, codes)), (len(rows), len(values) + 1))
            for codes, values in zip(self.codes(inputs).T, self.categories.values(), strict=True)
        ]
        return hstack([csr_matrix(self.numbers(inputs)), *one_hot], format="csr")

    def _unscaled(self, inputs: Inputs) -> np.ndarray:
        columns = [np.empty((len(inputs), 0)), *(as_numbers(inputs.table[name]) for name in self.numeric)]
        if (lexicon := self.lexicon) is not None:
            from dissensus.models.features.text_statistics import text_statistics

            columns.append(inputs.derive("statistics", lambda: text_statistics(inputs.raw_texts, lexicon)))
        # Counts such as likes have long tails, which would swamp a standardised column.
        return np.arcsinh(np.column_stack(columns))


def _common_values(column: pd.Series) -> list[str]:
    counts = as_categories(column).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return counts[counts > 1].index[:MAX_CATEGORIES].tolist()
