"""Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from dissensus.corpus.readers.formats.cells import text_cells
from dissensus.corpus.readers.formats.opening import CHUNK_ROWS, MAX_TABLE_BYTES, check_size, open_seekable
from dissensus.corpus.spec import CorpusSpec

_BUFFER_BYTES = 2**18


def check_parquet_size(path: Path) -> None:
    """Parquet packs its own columns, and a text that repeats is stored once."""
    with open_seekable(path, MAX_TABLE_BYTES) as stream:
        size = 0
        for batch in pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False).iter_batches(500):
            size += batch.nbytes
            check_size(path, size, MAX_TABLE_BYTES)


def parquet_chunks(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Iterator[pd.DataFrame]:
    with open_seekable(path, MAX_TABLE_BYTES) as stream:
        start = 1
        # By default a whole row group is read at once, and one may hold the whole file.
        file = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        # pandas stores an index of evenly spaced ids as a description, and not as a column.
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
        ranges = [
            i for i in indexes if isinstance(i, dict) and i["name"] not in (None, *file.schema_arrow.names)
        ]
        for batch in file.iter_batches(CHUNK_ROWS):
            # Arrow types keep long ids whole where a column has gaps; floats would round them.
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            for index in ranges:
                frame[index["name"]] = index["start"] + index["step"] * (start - 1 + np.arange(len(frame)))
            frame.index = pd.RangeIndex(start, start + len(frame), name="row")
            start += len(frame)
            yield text_cells(frame, path)
