"""Any Hugging Face encoder, by name or folder, fine-tuned whole."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from torch import Tensor

from dissensus.errors import InputError
from dissensus.models.base import Inputs
from dissensus.models.neural import packed_encoder
from dissensus.models.neural.encoder_layers import Layer, cast_layers
from dissensus.models.neural.kernels import cast
from dissensus.models.neural.model import NeuralModel, NeuralSettings
from dissensus.models.neural.network import Body
from dissensus.models.neural.padding import in_length_groups

# Loading a pretrained model without its pretraining head is the point here, and no cause for a warning.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

_TOKENIZER_AND_HEAD_BYTES = 3_000_000


class EncoderSettings(NeuralSettings):
    checkpoint: str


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
        config, device = self.encoder.config, self.encoder.device
        if not packed_encoder.supports(config):
            return in_length_groups(sequences, config.pad_token_id or 0, 64, device, self._pool)
        mixed = torch.is_autocast_enabled(device.type)
        layers = self._layers(torch.get_autocast_dtype(device.type) if mixed else torch.float32)
        with torch.autocast(device.type, enabled=False):
            return packed_encoder.pooled(self.encoder, layers, sequences)

    def _layers(self, dtype: torch.dtype) -> list[Layer]:
        if self.training or torch.is_grad_enabled():
            return cast_layers(self.encoder, partial(cast, dtype=dtype, scoring=False))
        if dtype not in self._scoring_layers:
            self._scoring_layers[dtype] = cast_layers(self.encoder, partial(cast, dtype=dtype, scoring=True))
        return self._scoring_layers[dtype]

    def _forget_layers(self, *_: object) -> None:
        self._scoring_layers.clear()

    def _pool(self, ids: Tensor, mask: Tensor) -> Tensor:
        output = self.encoder(input_ids=ids, attention_mask=mask.long())
        pooled = getattr(output, "pooler_output", None)
        return output.last_hidden_state[:, 0] if pooled is None else pooled


class EncoderModel(NeuralModel):
    family = "encoder"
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
        cleaning = self.setup.cleaning
        # RoBERTa keeps two of its positions for padding.
        positions = getattr(self.config, "max_position_embeddings", np.inf) - 2
        limit = min(self.settings.max_length, self.tokenizer.model_max_length, positions)

        def split() -> list[np.ndarray]:
            # A text that spells out "[SEP]" or "<pad>" is only text.
            batch = self.tokenizer(
                inputs.texts(cleaning), truncation=True, max_length=limit, split_special_tokens=True
            )
            return [np.array(ids or [0]) for ids in batch["input_ids"]]

        return inputs.derive((self.settings.checkpoint, limit, cleaning), split)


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
