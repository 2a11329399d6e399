"""Any Hugging Face encoder, by name or folder, fine-tuned whole."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from pydantic import NonNegativeFloat

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.corpus.text import clean
from dissensus.models.features.token_masks import UNKNOWN, token_masks
from dissensus.models.neural import tokenizing
from dissensus.models.neural.checkpoints import (
    Pooling,
    examine,
    load_checkpoint,
    resolve_revision,
    trained_for_mean,
    without_decoder,
)
from dissensus.models.neural.encoder_body import EncoderBody
from dissensus.models.neural.model import LONGEST, NeuralModel, NeuralSettings
from dissensus.models.neural.network import Body
from dissensus.models.neural.pairs import PairTemplate

_TOKENIZER_AND_HEAD_BYTES = 3_000_000


class EncoderSettings(NeuralSettings):
    checkpoint: str
    revision: str | None = None  # a branch, tag or commit of an encoder that is given by name
    rationale_weight: NonNegativeFloat = 1.0  # where the condition has rationales
    frozen_embeddings: bool = False  # they are most of a small multilingual encoder's weights


class EncoderModel(NeuralModel):
    schema = EncoderSettings
    tokenizer: Any
    config: Any
    pooling: Pooling
    spellable: list[str]  # special tokens that are broken up where a text spells them out

    def prepare(self) -> None:
        super().prepare()
        examine(*self._source)

    def resolved_settings(self) -> dict[str, object]:
        return {"revision": revision} if (revision := self._source[1]) else {}

    def stored_bytes(self, items: int) -> int:
        return 4 * examine(*self._source).parameters + _TOKENIZER_AND_HEAD_BYTES

    def new_body(self, train: Inputs) -> Body:
        self.settings = self.settings.model_copy(update=self.resolved_settings())
        self.pooling = examine(*self._source).pooling
        if self.setup.pooling == "trained" and trained_for_mean(*self._source):
            self.pooling = "mean"
        self.tokenizer, encoder = load_checkpoint(*self._source)
        if self.settings.frozen_embeddings:
            encoder.get_input_embeddings().requires_grad_(False)
        self.config, self.spellable = encoder.config, tokenizing.spellable_tokens(self.tokenizer)
        return EncoderBody(encoder, self.pooling)

    def save_text_side(self, folder: Path) -> None:
        tokenizing.save_tokenizer(self.tokenizer, folder / "encoder")
        self.config.save_pretrained(folder / "encoder")
        (folder / "reading.json").write_text(
            json.dumps({"pooling": self.pooling, "spellable": self.spellable})
        )

    def load_text_side(self, folder: Path) -> Body:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "encoder")
        self.config = transformers.AutoConfig.from_pretrained(folder / "encoder")
        model = transformers.AutoModel.from_config(self.config, dtype=torch.float32)
        # Formats 1 and 2 have no such file: they took the first token of the whole model.
        stored = json.loads(path.read_text()) if (path := folder / "reading.json").exists() else {}
        self.pooling, self.spellable = stored.get("pooling", "first"), stored.get("spellable", [])
        return EncoderBody(without_decoder(model) if stored else model, self.pooling)

    def tokenize(self, inputs: Inputs) -> list[np.ndarray]:
        def ids_of(name: str | None) -> list[list[int]]:
            # A text that spells out "[SEP]" or "<pad>" is only text.
            options = {"split_special_tokens": True, "return_attention_mask": False}
            return self.tokenizer(self._texts(inputs, name), add_special_tokens=not name, **options)[
                "input_ids"
            ]

        def split() -> list[np.ndarray]:
            if self._pair is None:
                return [np.array(ids or [0]) for ids in ids_of(None)]
            return list(map(self._pair.join, zip(*map(ids_of, self.setup.text_fields), strict=True)))

        settings = self.settings
        return inputs.derive(
            (settings.checkpoint, settings.revision, self.setup.cleaning, *self.spellable), split
        )

    @cached_property
    def _pair(self) -> PairTemplate | None:
        return PairTemplate.of(self.tokenizer) if len(self.setup.text_fields) > 1 else None

    def _shortened(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        if self._pair:
            sequences = [self._pair.spare_judged(ids, self.length) for ids in sequences]
        return super()._shortened(sequences)

    def rationale_masks(self, train: Dataset) -> list[np.ndarray]:
        if train.rationale_masks is None or self._pair or not self.settings.rationale_weight:
            return []
        offsets, spell = tokenizing.token_offsets(self.tokenizer, self._texts(train)), self._speller()
        masks = [
            token_masks(text, mask, lambda raw: spell(clean(raw, self.setup.cleaning)), places)
            for text, mask, places in zip(train.raw_texts, train.rationale_masks, offsets, strict=True)
        ]
        pairs = zip(masks, self.tokenize(train), strict=True)
        return [mask if len(mask) == len(ids) else np.full(len(ids), UNKNOWN) for mask, ids in pairs]

    @property
    def token_limit(self) -> int:
        # RoBERTa keeps two of its positions for padding. XLNet's are -1, and an unset limit is 1e30.
        positions = (getattr(self.config, "max_position_embeddings", None) or 0) - 2
        limits = [limit for limit in (positions, self.tokenizer.model_max_length) if 0 < limit < 1e9]
        return int(min(limits, default=self.settings.max_length or LONGEST))

    def closing_tokens(self, length: int) -> int:
        before, after = tokenizing.frame(self.tokenizer)
        return length - before if self.tokenizer.truncation_side == "left" else after

    @property
    def _source(self) -> tuple[str, str | None]:
        return self.settings.checkpoint, resolve_revision(self.settings.checkpoint, self.settings.revision)

    def _texts(self, inputs: Inputs, name: str | None = None) -> list[str]:
        return list(map(self._speller(), inputs.texts(self.setup.cleaning, name)))

    def _speller(self) -> Callable[[str], str]:
        """From a cleaned text to the one that the tokeniser gets."""
        name = tokenizing.symbol_namer(self.tokenizer) if self.setup.cleaning == "light" else str
        return lambda text: tokenizing.broken_up(name(text), self.spellable)
