"""Find the weights of a BERT-like Hugging Face model, layer by layer."""

from typing import Any, NamedTuple

import torch
from torch import nn

from dissensus.models.neural.kernels import Dense


class Layer(NamedTuple):
    query: Dense
    key: Dense
    value: Dense
    merge: Dense
    widen: Dense
    narrow: Dense
    attention_norm: nn.LayerNorm
    norm: nn.LayerNorm
    drops_output: bool


def cast_layers(encoder: Any, dtype: torch.dtype) -> list[Layer]:
    """The layers in the order in which they run. One that runs many times is cast once."""
    config = encoder.config
    if config.model_type != "albert":
        return [_bert_layer(layer, dtype) for layer in encoder.encoder.layer]
    groups = [
        [_albert_layer(layer, dtype) for layer in group.albert_layers]
        for group in encoder.encoder.albert_layer_groups
    ]
    depth = config.num_hidden_layers
    return [layer for step in range(depth) for layer in groups[step * len(groups) // depth]]


def _bert_layer(layer: Any, dtype: torch.dtype) -> Layer:
    attention, output = layer.attention.self, layer.attention.output
    return Layer(
        query=_cast(attention.query, dtype),
        key=_cast(attention.key, dtype),
        value=_cast(attention.value, dtype),
        merge=_cast(output.dense, dtype),
        widen=_cast(layer.intermediate.dense, dtype),
        narrow=_cast(layer.output.dense, dtype),
        attention_norm=output.LayerNorm,
        norm=layer.output.LayerNorm,
        drops_output=True,
    )


def _albert_layer(layer: Any, dtype: torch.dtype) -> Layer:
    attention = layer.attention
    return Layer(
        query=_cast(attention.query, dtype),
        key=_cast(attention.key, dtype),
        value=_cast(attention.value, dtype),
        merge=_cast(attention.dense, dtype),
        widen=_cast(layer.ffn, dtype),
        narrow=_cast(layer.ffn_output, dtype),
        attention_norm=attention.LayerNorm,
        norm=layer.full_layer_layer_norm,
        drops_output=False,
    )


def _cast(linear: nn.Linear, dtype: torch.dtype) -> Dense:
    return Dense(linear.weight.to(dtype), linear.bias.to(dtype))
