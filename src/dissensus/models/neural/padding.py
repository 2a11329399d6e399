"""Run a batch through a network that needs padding, with little of it."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

_GPU_FACTOR = 32


def in_length_groups(
    sequences: Sequence[np.ndarray],
    pad_id: int,
    spare: int,
    device: torch.device,
    run: Callable[[Tensor, Tensor], Tensor],
) -> Tensor:
    """Call `run(ids, mask)` on groups of similar length; the rows come back in the order given.

    `spare` is the number of padding tokens that cost a CPU as much as one more call.
    """
    spare *= 1 if device.type == "cpu" else _GPU_FACTOR
    order = np.argsort([-len(sequence) for sequence in sequences], kind="stable")
    groups: list[list[np.ndarray]] = []
    padding = spare
    for sequence in (sequences[index] for index in order):
        padding += len(groups[-1][0]) - len(sequence) if groups else 0
        if padding >= spare:
            groups.append([])
            padding = 0
        groups[-1].append(sequence)
    outputs = [run(*pad(group, pad_id, device)) for group in groups]
    return torch.cat(outputs)[sent(order.argsort(), device)]


def pad(sequences: Sequence[np.ndarray], pad_id: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The ids, and a mask of the real ones."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id)
    ids[mask] = np.concatenate(sequences)
    return sent(ids, device), sent(mask, device)


def sent(array: np.ndarray, device: torch.device) -> Tensor:
    """On the device. A plain copy would first wait for all of a GPU's work."""
    if device.type == "cuda" and array.size:
        return torch.as_tensor(array).pin_memory().to(device, non_blocking=True)
    return torch.as_tensor(array, device=device)


def last_states(states: Tensor, mask: Tensor) -> Tensor:
    """Of each row's last real token."""
    return states[torch.arange(len(states), device=states.device), mask.sum(dim=1) - 1]
