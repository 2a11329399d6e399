"""What a network is trained towards."""

import numpy as np
import torch
from torch import Tensor

from dissensus.corpus.dataset import Dataset


def divergence(logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """KL from the targets, averaged over the heads that have one. For one-hot targets, cross-entropy."""
    terms = torch.xlogy(targets, targets) - targets * logits.log_softmax(-1)
    return (terms * class_weights).sum() / targets.sum().clamp(min=1)


def head_targets(dataset: Dataset, items: np.ndarray) -> np.ndarray:
    """Items by heads by classes; all zero where an annotator did not vote."""
    if dataset.annotator_votes is None:
        return dataset.targets[items, None].astype(np.float32)
    codes = np.eye(dataset.targets.shape[1] + 1, dtype=np.float32)[:, 1:]
    return codes[dataset.annotator_votes[items].toarray().astype(np.int64)]
