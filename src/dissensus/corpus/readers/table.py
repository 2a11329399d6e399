"""The rows of one or more files as text cells, each row knowing where it came from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.readers.advice import options
from dissensus.corpus.readers.formats import stream_chunks
from dissensus.corpus.readers.formats.opening import MAX_CELL_CHARACTERS, MAX_TABLE_BYTES, check_size
from dissensus.corpus.readers.numbers import could_be_number, to_numbers
from dissensus.corpus.readers.sources import Source, annotator_names
from dissensus.corpus.readers.spelling import excerpt, label_key, matching_names, name_key, tidy
from dissensus.corpus.spec import CorpusSpec, flag
from dissensus.errors import InputError, listing, unknown

MAX_ROWS = 10_000_000
MOST_PLACES = 6


@dataclass(frozen=True)
class Origin:
    name: str
    unit: str  # what its rows are called
    split: str | None
    columns: list[str]
    author: str = ""  # where a file or sheet is one annotator's
    captions: dict[str, str] = field(default_factory=dict)  # a survey's second header


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame  # strings; "" is blank
    origins: list[Origin]
    origin_of_row: np.ndarray
    number_of_row: np.ndarray
    dropped: Counter[str] = field(default_factory=Counter)
    controls: pd.DataFrame | None = None  # as in Corpus
    text_fields: tuple[str, ...] = ()  # the columns that the text is joined from

    @property
    def name(self) -> str:
        return listing((origin.name for origin in self.origins), 3)

    @property
    def single_names(self) -> list[str]:
        """The columns whose name no other has."""
        return list(self.cells.columns[~self.cells.columns.duplicated(keep=False)])

    def has(self, wanted: str) -> bool:
        return bool(matching_names(wanted, list(self.cells)))

    def by_origin(self, values: Sequence[str]) -> pd.Series:
        """A column with one of the `values` for each file."""
        return pd.Series(pd.array(values, dtype="str").take(self.origin_of_row))

    def take(self, rows: np.ndarray) -> "Table":
        cells = self.cells.take(rows).reset_index(drop=True)
        return replace(
            self, cells=cells, origin_of_row=self.origin_of_row[rows], number_of_row=self.number_of_row[rows]
        )

    def without(self, rows: np.ndarray | pd.Series, reason: str = "") -> "Table":
        """Without the rows of this mask, which are counted where there is a `reason`.

        This table is used up: its columns go one by one, so that a large one is never held twice.
        """
        if reason:
            self.dropped[reason] += int(rows.sum())
        if not rows.any():
            return self
        kept, names = ~np.asarray(rows, bool), self.cells.columns
        self.cells.columns = pd.RangeIndex(len(names))
        cells = pd.DataFrame({n: self.cells.pop(n).array[kept] for n in range(len(names))}, copy=False)
        return replace(self.take(np.flatnonzero(kept)), cells=cells.set_axis(names, axis=1))

    def without_columns(self, names: Iterable[str]) -> "Table":
        return replace(self, cells=self.cells.drop(columns=list(names), errors="ignore"))

    def with_columns(self, columns: Mapping[str, pd.Series]) -> "Table":
        cells = self.cells.copy(deep=False)
        for name, column in columns.items():
            cells[name] = column
        new = [name for name in columns if name not in self.cells]
        return replace(self, cells=cells, origins=[replace(o, columns=o.columns + new) for o in self.origins])

    def with_captions(self, rows: np.ndarray) -> "Table":
        """The rows of this mask are a second header, and no data."""
        origins = list(self.origins)
        for row in np.flatnonzero(rows):
            index = self.origin_of_row[row]
            origins[index] = replace(origins[index], captions=self.cells.iloc[row].to_dict())
        return replace(self, origins=origins).without(rows)

    def where(self, rows: Iterable[int]) -> str:
        """The file and place of each of the `rows`, which are positions in this table."""
        positions = np.unique(np.fromiter(rows, int))
        places = []
        for index in np.unique(self.origin_of_row[positions]):
            origin = self.origins[index]
            numbers = np.unique(self.number_of_row[positions[self.origin_of_row[positions] == index]])
            unit = origin.unit + "s" * (len(numbers) > 1)
            places.append(f"{origin.name}, {unit} {listing(numbers, MOST_PLACES)}")
        return " and ".join(places)

    def find(self, wanted: str, option: str) -> list[str]:
        if names := matching_names(wanted, list(self.cells)):
            if repeated := sorted(set(names) - set(self.single_names)):
                remedy = "Rename one."
                if option == "label":
                    votes = options(votes=repeated[:1])
                    remedy = f"Rename one, or if each is an annotator, replace --label by {votes}"
                raise InputError(f"{self.name}: two columns are named '{repeated[0]}'. {remedy}")
            return names
        raise InputError(
            f"{self.name}: {flag(option)}: {unknown('column', wanted, map(excerpt, self.cells))}"
        )

    def find_all(self, wanted: Sequence[str], option: str) -> list[str]:
        names = [name for pattern in wanted for name in self.find(pattern, option)]
        if len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise InputError(f"{self.name}: {flag(option)} names the column '{twice}' twice. Name it once.")
        return names

    def column(self, wanted: str, option: str) -> pd.Series:
        names = self.find(wanted, option)
        if len(names) > 1:
            raise InputError(
                f"{self.name}: '{wanted}' fits {listing(names)}. Give {flag(option)} one of them."
            )
        return self.cells[names[0]]

    def parts(self, wanted: str, option: str) -> list[str]:
        """The column of this name, or else each of those that it lists."""
        names = [wanted] if self.has(wanted) else split_list(wanted) or [wanted]
        return [str(self.column(name, option).name) for name in names]

    def numbers(self, wanted: str, option: str, spec: CorpusSpec) -> np.ndarray:
        """A column that must hold numbers; NaN where it is blank."""
        cells = self.column(wanted, option)
        if missing := {label_key(label) for label in spec.missing if not could_be_number(label)}:
            cells = cells.mask(
                cells.isin([cell for cell in cells.unique() if label_key(cell) in missing]), ""
            )
        values = to_numbers(cells, spec.decimal)
        self.refuse_numbers(
            np.isnan(values) & (cells != ""), cells, "Correct it, leave it blank, or add it to --missing."
        )
        return values

    def refuse_numbers(self, bad: pd.Series, cells: pd.Series, remedy: str) -> None:
        if bad.any() and could_be_number(cells[bad].iloc[0]):
            self.refuse(bad, cells, "can be read as two numbers. Name the decimal mark with --decimal.")
        self.refuse(bad, cells, f"is not a number. {remedy}")

    def refuse(self, bad: np.ndarray | pd.Series, cells: pd.Series, problem: str) -> None:
        """Name the first of the `bad` cells, if there is one. The index of `cells` holds their rows."""
        offenders = cells[np.asarray(bad)]
        if len(offenders):
            others = f" The same goes for {len(offenders) - 1:,} more." if len(offenders) > 1 else ""
            place = f"{self.where(offenders.index[:1])}, column '{cells.name}'"
            raise InputError(f"{place}: '{excerpt(offenders.iloc[0])}' {problem}{others}")


def read_table(
    sources: Sequence[Source], wanted: Sequence[str], spec: CorpusSpec, likely: Sequence[str] = ()
) -> Table:
    """The `likely` columns help to find the header, as the `wanted` ones do."""

    def chunks(source: Source) -> Iterable[pd.DataFrame]:
        own = spec.model_copy(update={"sheet": source.sheet or spec.sheet})
        return stream_chunks(source.path, [*wanted, *likely], own)

    return with_authors(build_table([(s.name, s.split, chunks(s)) for s in sources], wanted), sources)


def with_authors(table: Table, sources: Sequence[Source]) -> Table:
    named = zip(table.origins, annotator_names(sources), strict=True)
    return replace(table, origins=[replace(origin, author=name) for origin, name in named])


def build_table(
    parts: Iterable[tuple[str, str | None, Iterable[pd.DataFrame]]],
    wanted: Sequence[str] = (),
    verbatim: Literal["", "cells", "rows"] = "",
) -> Table:
    """Join the chunks of each part, which come after its name and its split.

    The `wanted` columns keep the spelling asked for, since classes and annotators are named after them.
    For answering row by row, the cells stay `verbatim`; with "rows", so do rows that are empty.
    """
    origins: list[Origin] = []
    frames: list[pd.DataFrame] = []
    origin_of_row = []
    spellings = {name_key(name): name.strip() for name in wanted}
    size = rows = 0
    for name, split, chunks in parts:
        first = len(frames)
        for chunk in chunks:
            size, rows = size + chunk.memory_usage().sum(), rows + len(chunk)
            check_size(name, size, MAX_TABLE_BYTES)
            if rows > MAX_ROWS:
                raise InputError(f"{name}: the rows are past the limit of {MAX_ROWS:,}. Use a sample.")
            frames.append(_tidy_chunk(chunk, spellings, name, verbatim))
            origin_of_row.append(np.full(len(frames[-1]), len(origins)))
        if len(frames) == first or frames[first].columns.empty:
            raise InputError(f"{name}: it is empty: there are no columns and no rows. Export it again.")
        columns = dict.fromkeys(column.partition("\0")[0] for frame in frames[first:] for column in frame)
        origins.append(Origin(name, str(frames[-1].index.name), split, list(columns)))
    cells = pd.concat(frames).fillna("")
    # Repeated names were numbered so that chunks could be joined.
    cells.columns = pd.Index([name.partition("\0")[0] for name in cells])
    return Table(cells.reset_index(drop=True), origins, np.concatenate(origin_of_row), cells.index.to_numpy())


def _tidy_chunk(chunk: pd.DataFrame, spellings: dict[str, str], source: str, verbatim: str) -> pd.DataFrame:
    """Without empty rows, repeats of the header and unnamed columns, and spelled as in earlier chunks."""
    names = list(tidy(pd.Series(chunk.columns, dtype="str")))
    keys = Counter(map(name_key, names))
    seen: Counter[str] = Counter()
    columns = {}
    blank, header = np.ones(len(chunk), bool), np.full(len(chunk), len(names) > 1)
    for name, (_, raw) in zip(names, chunk.items(), strict=True):
        if not name:
            continue
        cells = tidy(raw)
        lengths = cells.str.len().to_numpy()
        if (lengths > MAX_CELL_CHARACTERS).any():
            raise InputError(
                f"{source}, {chunk.index.name} {chunk.index[lengths.argmax()]}, column '{name}': the cell is "
                f"past the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it."
            )
        blank &= lengths == 0
        header &= (cells == name).to_numpy()
        spelled = spellings.setdefault(name_key(name), name) if keys[name_key(name)] == 1 else name
        columns[f"{spelled}\0{seen[spelled]}"] = (raw if verbatim else cells).array
        seen[spelled] += 1
    if verbatim == "rows" or (verbatim and len(columns) == 1):  # a lone column's empty cell is a text
        return pd.DataFrame(columns, chunk.index)
    return pd.DataFrame(columns, chunk.index)[~(blank | header)]
