"""Find the weights of a BERT-like Hugging Face model, layer by layer."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import nn

from dissensus.models.neural.kernels import Dense

Cast = Callable[[nn.Linear], Dense]


class Layer(NamedTuple):
    query: Dense
    key: Dense
    value: Dense
    merge: Dense
    ffn_in: Dense
    ffn_out: Dense
    attention_norm: nn.LayerNorm
    norm: nn.LayerNorm
    drops_output: bool


def cast_layers(encoder: Any, cast: Cast) -> list[Layer]:
    """The layers in the order in which they run. One that runs many times is cast once."""
    config = encoder.config
    if config.model_type == "mpnet":
        return [_mpnet_layer(layer, cast) for layer in encoder.encoder.layer]
    if config.model_type != "albert":
        return [_bert_layer(layer, cast) for layer in encoder.encoder.layer]
    groups = [
        [_albert_layer(layer, cast) for layer in group.albert_layers]
        for group in encoder.encoder.albert_layer_groups
    ]
    depth = config.num_hidden_layers
    return [layer for step in range(depth) for layer in groups[step * len(groups) // depth]]


def _bert_layer(layer: Any, cast: Cast) -> Layer:
    attention, output = layer.attention.self, layer.attention.output
    projections = attention.query, attention.key, attention.value, output.dense
    return _with_feed_forward(layer, projections, output.LayerNorm, cast)


def _mpnet_layer(layer: Any, cast: Cast) -> Layer:
    attention = layer.attention.attn
    projections = attention.q, attention.k, attention.v, attention.o
    return _with_feed_forward(layer, projections, layer.attention.LayerNorm, cast)


def _with_feed_forward(layer: Any, projections: tuple, attention_norm: Any, cast: Cast) -> Layer:
    query, key, value, merge, ffn_in, ffn_out = map(
        cast, (*projections, layer.intermediate.dense, layer.output.dense)
    )
    return Layer(
        query, key, value, merge, ffn_in, ffn_out, attention_norm, layer.output.LayerNorm, drops_output=True
    )


def _albert_layer(layer: Any, cast: Cast) -> Layer:
    attention = layer.attention
    return Layer(
        query=cast(attention.query),
        key=cast(attention.key),
        value=cast(attention.value),
        merge=cast(attention.dense),
        ffn_in=cast(layer.ffn),
        ffn_out=cast(layer.ffn_output),
        attention_norm=attention.LayerNorm,
        norm=layer.full_layer_layer_norm,
        drops_output=False,
    )
