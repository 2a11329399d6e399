"""The forward pass of BERT-like encoders on packed rows, with the weights of the Hugging Face model.

It gives the padded model's pooled vector and gradients. Only the first token is pooled, so the last
layer is computed for that token alone.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dissensus.models.neural.packing import pack

_GELU_KINDS = {"gelu": "none", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh"}
_POSITIONS_AFTER_PADDING = ("roberta", "xlm-roberta", "camembert")


class _Layer(NamedTuple):
    projections: tuple[nn.Linear, nn.Linear, nn.Linear]  # query, key, value
    merge: nn.Linear
    attention_norm: nn.LayerNorm
    widen: nn.Linear
    narrow: nn.Linear
    norm: nn.LayerNorm
    drops_output: bool


def supports(config: Any) -> bool:
    return (
        config.model_type in ("albert", "bert", *_POSITIONS_AFTER_PADDING)
        and config.hidden_act in _GELU_KINDS
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def pooled(encoder: Any, sequences: Sequence[np.ndarray]) -> Tensor:
    config, device = encoder.config, encoder.device
    packed = pack(sequences, config.pad_token_id or 0)
    ids, positions, owners, rows, columns = (
        torch.as_tensor(array, device=device)
        for array in (packed.ids, packed.positions, packed.owners, packed.rows, packed.columns)
    )
    if config.model_type in _POSITIONS_AFTER_PADDING:
        positions = positions + config.pad_token_id + 1
    hidden = encoder.embeddings(input_ids=ids, position_ids=positions, token_type_ids=torch.zeros_like(ids))
    if config.model_type == "albert":
        hidden = encoder.encoder.embedding_hidden_mapping_in(hidden).float()

    mixed = torch.is_autocast_enabled(device.type)
    dtype = torch.get_autocast_dtype(device.type) if mixed else hidden.dtype
    # A token sees its own sequence alone. Padding sees padding, which keeps its softmax finite.
    apart = (owners[:, :, None] != owners[:, None, :])[:, None]
    mask = torch.zeros(apart.shape, dtype=dtype, device=device).masked_fill_(apart, -torch.inf)
    hidden_dropout = config.hidden_dropout_prob * encoder.training
    attention_dropout = config.attention_probs_dropout_prob * encoder.training

    layers = _layers(encoder)
    for depth, layer in enumerate(layers, start=1):
        source = hidden.to(dtype)
        key, value = (_split_heads(project(source), config) for project in layer.projections[1:])
        if depth == len(layers):
            hidden = hidden[rows, columns][:, None]
            source, key, value, mask = hidden, key[rows], value[rows], mask[rows, :, columns][:, :, None]
        query = _split_heads(layer.projections[0](source), config)
        context = _attend(query, key, value, mask, attention_dropout).transpose(1, 2).flatten(2)
        hidden = layer.attention_norm(hidden + dropout(layer.merge(context), hidden_dropout))
        wide = functional.gelu(layer.widen(hidden), approximate=_GELU_KINDS[config.hidden_act])
        hidden = layer.norm(hidden + dropout(layer.narrow(wide), hidden_dropout * layer.drops_output))
    return encoder.pooler(hidden[:, 0]).tanh() if config.model_type == "albert" else encoder.pooler(hidden)


def dropout(values: Tensor, rate: float) -> Tensor:
    if not rate:
        return values
    if values.device.type != "cpu":
        return functional.dropout(values, rate)
    # The CPU draws random numbers one at a time, so take four decisions from each 64-bit draw.
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    bits = draws.view(torch.int16)[: values.numel()].view(values.shape)
    return values * (bits >= round(rate * 2**16) - 2**15).to(values.dtype) * (1 / (1 - rate))


def _split_heads(values: Tensor, config: Any) -> Tensor:
    return values.unflatten(-1, (config.num_attention_heads, -1)).transpose(1, 2)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    if query.device.type != "cpu" or not (rate or query.requires_grad):
        return functional.scaled_dot_product_attention(query, key, value, mask, dropout_p=rate)
    # The CPU's fused kernel is slow backwards on short rows.
    scores = torch.add(mask, query @ key.transpose(-1, -2), alpha=query.shape[-1] ** -0.5)
    return dropout(scores.softmax(-1), rate) @ value


def _layers(encoder: Any) -> list[_Layer]:
    config = encoder.config
    if config.model_type != "albert":
        return [_bert_layer(layer) for layer in encoder.encoder.layer]
    depth, groups = config.num_hidden_layers, encoder.encoder.albert_layer_groups
    shared = (groups[step * len(groups) // depth] for step in range(depth))
    return [_albert_layer(layer) for group in shared for layer in group.albert_layers]


def _bert_layer(layer: Any) -> _Layer:
    attention, output = layer.attention.self, layer.attention.output
    return _Layer(
        (attention.query, attention.key, attention.value),
        output.dense,
        output.LayerNorm,
        layer.intermediate.dense,
        layer.output.dense,
        layer.output.LayerNorm,
        drops_output=True,
    )


def _albert_layer(layer: Any) -> _Layer:
    attention = layer.attention
    return _Layer(
        (attention.query, attention.key, attention.value),
        attention.dense,
        attention.LayerNorm,
        layer.ffn,
        layer.ffn_output,
        layer.full_layer_layer_norm,
        drops_output=False,
    )
