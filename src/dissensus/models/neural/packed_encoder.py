"""A CPU's forward pass of BERT-like encoders on packed tokens, with the Hugging Face model's weights.

It gives the padded model's pooled vector and gradients. Where only the first token is pooled, the last
layer is computed for that token alone. Products have the layers' number format, and all else is fp32.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dissensus.models.neural.encoder_layers import Layer
from dissensus.models.neural.kernels import Reorder, attend, dropout, linear, linear_gelu
from dissensus.models.neural.packing import Packed, pack
from dissensus.models.neural.pairs import embedding_inputs

_GELU_KINDS = {"gelu": "none", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh"}
_POSITIONS_AFTER_PADDING = ("roberta", "xlm-roberta", "camembert", "mpnet")


def supports(config: Any) -> bool:
    return (
        config.model_type in ("albert", "bert", *_POSITIONS_AFTER_PADDING)
        and config.hidden_act in _GELU_KINDS
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def encode(
    encoder: Any, layers: Sequence[Layer], sequences: Sequence[np.ndarray], mean: bool = False
) -> tuple[Tensor, Tensor]:
    """The pooled vectors, and every token's state before the last layer."""
    config, dtype = encoder.config, layers[0].query.weight.dtype
    hidden_dropout = config.hidden_dropout_prob * encoder.training
    attention_dropout = config.attention_probs_dropout_prob * encoder.training
    packed = pack(sequences, config.pad_token_id or 0)
    hidden = _embed(encoder, packed)
    grid = _Grid(packed, config.num_attention_heads, dtype, hidden.device)
    if config.model_type == "mpnet":
        # Its bias depends on the distance between two tokens alone, so one matrix serves every row.
        grid.mask = grid.mask + encoder.encoder.compute_position_bias(hidden.new_empty(1, grid.width)).to(
            dtype
        )

    for depth, layer in enumerate(layers, start=1):
        source = hidden.to(dtype)
        key, value = linear(source, layer.key), linear(source, layer.value)
        states = hidden
        if mean or depth < len(layers):
            context = grid.attend_all(linear(source, layer.query), key, value, attention_dropout)
        else:
            hidden = hidden[grid.starts]
            context = grid.attend_first(linear(hidden.to(dtype), layer.query), key, value, attention_dropout)
        # A sum of two number formats is slower than a cast and a sum.
        update = dropout(linear(context, layer.merge), hidden_dropout)
        hidden = layer.attention_norm(update.float().add_(hidden))
        wide = linear_gelu(hidden.to(dtype), layer.ffn_in, _GELU_KINDS[config.hidden_act])
        update = dropout(linear(wide, layer.ffn_out), hidden_dropout * layer.drops_output)
        hidden = layer.norm(update.float().add_(hidden))
    lengths = list(map(len, sequences))
    states = states[: sum(lengths)]
    if mean:
        return torch.stack([own.mean(dim=0) for own in hidden[: sum(lengths)].split(lengths)]), states
    albert = config.model_type == "albert"
    return encoder.pooler(hidden).tanh() if albert else encoder.pooler(hidden[:, None]), states


def _embed(encoder: Any, packed: Packed) -> Tensor:
    config, device = encoder.config, encoder.device
    first_position = config.pad_token_id + 1 if config.model_type in _POSITIONS_AFTER_PADDING else 0
    ids = torch.as_tensor(packed.ids[None], device=device)
    positions = torch.as_tensor(packed.positions[None] + first_position, device=device)
    hidden = encoder.embeddings(**embedding_inputs(ids, config), position_ids=positions)
    if config.model_type == "albert":
        hidden = encoder.encoder.embedding_hidden_mapping_in(hidden)
    return hidden.squeeze(0)


class _Grid:
    """Attention for the flat list of tokens. One gather lays them out as rows by heads by columns."""

    def __init__(self, packed: Packed, heads: int, dtype: torch.dtype, device: torch.device) -> None:
        rows, columns, self.starts, tokens, owners = (
            torch.as_tensor(array, device=device)
            for array in (packed.rows, packed.columns, packed.starts, packed.tokens, packed.owners)
        )
        self.heads, self.width = heads, tokens.shape[1]
        head = torch.arange(heads, device=device)
        self.to_cells = (tokens[:, None] * heads + head[:, None]).flatten()
        self.to_tokens = ((rows[:, None] * heads + head) * self.width + columns[:, None]).flatten()
        self.first_rows, self.first_columns = rows[self.starts], columns[self.starts]
        # A token sees its own sequence alone. Empty cells see each other, which keeps their softmax finite.
        apart = (owners[:, :, None] != owners[:, None, :])[:, None]
        self.mask = torch.zeros(apart.shape, dtype=dtype, device=device).masked_fill_(apart, -torch.inf)

    def attend_all(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        context = attend(self._lay_out(query), self._lay_out(key), self._lay_out(value), self.mask, rate)
        return Reorder.apply(context.flatten(0, 2), self.to_tokens, self.to_cells).view(query.shape)

    def attend_first(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        """`query` holds the first token of each sequence."""
        key, value = self._lay_out(key)[self.first_rows], self._lay_out(value)[self.first_rows]
        mask = self.mask[self.first_rows, :, self.first_columns][:, :, None]
        return attend(query.view(len(query), self.heads, 1, -1), key, value, mask, rate).flatten(1)

    def _lay_out(self, values: Tensor) -> Tensor:
        cells = Reorder.apply(values.view(len(self.to_tokens), -1), self.to_cells, self.to_tokens)
        return cells.unflatten(0, (-1, self.heads, self.width))
