"""Lay a batch of token sequences end to end, so that almost nothing is padding.

The linear layers take one flat list of tokens. Attention takes the same tokens in a grid of a few rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Sizes are rounded up, because few distinct shapes keep the CPU's kernel cache small and warm.
_TOKEN_STEP, _SHORT_TOKEN_STEP, _SHORT = 32, 8, 256
_WIDTH_STEP = 16
_MIN_WIDTH = 48


@dataclass(frozen=True)
class Packed:
    """The list ends in filler, which lies in an empty cell of the grid. Empty cells hold filler."""

    ids: np.ndarray  # per token of the list
    positions: np.ndarray  # its place in its own sequence
    rows: np.ndarray  # its cell
    columns: np.ndarray
    starts: np.ndarray  # per sequence, its first token
    tokens: np.ndarray  # per cell of the grid, its token
    owners: np.ndarray  # its sequence, or -1 if it is empty


def pack(sequences: Sequence[np.ndarray], pad_id: int) -> Packed:
    lengths = np.array([len(sequence) for sequence in sequences])
    real, starts = lengths.sum(), lengths.cumsum() - lengths
    filler = _round_up(real + 1, _TOKEN_STEP if real > _SHORT else _SHORT_TOKEN_STEP) - real
    ids = np.concatenate([*sequences, np.full(filler, pad_id)])
    owners = np.repeat(np.arange(len(lengths)), lengths)
    positions = np.pad(np.arange(real) - starts[owners], (0, filler))

    # The CPU sums bf16 products in pairs. From an even column, a sequence is rounded alike in any batch.
    # The filler's cell is placed as one more sequence, the last.
    width, first_rows, first_columns = _smallest_grid([*(lengths + lengths % 2), 2])
    owners = np.pad(owners, (0, filler), constant_values=-1)
    rows, columns = first_rows[owners], first_columns[owners] + positions
    tokens = np.full((rows.max() + 1, width), real)
    tokens[rows[:real], columns[:real]] = np.arange(real)
    return Packed(ids, positions, rows, columns, starts, tokens, owners[tokens])


def _smallest_grid(lengths: list[int]) -> tuple[int, np.ndarray, np.ndarray]:
    narrowest = _round_up(max(max(lengths), min(sum(lengths), _MIN_WIDTH)), _WIDTH_STEP)
    layouts = {width: first_fit(lengths, width) for width in (narrowest, narrowest + _WIDTH_STEP)}
    width = min(layouts, key=lambda width: width**2 * (layouts[width][0].max() + 1))
    return width, *layouts[width]


def first_fit(lengths: list[int], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each one's row and column. Longest first, each into the first row with room."""
    rows, columns = np.zeros((2, len(lengths)), int)
    used = np.zeros(len(lengths), int)
    for index in np.argsort(lengths, kind="stable")[::-1]:
        row = (used <= width - lengths[index]).argmax()
        rows[index], columns[index] = row, used[row]
        used[row] += lengths[index]
    return rows, columns


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step
