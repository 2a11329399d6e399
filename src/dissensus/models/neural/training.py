"""The training loop."""

import math
from collections.abc import Callable
from contextlib import closing

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from dissensus.models.base import Callback, ModelSettings
from dissensus.models.neural.eager_step import EagerStep
from dissensus.models.neural.hardware import Hardware
from dissensus.models.neural.losses import Criterion
from dissensus.models.neural.memory import keeping_freed_memory
from dissensus.models.neural.network import Encoded, Network
from dissensus.models.neural.static_step import StaticStep

_STEPS_PER_POINT = 25
_POINTS_PER_READING = 10  # on a GPU, where reading the loss stalls the work
# Tokens times layer weights. On an H100 that is a minute, of which compiling saves what it costs.
_WORTH_COMPILING = 7e14


class TrainingSettings(ModelSettings):
    learning_rate: PositiveFloat = 2e-5
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 3
    patience: PositiveInt | None = 2  # null trains all epochs and keeps the last
    warmup: float = Field(0.1, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.01
    max_grad_norm: PositiveFloat = 1.0
    annotator_learning_rate: PositiveFloat = 3e-2  # each has votes in only a few batches
    annotator_weight_decay: NonNegativeFloat = 0.1


class DivergedError(ArithmeticError):
    pass


@keeping_freed_memory()
def train_network(
    network: Network,
    inputs: Encoded,
    criterion: Criterion,
    validate: Callable[[int], float],
    settings: TrainingSettings,
    hardware: Hardware,
    seed: int,
    callback: Callback,
    planned_fits: int = 1,
) -> None:
    """Leave `network` with the weights of the epoch to which `validate` gives the highest score."""
    dataset = criterion.dataset
    steps_per_epoch = math.ceil(len(dataset) / settings.batch_size)
    total = steps_per_epoch * settings.epochs
    optimizer = _optimizer(network, settings)
    scaler = hardware.scaler()
    eager = EagerStep(network, inputs, criterion, hardware, scaler, settings.batch_size)
    static = None
    if hardware.static and network.body.takes_rows:
        work = planned_fits * settings.epochs * sum(map(len, inputs.tokens)) * network.body.weights_per_token
        static = StaticStep(eager, math.ceil(len(dataset) / steps_per_epoch), work >= _WORTH_COMPILING)
    parameters, shuffler = list(network.parameters()), np.random.default_rng(seed)
    curve = _LossCurve(callback, _POINTS_PER_READING if static else 1)
    best_score, best_epoch, best_state, step = -math.inf, 0, None, 0

    gradients: StaticStep | EagerStep = static or eager
    with closing(gradients):
        for epoch in range(1, settings.epochs + 1):
            network.train()
            for loss in gradients.losses(np.array_split(shuffler.permutation(len(dataset)), steps_per_epoch)):
                step += 1
                factor = rate_factor(step, total, settings.warmup)
                for group in optimizer.param_groups:
                    group["lr"] = group.setdefault("peak", group["lr"]) * factor
                # With a fused optimiser none of this waits for the device, not even the scaler.
                scaler.unscale_(optimizer)
                torch.nn.utils.clip_grad_norm_(parameters, settings.max_grad_norm)
                scaler.step(optimizer)
                scaler.update()
                curve.add(step, loss, settings.learning_rate * factor, ends_epoch=step % steps_per_epoch == 0)
                callback.progress(step, total)

            score = validate(epoch)
            if settings.patience is None:
                continue
            if score > best_score:
                best_score, best_epoch = score, epoch
                best_state = {
                    name: value.to("cpu", copy=True) for name, value in network.state_dict().items()
                }
            elif epoch - best_epoch >= settings.patience:
                break
    if best_state is not None:
        network.load_state_dict(best_state)


class _LossCurve:
    """The mean loss of every few steps, which stays on the device until several are due."""

    def __init__(self, callback: Callback, points_per_reading: int) -> None:
        self._callback, self._points_per_reading = callback, points_per_reading
        self._losses: list[Tensor] = []
        self._points: list[tuple[int, float, Tensor]] = []

    def add(self, step: int, loss: Tensor, rate: float, ends_epoch: bool) -> None:
        self._losses.append(loss)
        if ends_epoch or step % _STEPS_PER_POINT == 0:
            self._points.append((step, rate, torch.stack(self._losses).mean()))
            self._losses = []
        if ends_epoch or len(self._points) == self._points_per_reading:
            self._read()

    def _read(self) -> None:
        for step, rate, loss in self._points:
            if not math.isfinite(value := loss.item()):
                raise DivergedError(f"the loss is {value} at step {step}; lower the learning rate")
            self._callback.curve(step, train_loss=value, learning_rate=rate)
        self._points = []


def rate_factor(step: int, total: int, warmup: float) -> float:
    """Linear warm-up, then linear decay. Steps count from 1, and none is wasted on a rate of zero."""
    peak = max(1, round(warmup * total))
    return min(step / peak, (total + 1 - step) / (total + 1 - peak))


def _optimizer(network: Network, settings: TrainingSettings) -> torch.optim.AdamW:
    shared = [weights for name, weights in network.named_parameters() if not name.startswith("annotators.")]
    matrices = [parameter for parameter in shared if parameter.ndim > 1]
    biases_and_norms = [parameter for parameter in shared if parameter.ndim <= 1]
    groups: list[dict] = [{"params": matrices}, {"params": biases_and_norms, "weight_decay": 0.0}]
    if network.annotators is not None:
        own = {"lr": settings.annotator_learning_rate, "weight_decay": settings.annotator_weight_decay}
        groups.append({"params": list(network.annotators.parameters()), **own})
    return torch.optim.AdamW(groups, settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
