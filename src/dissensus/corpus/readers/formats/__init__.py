"""Files of any format, as chunks of text cells.

A chunk is a DataFrame of strings, in which a blank cell is "". Its index is the place in the file.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from dissensus.corpus.readers.formats.delimited import delimited_chunks
from dissensus.corpus.readers.formats.json_files import json_chunks
from dissensus.corpus.readers.formats.opening import MAX_TABLE_BYTES, check_unpacked_size, format_of, readable
from dissensus.corpus.readers.formats.parquet import check_parquet_size, parquet_chunks
from dissensus.corpus.readers.formats.workbook import workbook_chunks
from dissensus.corpus.spec import CorpusSpec

_READERS = {
    "delimited": delimited_chunks,
    "json": json_chunks,
    "parquet": parquet_chunks,
    "xlsx": workbook_chunks,
}


def stream_chunks(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Iterator[pd.DataFrame]:
    """Read `path` piece by piece. The `wanted` columns tell the header from titles above it."""
    with readable(path):
        yield from _READERS[format_of(path)](path, wanted, spec)


def check_table_size(path: Path) -> None:
    """Refuse a file that is too large to be read whole, without keeping any of it."""
    with readable(path):
        if format_of(path) == "parquet":
            check_parquet_size(path)
        else:
            check_unpacked_size(path, MAX_TABLE_BYTES)


def first_columns(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> list[str]:
    first = next(stream_chunks(path, wanted, spec), None)
    return [] if first is None else [name.strip() for name in first if name.strip()]
