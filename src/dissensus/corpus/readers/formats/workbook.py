"""Excel workbooks. The sheet is the one that has the wanted columns."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.formats.cells import cell_text
from dissensus.corpus.readers.formats.grid import HEAD_ROWS, find_header, grid_chunks
from dissensus.corpus.readers.formats.opening import MAX_DOCUMENT_BYTES, check_size, open_seekable
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown


def workbook_chunks(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Iterator[pd.DataFrame]:
    with _sheets(path) as sheets:
        sheet = _choose_sheet(sheets, wanted, spec, path)
        position, _ = find_header(list(islice(_rows(sheet), HEAD_ROWS)), wanted)
        rows = islice(enumerate(_rows(sheet), 1), position, None)
        _, header = next(rows, (0, []))
        blank = [""] * len(header)
        yield from grid_chunks(path, header, ((n, (row + blank)[: len(header)]) for n, row in rows))


def fitting_sheets(path: Path, wanted: Sequence[str]) -> list[str]:
    """Those with any of the `wanted` columns; all, if none has."""
    with _sheets(path) as sheets:
        return [name for name, found in _found(sheets, wanted).items() if found] or list(sheets)


def _found(sheets: dict[str, Any], wanted: Sequence[str]) -> dict[str, int]:
    return {name: find_header(list(islice(_rows(s), HEAD_ROWS)), wanted)[1] for name, s in sheets.items()}


@contextmanager
def _sheets(path: Path) -> Iterator[dict[str, Any]]:
    from openpyxl import load_workbook

    with open_seekable(path, MAX_DOCUMENT_BYTES) as stream:
        check_size(
            path, sum(part.file_size for part in zipfile.ZipFile(stream).infolist()), MAX_DOCUMENT_BYTES
        )
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                workbook = load_workbook(stream, read_only=True, data_only=True)
            yield {sheet.title: sheet for sheet in workbook.worksheets}
        except InputError:
            raise
        except (KeyError, ValueError, SyntaxError) as error:  # a missing part, or broken XML
            raise InputError(f"{path}: the workbook is damaged ({error}). Save it again.") from None


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    for row in sheet.iter_rows(values_only=True):
        # Excel stores the first half of a Windows line end as this escape.
        yield [cell_text(value).replace("_x000D_", "") for value in row]


def _choose_sheet(sheets: dict[str, Any], wanted: Sequence[str], spec: CorpusSpec, path: Path) -> Any:
    if spec.sheet is not None:
        if not (named := matching_names(spec.sheet, list(sheets))):
            raise InputError(f"{path}: {unknown('sheet', spec.sheet, sheets)}")
        return sheets[named[0]]
    found = _found(sheets, wanted)
    best = [name for name in sheets if found[name] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        readings = {"if each sheet is one annotator": options(annotator_from="sheet")} if spec.label else {}
        raise ambiguous(
            f"{path}: the sheets {listing(best)} all have the columns.",
            readings | {f"to read '{name}' alone": options(sheet=name) for name in best},
        )
    return sheets[best[0]]
