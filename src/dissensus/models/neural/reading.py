"""Run texts through a trained body, in batches of similar length."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

from dissensus.models.neural.hardware import Hardware
from dissensus.models.neural.memory import if_it_fits, keeping_freed_memory, lack_of_memory
from dissensus.models.neural.network import Body
from dissensus.models.neural.padding import sent

_TOKENS_PER_BATCH = {"cpu": 2_048, "cuda": 32_768, "mps": 8_192}


class Reader:
    """Halves its batches whenever the GPU runs out of memory, and keeps that size."""

    def __init__(self, device: torch.device) -> None:
        self.tokens_per_batch = _TOKENS_PER_BATCH[device.type]

    @torch.no_grad()
    def read(self, body: Body, sequences: Sequence[np.ndarray], hardware: Hardware) -> Tensor:
        """The body's vector for each sequence."""
        lengths = np.array([len(sequence) for sequence in sequences])
        vectors = torch.empty(len(sequences), body.width, device=hardware.device)
        waiting = lengths.argsort(kind="stable")
        # Handing memory back takes time, which a short request cannot spare.
        several = lengths.sum() > self.tokens_per_batch
        with keeping_freed_memory() if several else nullcontext(), hardware.autocast():
            while len(waiting):
                for rows in self._batches(waiting, lengths):
                    batch = if_it_fits(body, [sequences[row] for row in rows])
                    if batch is None:
                        self._halve(lengths[rows])
                        break
                    vectors[sent(rows, hardware.device)] = batch.float()
                    waiting = waiting[len(rows) :]
        return vectors

    def _batches(self, rows: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
        numbers = lengths[rows].cumsum() // self.tokens_per_batch
        return np.split(rows, np.flatnonzero(np.diff(numbers)) + 1)

    def _halve(self, failed_lengths: np.ndarray) -> None:
        if len(failed_lengths) == 1:
            raise lack_of_memory()
        self.tokens_per_batch = max(1, min(self.tokens_per_batch, int(failed_lengths.sum())) // 2)
