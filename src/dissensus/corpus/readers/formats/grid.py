"""What delimited files and sheets share: a header somewhere near the top, and rows below it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dissensus.corpus.readers.formats.opening import CHUNK_ROWS, check_width
from dissensus.corpus.readers.spelling import matching_names

HEAD_ROWS = 50
_CHUNK_CELLS = 1_000_000


def find_header(head: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, int]:
    """The index of the header row, and how many of the `wanted` columns it has.

    Where no row has any, it is the first full row, so that an error can list the real columns.
    """
    found = [sum(bool(matching_names(name, row)) for name in wanted) for row in head]
    if any(found):
        return found.index(max(found)), max(found)
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    usual = Counter(count for count in filled if count).most_common(1)
    width = usual[0][0] if usual else 0
    enough = width - 1 if width > 2 else width  # pandas and R leave the first column without a name
    return next((index for index, count in enumerate(filled) if count >= enough), 0), 0


def grid_chunks(
    path: Path, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]]
) -> Iterator[pd.DataFrame]:
    """`rows` are numbered, and as wide as the header. A header alone gives one chunk without rows."""
    check_width(path, len(header))
    remaining = iter(rows)
    size = min(CHUNK_ROWS, _CHUNK_CELLS // max(len(header), 1))
    while True:
        # One flat list, because the garbage collector would scan a list per row again and again.
        numbers: list[int] = []
        flat: list[str] = []
        for number, row in islice(remaining, size):
            numbers.append(number)
            flat += row
        cells = pa.array(flat, pa.large_string())
        columns = {
            n: pd.array(cells.take(np.arange(n, len(flat), len(header))), dtype="str")
            for n in range(len(header))
        }
        chunk = pd.DataFrame(columns, pd.Index(numbers, dtype="int64", name="row"))
        yield chunk.set_axis(pd.Index(header, dtype="str"), axis=1)
        if len(numbers) < size:
            return
