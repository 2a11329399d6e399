"""Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from dissensus.corpus.readers.formats.cells import text_cells
from dissensus.corpus.readers.formats.opening import CHUNK_ROWS, MAX_TABLE_BYTES, open_seekable
from dissensus.corpus.spec import CorpusSpec


def parquet_chunks(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Iterator[pd.DataFrame]:
    with open_seekable(path, MAX_TABLE_BYTES) as stream:
        start = 1
        for batch in pq.ParquetFile(stream).iter_batches(CHUNK_ROWS):
            # Arrow types keep long ids whole where a column has gaps; floats would round them.
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            frame.index = pd.RangeIndex(start, start + len(frame), name="row")
            start += len(frame)
            yield text_cells(frame, path)
