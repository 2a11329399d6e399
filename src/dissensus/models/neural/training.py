"""The training loop."""

import math
from collections.abc import Callable

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from dissensus.corpus.dataset import Dataset
from dissensus.models.base import Callback, ModelSettings
from dissensus.models.neural.hardware import Hardware
from dissensus.models.neural.memory import if_it_fits, keeping_freed_memory, lack_of_memory
from dissensus.models.neural.network import Encoded, Network

_STEPS_PER_POINT = 25  # reading the loss makes a GPU wait
_SHORT_TEXT, _ATTENTION_CELLS = 128, 4 * 512**2


class TrainingSettings(ModelSettings):
    learning_rate: PositiveFloat = 2e-5
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 3
    patience: PositiveInt | None = 2  # null trains all epochs and keeps the last
    warmup: float = Field(0.1, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.01
    max_grad_norm: PositiveFloat = 1.0


class DivergedError(ArithmeticError):
    pass


@keeping_freed_memory()
def train_network(
    network: Network,
    inputs: Encoded,
    dataset: Dataset,
    validate: Callable[[int], float],
    settings: TrainingSettings,
    hardware: Hardware,
    seed: int,
    callback: Callback,
) -> None:
    """Leave `network` with the weights of the epoch to which `validate` gives the highest score."""
    steps_per_epoch = math.ceil(len(dataset) / settings.batch_size)
    total = steps_per_epoch * settings.epochs
    optimizer = _optimizer(network, settings)
    scaler = hardware.scaler()
    gradients = _Gradients(network, inputs, dataset, settings, hardware, scaler)
    shuffler = np.random.default_rng(seed)
    best_score, best_epoch, best_state = -math.inf, 0, None
    step, losses = 0, []

    for epoch in range(1, settings.epochs + 1):
        network.train()
        for rows in np.array_split(shuffler.permutation(len(dataset)), steps_per_epoch):
            step += 1
            for group in optimizer.param_groups:
                group["lr"] = settings.learning_rate * rate_factor(step, total, settings.warmup)
            losses.append(gradients.compute(rows))
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(network.parameters(), settings.max_grad_norm)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            if step % _STEPS_PER_POINT == 0 or step % steps_per_epoch == 0:
                mean_loss, losses = torch.stack(losses).mean().item(), []
                if not math.isfinite(mean_loss):
                    raise DivergedError(f"the loss is {mean_loss} at step {step}; lower the learning rate")
                callback.curve(step, train_loss=mean_loss, learning_rate=optimizer.param_groups[0]["lr"])
            callback.progress(step, total)

        score = validate(epoch)
        if settings.patience is None:
            continue
        if score > best_score:
            best_score, best_epoch = score, epoch
            best_state = {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= settings.patience:
            break
    if best_state is not None:
        network.load_state_dict(best_state)


class _Gradients:
    """Computes a batch's gradient, in as many micro-batches as the GPU's memory has so far called for."""

    def __init__(
        self,
        network: Network,
        inputs: Encoded,
        dataset: Dataset,
        settings: TrainingSettings,
        hardware: Hardware,
        scaler: torch.amp.GradScaler,
    ) -> None:
        self.network, self.inputs, self.dataset = network, inputs, dataset
        self.hardware, self.scaler = hardware, scaler
        weights = dataset.class_weights(settings.class_weight)
        self.class_weights = torch.as_tensor(weights, dtype=torch.float32, device=hardware.device)
        self.micro_batch = settings.batch_size

    def compute(self, rows: np.ndarray) -> Tensor:
        """Leave the gradient in the network's parameters, and return the loss."""
        while True:
            parts = np.array_split(
                rows, max(math.ceil(len(rows) / self.micro_batch), self._least_parts(rows))
            )
            if (loss := if_it_fits(self._accumulate, parts)) is not None:
                return loss
            self.network.zero_grad()
            if len(parts[0]) == 1:
                raise lack_of_memory()
            self.micro_batch = math.ceil(len(parts[0]) / 2)

    def _least_parts(self, rows: np.ndarray) -> int:
        """A CPU that runs out of memory raises nothing, so long texts are taken a few at a time."""
        lengths = [len(self.inputs.tokens[row]) for row in rows]
        if self.hardware.device.type != "cpu" or max(lengths) <= _SHORT_TEXT:
            return 1
        return min(len(rows), math.ceil(sum(lengths) * max(lengths) / _ATTENTION_CELLS))

    def _accumulate(self, parts: list[np.ndarray]) -> Tensor:
        targets = [_targets(self.dataset, rows) for rows in parts]
        # The loss is a mean over votes, and parts of one size may hold different numbers of them.
        votes = [float(target.sum()) for target in targets]
        batches, losses = [self.inputs.take(rows) for rows in parts], []
        known_tokens = sum(int((masks >= 0).sum()) for batch in batches for masks in batch.rationale_masks)
        for batch, target, part_votes in zip(batches, targets, votes, strict=True):
            with self.hardware.autocast():
                logits, rationale_loss = self.network.with_rationale_loss(batch)
            share = max(part_votes, 1) / max(sum(votes), 1)
            loss = divergence(logits, target.to(self.hardware.device), self.class_weights) * share
            loss = loss + rationale_loss / max(known_tokens, 1)
            self.scaler.scale(loss).backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()


def rate_factor(step: int, total: int, warmup: float) -> float:
    """Linear warm-up, then linear decay. Steps count from 1, and none is wasted on a rate of zero."""
    peak = max(1, round(warmup * total))
    return min(step / peak, (total + 1 - step) / (total + 1 - peak))


def divergence(logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """KL from the targets, averaged over the heads that have one. For one-hot targets, cross-entropy."""
    terms = torch.xlogy(targets, targets) - targets * logits.log_softmax(-1)
    return (terms * class_weights).sum() / targets.sum().clamp(min=1)


def _targets(dataset: Dataset, rows: np.ndarray) -> Tensor:
    """Items by heads by classes; all zero where an annotator did not vote."""
    if dataset.annotator_votes is None:
        return torch.as_tensor(dataset.targets[rows, None], dtype=torch.float32)
    votes = torch.as_tensor(dataset.annotator_votes[rows].toarray(), dtype=torch.int64)
    return torch.nn.functional.one_hot(votes, dataset.targets.shape[1] + 1)[..., 1:].float()


def _optimizer(network: Network, settings: TrainingSettings) -> torch.optim.AdamW:
    matrices = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    biases_and_norms = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
    groups: list[dict] = [{"params": matrices}, {"params": biases_and_norms, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
