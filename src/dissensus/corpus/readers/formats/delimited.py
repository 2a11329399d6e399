"""CSV and its relatives. Rows are numbered as a spreadsheet shows them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from dissensus.corpus.readers.formats.grid import HEAD_ROWS, find_header, grid_chunks
from dissensus.corpus.readers.formats.opening import MAX_CELL_CHARACTERS, open_text, plain_name
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

_MTURK_ENDING = ["approve", "reject"]  # in the header of a batch's results, but not in its rows
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # a lone column shows no separator, so a comma in it belongs to the text
_MAX_LINE_CHARACTERS = 4 * MAX_CELL_CHARACTERS


def delimited_chunks(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Iterator[pd.DataFrame]:
    csv.field_size_limit(max(MAX_CELL_CHARACTERS, csv.field_size_limit()))
    with open_text(path, spec.encoding) as stream:
        lines = _bounded(iter(partial(stream.readline, _MAX_LINE_CHARACTERS), ""), path)
        top = list(islice(lines, HEAD_ROWS))
        delimiters = "\t" + _DELIMITERS if plain_name(path).suffix.lower() == ".tsv" else _DELIMITERS
        heads = {delimiter: _head(top, delimiter, spec.quotes) for delimiter in delimiters}
        delimiter = max(heads, key=lambda delimiter: _fit(heads[delimiter], wanted))
        position, found = find_header(heads[delimiter], wanted)
        if found and len(heads[delimiter][position]) == 1:
            delimiter = _NO_DELIMITER
        rows = _numbered(_parse(chain(top, lines), delimiter, spec.quotes, strict=True), path)
        _, header = next(islice(rows, position, None), (0, []))
        if delimiter == "\t":
            rows = _unswallowed(rows, len(header), path)
        # Without its columns the table is refused anyway, and that is the better message.
        is_read = found or not wanted
        yield from grid_chunks(path, header, _rectangular(rows, header, delimiter, path) if is_read else ())


def _parse(lines: Iterable[str], delimiter: str, quotes: bool, strict: bool) -> Iterator[list[str]]:
    if not quotes:
        return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _head(lines: Sequence[str], delimiter: str, quotes: bool) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the real reading reports it, with its place
        rows.extend(_parse(lines, delimiter, quotes, strict=False))
    return rows


def _fit(head: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, int]:
    """The right delimiter brings out the wanted columns, and rows of one width."""
    position, found = find_header(head, wanted)
    widths = Counter(len(row) for row in head[position:] if len(row) > 1)
    return found, widths[len(head[position])] if head else 0


def _bounded(lines: Iterable[str], path: Path) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) == _MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number}: the line is past the limit of {_MAX_LINE_CHARACTERS:,} characters. "
                "Check that the file is a table, or shorten its texts."
            )
        yield line


def _numbered(rows: Iterable[list[str]], path: Path) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for number, row in enumerate(rows, 1):
            yield number, row
    except csv.Error as error:
        cause = "a quoted cell is not closed properly"
        if "field limit" in str(error):
            cause = (
                f"a cell is past the limit of {MAX_CELL_CHARACTERS:,} characters, or its quote is not closed"
            )
        raise InputError(
            f"{path}, row {number + 1}: {cause}. Correct the cell, or give --no-quotes if quotation marks "
            "in this file are ordinary characters."
        ) from None


def _unswallowed(
    rows: Iterable[tuple[int, list[str]]], width: int, path: Path
) -> Iterator[tuple[int, list[str]]]:
    """Many tab-separated files quote nothing. A text that opens with a quote then takes in the next rows."""
    for number, row in rows:
        lines = "\t".join(row).split("\n")
        if len(lines) > 1 and width > 1 and all(line.count("\t") == width - 1 for line in lines):
            raise InputError(
                f"{path}, row {number}: a quotation mark joins {len(lines):,} whole rows into one. Give "
                "--no-quotes if quotation marks are ordinary characters, or take the tabs out of the text."
            )
        yield number, row


def _rectangular(
    rows: Iterable[tuple[int, list[str]]], header: Sequence[str], delimiter: str, path: Path
) -> Iterator[tuple[int, list[str]]]:
    """A row of another width has its cells under the wrong names, unless the difference is blank."""
    width = len(header)
    named = max((index for index, name in enumerate(header, 1) if name.strip()), default=0)
    if [name.strip().lower() for name in header[:named][-2:]] == _MTURK_ENDING:
        named -= 2
    for number, row in rows:
        if len(row) == width:
            yield number, row
        elif "".join(row).strip():
            if len(row) < named or "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, row {number}: the header has {width} cells and this row has {len(row)}. Put "
                    f"quotes around texts that hold {delimiter!r} or a line break, or remove the row."
                )
            yield number, (row + [""] * width)[:width]
