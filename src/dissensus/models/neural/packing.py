"""Lay a batch of token sequences end to end in a few rows, so that almost nothing is padding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_WIDTH_STEP = 16  # few distinct shapes keep the CPU's kernel cache small and warm
_MIN_WIDTH = 48


@dataclass(frozen=True)
class Packed:
    ids: np.ndarray  # rows by width
    positions: np.ndarray  # each token's place in its own sequence
    owners: np.ndarray  # the sequence that each token belongs to, or -1 for padding
    rows: np.ndarray  # where each sequence starts
    columns: np.ndarray


def pack(sequences: Sequence[np.ndarray], pad_id: int) -> Packed:
    lengths = [len(sequence) for sequence in sequences]
    least = max(max(lengths), min(sum(lengths), _MIN_WIDTH))
    narrowest = -(-least // _WIDTH_STEP) * _WIDTH_STEP
    layouts = {width: _first_fit(lengths, width) for width in (narrowest, narrowest + _WIDTH_STEP)}
    width = min(layouts, key=lambda width: width * (layouts[width][0].max() + 1))
    rows, columns = layouts[width]

    shape = (rows.max() + 1, width)
    packed = Packed(np.full(shape, pad_id), np.zeros(shape, int), np.full(shape, -1), rows, columns)
    for index, sequence in enumerate(sequences):
        place = rows[index], slice(columns[index], columns[index] + len(sequence))
        packed.ids[place] = sequence
        packed.positions[place] = np.arange(len(sequence))
        packed.owners[place] = index
    return packed


def _first_fit(lengths: list[int], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Longest first, each into the first row with room."""
    rows, columns = np.zeros((2, len(lengths)), int)
    used = np.zeros(len(lengths), int)
    for index in np.argsort(lengths, kind="stable")[::-1]:
        row = np.argmax(used + lengths[index] <= width)
        rows[index], columns[index] = row, used[row]
        used[row] += lengths[index]
    return rows, columns
