"""A table whose cells know what they are, so that each format can write them in its own way."""

import math
import re
import textwrap
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import NoneType

import pandas as pd
from rich.cells import cell_len

from dissensus.errors import printable
from dissensus.render.formats import bracketed, number, p_value, percent
from dissensus.render.page import render_piece
from dissensus.stats.bootstrap import Estimate

MISSING = "missing"
# A plain negative number is no formula, and as an id or a class it must match its source.
_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z) *[=+\-@\t\r\n]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#]")


class Difference(Estimate):
    """Shown with its sign."""


class PValue(float):
    pass


class Share(float):
    """Shown as a percentage."""


Cell = str | int | float | Estimate | None  # None is a result that is missing


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    note: str = ""
    strong_rows: tuple[int, ...] = ()
    on_page: bool = True  # false where another table has its figures; it is still written as files

    @property
    def text_columns(self) -> int:
        """How many columns at the left say what a row is."""
        holds_text = [
            {type(cell) for cell in column} - {NoneType} == {str} for column in zip(*self.rows, strict=True)
        ]
        return max(1, [*holds_text, False].index(False))

    @property
    def shown(self) -> pd.DataFrame:
        return pd.DataFrame([[show(cell) for cell in row] for row in self.rows], columns=self.header)

    def _repr_html_(self) -> str:
        """For notebooks."""
        return render_piece("table", self.shown, self.caption, self.note, self.text_columns, self.strong_rows)


def show(cell: Cell) -> str:
    match cell:
        case None:
            return MISSING
        case str():
            return cell
        case Estimate():
            return bracketed(cell, partial(number, signed=isinstance(cell, Difference)))
        case PValue():
            return p_value(cell)
        case Share():
            return percent(cell)
        case float():
            return number(cell)
    return f"{cell:,}"


def inert(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    def as_text(cell: object) -> object:
        if isinstance(cell, float):
            return "" if math.isnan(cell) else f"{cell:.12g}"  # the last digits depend on the processor
        if isinstance(cell, int):
            return str(cell)  # or an empty cell would turn its column into floats
        return inert(cell) if isinstance(cell, str) else cell

    safe = frame.astype(object).map(as_text) if len(frame) else frame
    header = [str(as_text(name)) for name in frame.columns]
    # A carriage return in a cell is quoted only if it is part of the line ending.
    ending = "\r\n" if any("\r" in str(cell) for cell in [*header, *safe.to_numpy().ravel()]) else "\n"
    safe.to_csv(path, index=False, header=header, encoding="utf-8", lineterminator=ending)


def to_frame(table: Table) -> pd.DataFrame:
    """Numbers as numbers, with three columns for an estimate."""
    names, columns = [], []
    for index, name in enumerate(table.header):
        cells = [row[index] for row in table.rows]
        names.append(name)
        columns.append([cell.value if isinstance(cell, Estimate) else cell for cell in cells])
        if any(isinstance(cell, Estimate) for cell in cells):
            names += [f"{name}: CI low", f"{name}: CI high"]
            columns += [
                [cell[end] if isinstance(cell, Estimate) else None for cell in cells] for end in (1, 2)
            ]
    return pd.DataFrame(list(zip(*columns, strict=True)), columns=names, dtype=object)


def to_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"**{markdown_text(table.caption)}**", "", line([markdown_text(name) for name in table.header])]
    lines.append(line(["---" if i < table.text_columns else "---:" for i in range(len(table.header))]))
    for index, row in enumerate(table.rows):
        cells = [markdown_text(cell) if isinstance(cell, str) else show(cell) for cell in row]
        lines.append(line([f"**{cell}**" if cell and index in table.strong_rows else cell for cell in cells]))
    if table.note:
        lines += ["", markdown_text(table.note)]
    return "\n".join(lines) + "\n"


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def to_text(table: Table, widest: int | None = 60) -> str:
    """For a terminal."""
    # A corpus's names may hold line breaks and a terminal's control codes.
    rows = [
        [printable(cell[:widest]) for cell in row] for row in [table.header, *table.shown.to_numpy().tolist()]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [table.caption]
    for row in rows:
        cells = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if index < table.text_columns else padding + cell)
        lines.append(f"  {'  '.join(cells)}".rstrip())
    return "\n".join([*lines, *textwrap.wrap(printable(table.note), 100)])
