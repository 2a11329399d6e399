"""For JSON layouts of a fixed shape: each record becomes rows of a table."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dissensus.corpus.readers.formats.json_files import json_records, record_chunks
from dissensus.corpus.readers.sources import Source
from dissensus.corpus.readers.table import Table, build_table, with_authors
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

Row = dict[str, Any]
RowsOf = Callable[[dict[str, Any], Source], list[Row]]


def records_table(sources: Sequence[Source], spec: CorpusSpec, shape: str, rows_of: RowsOf) -> Table:
    """`shape` words what `rows_of` expects of a record, for the error where it meets something else."""
    parts = ((s.name, s.split, record_chunks(s.path, _rows(s, spec, shape, rows_of))) for s in sources)
    return with_authors(build_table(parts), sources)


def _rows(source: Source, spec: CorpusSpec, shape: str, rows_of: RowsOf) -> Iterator[tuple[int, Row]]:
    records = json_records(source.path, ["annotations", "post_tokens"], spec)
    remedy = "Correct it, or name the file's columns, as in --text COL --vote-list COL."
    return flattened(
        source.path, records, lambda record: rows_of(record, source), f"this is not {shape}", remedy
    )


def flattened(
    path: Path,
    records: Iterator[tuple[int, Row]],
    rows_of: Callable[[Row], list[Row]],
    problem: str,
    remedy: str,
) -> Iterator[tuple[int, Row]]:
    """Each record's rows, under its number. `problem` and `remedy` word a record of another shape."""
    for number, record in records:
        try:
            rows = rows_of(record)
        except InputError as error:  # a ValueError too, but worded already
            raise InputError(f"{path}, record {number}: {error}") from None
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{path}, record {number}: {problem} ({cause}). {remedy}") from None
        yield from ((number, row) for row in rows)
