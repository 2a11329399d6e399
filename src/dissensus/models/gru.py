"""A multi-layer GRU over its own vocabulary and embedding."""

import json
import math
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from dissensus.corpus.dataset import Inputs
from dissensus.corpus.text import words
from dissensus.models.neural.model import NeuralModel, NeuralSettings
from dissensus.models.neural.network import Body
from dissensus.models.neural.padding import in_length_groups, last_states
from dissensus.models.neural.rows import EMPTY, Rows

_PADDING, _UNKNOWN, _FIRST_WORD = 0, 1, 2
_WORDS_PER_ITEM, _BYTES_PER_WORD = 2, 12  # of the vocabulary, roughly, for short posts
_BATCH, _LEAST_STEPS = 64, 64


class GruSettings(NeuralSettings):
    embedding_size: PositiveInt = 128
    hidden_size: PositiveInt = 128
    layers: PositiveInt = 2
    max_words: PositiveInt = 20_000
    learning_rate: PositiveFloat = 2e-3
    batch_size: PositiveInt | None = None  # type: ignore[assignment]  # a fit sets it
    epochs: PositiveInt = 8
    dropout: float = Field(0.3, ge=0, lt=1)
    mixed_precision: bool = False  # its products are too small to gain from it


class GruBody(Body):
    takes_rows = True

    def __init__(self, vocabulary_size: int, settings: GruSettings, with_last_state: bool = False) -> None:
        super().__init__()
        self.width, self.with_last_state = settings.hidden_size, with_last_state
        self.embedding = nn.Embedding(_FIRST_WORD + vocabulary_size, settings.embedding_size)
        # With torch's unit variance, a few epochs barely move a rare word from its random start.
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.dropout = nn.Dropout(settings.dropout)
        between_layers = settings.dropout if settings.layers > 1 else 0
        self.gru = nn.GRU(
            settings.embedding_size, self.width, settings.layers, batch_first=True, dropout=between_layers
        )

    def forward(self, sequences: Sequence[np.ndarray]) -> Tensor:
        return in_length_groups(sequences, _PADDING, 512, self.embedding.weight.device, self._padded)

    def on_rows(self, rows: Rows[Tensor], with_tokens: bool) -> tuple[Tensor, None]:
        # Layer by layer, as cuDNN's own dropout keeps a state that a CUDA graph cannot follow.
        states = self.embedding(rows.ids)
        start = states.new_zeros(1, len(states), self.width)
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "RNN module weights are not part"
            )  # a small copy for each layer
            for weights in self.gru.all_weights:
                states = torch.gru(
                    self.dropout(states), start, [*weights], True, 1, 0.0, self.training, False, True
                )[0]
        return self._pool(states, rows.owners != EMPTY), None

    def _padded(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self._pool(self.gru(self.dropout(self.embedding(ids)))[0], mask)

    def _pool(self, states: Tensor, mask: Tensor) -> Tensor:
        peaks = states.masked_fill(~mask[..., None], -torch.inf).max(dim=1).values
        # Among the peaks of a long text, its ending gets almost no gradient.
        return peaks + last_states(states, mask) if self.with_last_state else peaks


class GruModel(NeuralModel):
    schema = GruSettings
    vocabulary: tuple[str, ...]

    @property
    def _adapts(self) -> bool:
        """`long_texts: start` is the fixed protocol of the bundled studies, and of formats 1 and 2."""
        return self.setup.long_texts == "ends"

    def stored_bytes(self, items: int) -> int:
        vocabulary_size = min(self.settings.max_words, _WORDS_PER_ITEM * items)
        with torch.device("meta"):  # takes no memory, and draws no random numbers
            body = GruBody(vocabulary_size, self.settings)
        return 4 * sum(weights.numel() for weights in body.parameters()) + _BYTES_PER_WORD * vocabulary_size

    def new_body(self, train: Inputs) -> Body:
        counts = Counter(word for text in train.texts(self.setup.cleaning) for word in words(text))
        # Words that were seen once stay unknown, which trains the unknown word's embedding.
        common = sorted((word for word in counts if counts[word] > 1), key=lambda w: (-counts[w], w))
        self.vocabulary = tuple(common[: self.settings.max_words])
        if self.settings.batch_size is None:
            # In a few large batches of a small corpus, it would learn no more than the commonest class.
            suited = min(_BATCH, math.ceil(len(train) / _LEAST_STEPS)) if self._adapts else _BATCH
            self.settings = self.settings.model_copy(update={"batch_size": suited})
        return GruBody(len(self.vocabulary), self.settings, self._adapts)

    def save_text_side(self, folder: Path) -> None:
        (folder / "vocabulary.json").write_text(json.dumps(self.vocabulary))

    def load_text_side(self, folder: Path) -> Body:
        self.vocabulary = tuple(json.loads((folder / "vocabulary.json").read_text()))
        return GruBody(len(self.vocabulary), self.settings, self._adapts)

    def tokenize(self, inputs: Inputs) -> list[np.ndarray]:
        cleaning = self.setup.cleaning

        def look_up() -> list[np.ndarray]:
            ids = {word: number for number, word in enumerate(self.vocabulary, _FIRST_WORD)}
            return [
                np.array([ids.get(word, _UNKNOWN) for word in words(text)] or [_UNKNOWN])
                for text in inputs.texts(cleaning)
            ]

        return inputs.derive((self.vocabulary, cleaning), look_up)
