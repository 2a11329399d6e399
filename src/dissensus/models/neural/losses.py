"""What a network is trained towards."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from dissensus.corpus.dataset import Dataset
from dissensus.models.perspectives import BIASES, Perspectives, personal_logits

_GROUP_PACE = 0.25  # a group has votes in every batch, so its parameters take smaller steps


def divergence(logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """KL from the targets, averaged over the heads that have one. For one-hot targets, cross-entropy."""
    terms = torch.xlogy(targets, targets) - targets * logits.log_softmax(-1)
    return (terms * class_weights).sum() / targets.sum().clamp(min=1)


def ranked_probability(logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """The squared gaps of the cumulative distributions. The true distribution still has the lowest loss."""
    gaps = (logits.softmax(-1) - targets).cumsum(-1).square().sum(-1)
    return (gaps * (targets * class_weights).sum(-1)).sum() / targets.sum().clamp(min=1)


class AnnotatorTable(nn.Module):
    """The parameters of `Perspectives` while they are trained."""

    pace: Tensor
    lean: Tensor

    def __init__(self, people: Perspectives, rank: int) -> None:
        super().__init__()
        self.people, tastes = people, BIASES + len(people.lean)
        self.steps = nn.Parameter(torch.zeros(people.size, tastes + rank))
        nn.init.normal_(self.steps.data[:, tastes:], std=0.01)
        pace = [0.0, *[1.0] * len(people.names), *[_GROUP_PACE] * (people.size - 1 - len(people.names))]
        self.register_buffer("pace", torch.tensor(pace)[:, None])
        self.register_buffer("lean", torch.tensor(people.lean, dtype=torch.float32))

    @property
    def table(self) -> Tensor:
        return self.steps * self.pace

    def forward(self, outputs: Tensor, items: Tensor, rows: Tensor) -> Tensor:
        """The logits of each vote."""
        own = self.table.index_select(0, rows.flatten()).unflatten(0, rows.shape).sum(dim=1)
        return personal_logits(outputs.index_select(0, items), own, self.lean)


@dataclass(eq=False)
class Criterion:
    dataset: Dataset
    class_weights: Tensor
    ordinal: bool = False
    annotators: AnnotatorTable | None = None

    def __post_init__(self) -> None:
        self._cast = self.annotators and self.dataset.truth.panels
        if self.annotators and self._cast:
            self._rows = self.annotators.people.rows(self._cast)

    def most_rows(self, items: int) -> int:
        """Of `targets`, for any batch of so many items."""
        return int(np.sort(self._cast.sizes)[-items:].sum()) if self._cast else items

    def targets(self, items: np.ndarray) -> list[np.ndarray]:
        """The distributions to learn, and what else `loss` needs. A row of zeros in each adds nothing.

        They are items by heads by classes or, for perspectives, votes by classes.
        """
        codes = np.eye(self.dataset.targets.shape[1] + 1, dtype=np.float32)[:, 1:]
        if cast := self._cast:
            votes, owners = cast.entries(items), np.arange(len(items)).repeat(cast.sizes[items])
            return [codes[cast.labels[votes] + 1], owners, self._rows[votes]]
        if self.dataset.annotator_votes is None:
            return [self.dataset.targets[items, None].astype(np.float32)]
        return [codes[self.dataset.annotator_votes[items].toarray().astype(np.int64)]]

    def loss(self, outputs: Tensor, targets: Tensor, *voters: Tensor) -> Tensor:
        logits = self.annotators(outputs, *voters) if self.annotators else outputs
        loss = divergence(logits, targets, self.class_weights)
        return loss + ranked_probability(logits, targets, self.class_weights) if self.ordinal else loss
