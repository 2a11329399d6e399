"""Lay a batch out in rows of a fixed width, so that a whole corpus needs few tensor shapes."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from dissensus.models.neural.packing import first_fit

A = TypeVar("A")

_SHARED_WIDTH, _OWN_WIDTH = 128, 16  # the narrowest row that texts share, and that has one alone
EMPTY = -1


class Rows(NamedTuple, Generic[A]):
    ids: A  # rows by width, and so are the next two
    positions: A  # in the token's own sequence
    owners: A  # its sequence, or EMPTY
    starts: A  # per sequence, its first cell, counted through all rows


def lay_out(sequences: Sequence[np.ndarray], shared: bool, pad_id: int) -> Rows[np.ndarray]:
    """With several sequences in a row if `shared`, or else a row for each."""
    lengths = np.array([len(sequence) for sequence in sequences])
    if shared:
        width = round_up(max(lengths.max(), _SHARED_WIDTH), digits=1)
        rows, columns = first_fit(lengths.tolist(), width)
        shape, starts = (round_up(rows.max() + 1, digits=4), width), rows * width + columns
    else:
        width = round_up(max(lengths.max(), _OWN_WIDTH), digits=2)
        shape, starts = (len(lengths), width), np.arange(len(lengths)) * width
    owners = np.repeat(np.arange(len(lengths)), lengths)
    positions = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    cells = np.empty((3, shape[0] * width), np.int64)
    cells[:] = [[pad_id], [0], [EMPTY]]
    cells[:, starts[owners] + positions] = np.concatenate(sequences), positions, owners
    ids, positions, owners = cells.reshape(3, *shape)
    return Rows(ids, positions, owners, starts)


def round_up(number: int, digits: int) -> int:
    """To so many significant binary digits."""
    step = 1 << max(0, int(number).bit_length() - digits)
    return -(-int(number) // step) * step
