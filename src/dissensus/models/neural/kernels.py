"""The encoder's operations, each in the form that is quickest on a CPU in the number format at hand."""

from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dissensus.models.neural.hardware import cpu_has_bf16

_USUAL_ROWS = 2_048


class Dense(NamedTuple):
    """A linear layer's weights, in the number format of the products."""

    weight: Tensor
    bias: Tensor


def cast(layer: nn.Linear, dtype: torch.dtype, scoring: bool) -> Dense:
    """For scoring, the weights also get the layout that oneDNN would otherwise make for each product."""
    weight = layer.weight.to(dtype)
    if scoring and _suits_onednn(weight):
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    return Dense(weight, layer.bias.to(dtype))


def linear(values: Tensor, dense: Dense) -> Tensor:
    if _suits_onednn(values):
        return _OneDnnLinear.apply(values, *dense)
    return functional.linear(values, *dense)


def linear_gelu(values: Tensor, dense: Dense, approximate: str) -> Tensor:
    if _suits_onednn(values) and not torch.is_grad_enabled():
        return torch.ops.mkldnn._linear_pointwise(values, *dense, "gelu", [], approximate)
    return functional.gelu(linear(values, dense), approximate=approximate)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    # On short rows the CPU's fused kernel takes twice as long forwards, and longer still backwards.
    scores = torch.add(mask, query @ key.mT, alpha=query.shape[-1] ** -0.5)
    return dropout(scores.softmax(-1), rate) @ value


def dropout(values: Tensor, rate: float) -> Tensor:
    if not rate:
        return values
    # The CPU draws random numbers one at a time, so take four decisions from each 64-bit draw.
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    bits = draws.view(torch.int16)[: values.numel()].view(values.shape)
    kept = bits.ge_(round(rate * 2**16) - 2**15)  # in place, because bool tensors are not vectorised
    return (values * kept.to(values.dtype)).mul_(1 / (1 - rate))


class Reorder(torch.autograd.Function):
    """`values[there]`, where `back` undoes `there`. A gather serves backwards too, and beats a scatter.

    Rows may be repeated or left out only if their gradient is zero.
    """

    @staticmethod
    def forward(context: Any, values: Tensor, there: Tensor, back: Tensor) -> Tensor:
        context.back = back
        return values.index_select(0, there)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, context.back), None, None


class _OneDnnLinear(torch.autograd.Function):
    """Adds the bias inside the product. torch first copies it to every row, which costs a sixth more."""

    @staticmethod
    def forward(context: Any, values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(values, weight)
        return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, weight = context.saved_tensors
        column_sums = (gradient.new_ones(1, len(gradient)) @ gradient)[0]  # quicker than sum() in bf16
        return gradient @ weight, gradient.T @ values, column_sums


def _suits_onednn(values: Tensor) -> bool:
    return values.dtype == torch.bfloat16 and _has_onednn_bf16()


@cache
def _has_onednn_bf16() -> bool:
    """The two operators are private to torch, so they are used only if they give the public one's result."""
    if not (cpu_has_bf16() and torch.backends.mkldnn.is_available()):
        return False
    values = torch.linspace(-1, 1, 64, dtype=torch.bfloat16).view(8, 8)
    expected = functional.gelu(functional.linear(values, values, values[0]))
    try:
        weight = torch.ops.mkldnn._reorder_linear_weight(values, _USUAL_ROWS)
        found = torch.ops.mkldnn._linear_pointwise(values, weight, values[0], "gelu", [], "none")
        return torch.allclose(found, expected, rtol=0.05, atol=0.05)
    except (AttributeError, RuntimeError, TypeError):
        return False
