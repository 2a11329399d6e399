"""Any Hugging Face encoder, by name or folder, fine-tuned whole."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from pydantic import NonNegativeFloat
from torch import Tensor

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.errors import InputError
from dissensus.models.features.token_masks import token_masks
from dissensus.models.neural import packed_encoder
from dissensus.models.neural.encoder_layers import Layer, cast_layers
from dissensus.models.neural.kernels import cast
from dissensus.models.neural.model import NeuralModel, NeuralSettings
from dissensus.models.neural.network import Body
from dissensus.models.neural.padding import in_length_groups, pad

# Loading a pretrained model without its pretraining head is the point here, and no cause for a warning.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

_TOKENIZER_AND_HEAD_BYTES = 3_000_000


class EncoderSettings(NeuralSettings):
    checkpoint: str
    rationale_weight: NonNegativeFloat = 1.0  # where the condition has rationales


class EncoderBody(Body):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.width = encoder.config.hidden_size
        # Casting all weights takes longer than scoring one text, so scoring keeps them until they change.
        self._scoring_layers: dict[torch.dtype, list[Layer]] = {}
        self.register_load_state_dict_post_hook(EncoderBody._forget_layers)

    def __getstate__(self) -> dict[str, Any]:
        """oneDNN's tensors can be neither copied nor pickled."""
        return super().__getstate__() | {"_scoring_layers": {}}

    def train(self, mode: bool = True) -> Self:
        if mode:
            self._forget_layers()
        return super().train(mode)

    def forward(self, sequences: Sequence[np.ndarray]) -> Tensor:
        if packed_encoder.supports(self.encoder.config):
            return self.with_tokens(sequences)[0]
        pad_id, device = self.encoder.config.pad_token_id or 0, self.encoder.device
        return in_length_groups(sequences, pad_id, 64, device, lambda *padded: self._padded(*padded)[0])

    def with_tokens(self, sequences: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        config, device = self.encoder.config, self.encoder.device
        if not packed_encoder.supports(config):
            return self._padded(*pad(sequences, config.pad_token_id or 0, device))
        mixed = torch.is_autocast_enabled(device.type)
        layers = self._layers(torch.get_autocast_dtype(device.type) if mixed else torch.float32)
        with torch.autocast(device.type, enabled=False):
            return packed_encoder.encode(self.encoder, layers, sequences)

    def _layers(self, dtype: torch.dtype) -> list[Layer]:
        if self.training or torch.is_grad_enabled():
            return cast_layers(self.encoder, partial(cast, dtype=dtype, scoring=False))
        if dtype not in self._scoring_layers:
            self._scoring_layers[dtype] = cast_layers(self.encoder, partial(cast, dtype=dtype, scoring=True))
        return self._scoring_layers[dtype]

    def _forget_layers(self, *_: object) -> None:
        self._scoring_layers.clear()

    def _padded(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = self.encoder(input_ids=ids, attention_mask=mask.long())
        pooled, states = getattr(output, "pooler_output", None), output.last_hidden_state
        return states[:, 0] if pooled is None else pooled, states[mask]


class EncoderModel(NeuralModel):
    schema = EncoderSettings
    tokenizer: Any
    config: Any

    def prepare(self) -> None:
        super().prepare()
        _count_parameters(self.settings.checkpoint)  # fails if the encoder cannot be loaded

    def stored_bytes(self, items: int) -> int:
        return 4 * _count_parameters(self.settings.checkpoint) + _TOKENIZER_AND_HEAD_BYTES

    def new_body(self, train: Inputs) -> Body:
        self.tokenizer, encoder = _pretrained(self.settings.checkpoint)
        self.config = encoder.config
        return EncoderBody(encoder)

    def save_text_side(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder / "encoder")
        self.config.save_pretrained(folder / "encoder")

    def load_text_side(self, folder: Path) -> Body:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "encoder")
        self.config = transformers.AutoConfig.from_pretrained(folder / "encoder")
        return EncoderBody(transformers.AutoModel.from_config(self.config, dtype=torch.float32))

    def tokenize(self, inputs: Inputs) -> list[np.ndarray]:
        return inputs.derive(
            (self.settings.checkpoint, self._limit, self.setup.cleaning),
            lambda: [np.array(ids or [0]) for ids in self._split(inputs)["input_ids"]],
        )

    def rationale_masks(self, train: Dataset) -> list[np.ndarray]:
        if train.rationale_masks is None or not self.settings.rationale_weight:
            return []
        offsets = self._split(train, return_offsets_mapping=True)["offset_mapping"]
        items = zip(train.raw_texts, train.rationale_masks, offsets, strict=True)
        return [token_masks(text, masks, self.setup.cleaning, places) for text, masks, places in items]

    @property
    def _limit(self) -> int:
        # RoBERTa keeps two of its positions for padding.
        positions = getattr(self.config, "max_position_embeddings", np.inf) - 2
        return int(min(self.settings.max_length, self.tokenizer.model_max_length, positions))

    def _split(self, inputs: Inputs, **options: bool) -> Any:
        # A text that spells out "[SEP]" or "<pad>" is only text.
        texts = inputs.texts(self.setup.cleaning)
        return self.tokenizer(
            texts, truncation=True, max_length=self._limit, split_special_tokens=True, **options
        )


def _pretrained(checkpoint: str) -> tuple[Any, Any]:
    try:
        return (
            transformers.AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False),
            transformers.AutoModel.from_pretrained(checkpoint, dtype=torch.float32, trust_remote_code=False),
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"the encoder '{checkpoint}' could not be loaded: {str(error).splitlines()[0]} Check the name on "
            "huggingface.co. Without a network, download it elsewhere and give its folder as 'checkpoint'."
        ) from None


@cache
def _count_parameters(checkpoint: str) -> int:
    return _pretrained(checkpoint)[1].num_parameters()
