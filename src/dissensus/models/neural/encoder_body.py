"""A Hugging Face model as the body of a network, and which forward pass it takes where."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from dissensus.models.neural import packed_encoder, shared_rows
from dissensus.models.neural.checkpoints import Pooling
from dissensus.models.neural.encoder_layers import Layer, cast_layers
from dissensus.models.neural.kernels import cast
from dissensus.models.neural.network import Body
from dissensus.models.neural.padding import in_length_groups, last_states, pad, sent
from dissensus.models.neural.pairs import embedding_inputs
from dissensus.models.neural.rows import Rows, lay_out


class EncoderBody(Body):
    shares_rows = True

    def __init__(self, encoder: Any, pooling: Pooling = "first") -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling
        config = encoder.config
        self.width, self.pad_id = config.hidden_size, getattr(config, "pad_token_id", None) or 0
        self.weights_per_token = 12 * self.width**2 * getattr(config, "num_hidden_layers", 0)
        self._has_kernels = pooling != "last" and packed_encoder.supports(config)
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

    @property
    def layers(self) -> list[nn.Module]:
        return [
            part
            for part in self.encoder.modules()
            if type(part).__name__.endswith(("Layer", "TransformerBlock"))
        ]

    @cached_property
    @torch.no_grad()
    def takes_rows(self) -> bool:  # type: ignore[override]
        """Only if they give the padded model's vectors, whatever a config or a later transformers changes."""
        config, training, device = self.encoder.config, self.encoder.training, self.encoder.device
        if self.pooling == "last" or config.model_type not in shared_rows.KINDS:
            return False
        lengths = (1, 5, min(100, config.max_position_embeddings // 2))
        sequences = [(self.pad_id + 1 + np.arange(length) % 3) % config.vocab_size for length in lengths]
        self.encoder.eval()
        try:
            with torch.autocast(device.type, enabled=False):
                found = self.on_rows(self._laid_out(sequences), with_tokens=False)[0]
                return torch.allclose(
                    found, self._padded(*pad(sequences, self.pad_id, device))[0], 0.01, 0.01
                )
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        finally:
            self.encoder.train(training)

    def _laid_out(self, sequences: Sequence[np.ndarray]) -> Rows[Tensor]:
        return Rows(*(sent(array, self.encoder.device) for array in lay_out(sequences, True, self.pad_id)))

    def on_rows(self, rows: Rows[Tensor], with_tokens: bool) -> tuple[Tensor, Tensor]:
        with self._token_states(with_tokens) as seen:
            states = shared_rows.run(self.encoder, rows).flatten(0, 1)
        if self.pooling == "mean":
            vectors = shared_rows.averaged(states, rows)
        else:
            vectors = shared_rows.pooled(self.encoder, states.index_select(0, rows.starts))
        return vectors, seen[-1].flatten(0, 1) if seen else states

    def forward(self, sequences: Sequence[np.ndarray]) -> Tensor:
        device = self.encoder.device
        if self._has_kernels and device.type == "cpu":
            return self.with_tokens(sequences)[0]
        if self.training and device.type == "cpu" and self.takes_rows:  # quicker than padding
            return self.on_rows(self._laid_out(sequences), with_tokens=False)[0]
        return in_length_groups(sequences, self.pad_id, 64, device, lambda *padded: self._padded(*padded)[0])

    def with_tokens(self, sequences: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        device = self.encoder.device
        if not (self._has_kernels and device.type == "cpu"):
            ids, mask = pad(sequences, self.pad_id, device)
            with self._token_states(True) as seen:
                vectors, states = self._padded(ids, mask)
            return vectors, (seen[-1] if seen else states)[mask]
        mixed = torch.is_autocast_enabled(device.type)
        layers = self._layers(torch.get_autocast_dtype(device.type) if mixed else torch.float32)
        with torch.autocast(device.type, enabled=False):
            return packed_encoder.encode(self.encoder, layers, sequences, self.pooling == "mean")

    def _layers(self, dtype: torch.dtype) -> list[Layer]:
        if self.training or torch.is_grad_enabled():
            return cast_layers(self.encoder, partial(cast, dtype=dtype, scoring=False))
        if dtype not in self._scoring_layers:
            self._scoring_layers[dtype] = cast_layers(self.encoder, partial(cast, dtype=dtype, scoring=True))
        return self._scoring_layers[dtype]

    def _forget_layers(self, *_: object) -> None:
        self._scoring_layers.clear()

    @contextmanager
    def _token_states(self, wanted: bool) -> Iterator[list[Tensor]]:
        """What enters the last layer, as from the CPU's kernels. `output_hidden_states` breaks compiling."""
        seen: list[Tensor] = []
        if not (wanted and self._has_kernels):
            yield seen
            return
        with self.layers[-1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            yield seen

    def _padded(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = self.encoder(**embedding_inputs(ids, self.encoder.config), attention_mask=mask.long())
        pooled, states = getattr(output, "pooler_output", None), output.last_hidden_state
        if self.pooling == "last":
            pooled = last_states(states, mask)
        elif self.pooling == "mean":
            pooled = states.masked_fill(~mask[..., None], 0).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return states[:, 0] if pooled is None else pooled, states
