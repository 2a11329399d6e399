"""A batch's gradient, computed in the batch's own shape."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dissensus.models.neural.hardware import Hardware
from dissensus.models.neural.losses import Criterion
from dissensus.models.neural.memory import if_it_fits, lack_of_memory
from dissensus.models.neural.network import Encoded, Network

_SHORT_TEXT, _ATTENTION_CELLS = 128, 4 * 512**2


@dataclass
class EagerStep:
    """Takes as many micro-batches as the GPU's memory has so far called for."""

    network: Network
    inputs: Encoded
    criterion: Criterion
    hardware: Hardware
    scaler: torch.amp.GradScaler
    micro_batch: int

    def losses(self, batches: Sequence[np.ndarray]) -> Iterator[Tensor]:
        return map(self.compute, batches)

    def close(self) -> None:
        self.network.zero_grad()

    def compute(self, items: np.ndarray) -> Tensor:
        """Leave the gradient in the network's parameters, and return the loss."""
        while True:
            self.network.zero_grad()
            count = max(math.ceil(len(items) / self.micro_batch), self._least_parts(items))
            parts = np.array_split(items, count)
            if (loss := if_it_fits(self._accumulate, parts)) is not None:
                return loss
            if len(parts[0]) == 1:
                raise lack_of_memory()
            self.micro_batch = math.ceil(len(parts[0]) / 2)

    def _least_parts(self, items: np.ndarray) -> int:
        """A CPU that runs out of memory raises nothing, so long texts are taken a few at a time."""
        lengths = [len(self.inputs.tokens[item]) for item in items]
        if self.hardware.device.type != "cpu" or max(lengths) <= _SHORT_TEXT:
            return 1
        return min(len(items), math.ceil(sum(lengths) * max(lengths) / _ATTENTION_CELLS))

    def _accumulate(self, parts: list[np.ndarray]) -> Tensor:
        targets = list(map(self.criterion.targets, parts))
        # The loss is a mean over votes, and parts of one size may hold different numbers of them.
        votes = [float(target[0].sum()) for target in targets]
        batches, losses = [self.inputs.take(items) for items in parts], []
        known_tokens = sum(int((masks >= 0).sum()) for batch in batches for masks in batch.rationale_masks)
        for batch, target, part_votes in zip(batches, targets, votes, strict=True):
            with self.hardware.autocast():
                logits, rationale_loss = self.network.with_rationale_loss(batch)
            share = max(part_votes, 1) / max(sum(votes), 1)
            wanted = (torch.as_tensor(array, device=self.hardware.device) for array in target)
            loss = self.criterion.loss(logits, *wanted) * share
            loss = loss + rationale_loss / max(known_tokens, 1)
            self.scaler.scale(loss).backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()
