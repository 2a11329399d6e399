"""The rows of one or more files as text cells, each row knowing where it came from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dissensus.corpus.readers.formats import stream_chunks
from dissensus.corpus.readers.formats.opening import MAX_CELL_CHARACTERS, MAX_TABLE_BYTES, check_size
from dissensus.corpus.readers.numbers import could_be_number, to_numbers
from dissensus.corpus.readers.sources import Source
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


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame  # strings; "" is blank
    origins: list[Origin]
    origin_of_row: np.ndarray
    number_of_row: np.ndarray
    dropped: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        return listing((origin.name for origin in self.origins), 3)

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
            if repeated := [name for name in names if (self.cells.columns == name).sum() > 1]:
                raise InputError(f"{self.name}: two columns are named '{repeated[0]}'. Rename one.")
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


def read_table(sources: Sequence[Source], wanted: Sequence[str], spec: CorpusSpec) -> Table:
    parts = [(str(s.path), s.split, stream_chunks(s.path, wanted, spec)) for s in sources]
    table = build_table(parts, wanted)
    if len(sources) > 1:
        _check_each_file(table, spec)
    return table


def _check_each_file(table: Table, spec: CorpusSpec) -> None:
    """A column that one file lacks would be read as blank there. Only the annotators' columns may differ."""
    single = ("text", "item", "annotator", "label", "share", "total", "vote_list", "group", "split")
    needs = [(option, [name]) for option in single if (name := getattr(spec, option))]
    needs += [("counts", [name]) for name in spec.counts]
    needs += [("votes", spec.votes)] if spec.votes else []
    needs += [] if spec.text else [("text", ["text"])]
    for origin in table.origins:
        for option, names in needs:
            if not any(matching_names(name, origin.columns) for name in names):
                cause = unknown("column", names[0], map(excerpt, origin.columns))
                raise InputError(
                    f"{origin.name}: {flag(option)}: {cause} Every file needs it: add it, or leave "
                    "the file out."
                )


def build_table(
    parts: Iterable[tuple[str, str | None, Iterable[pd.DataFrame]]], wanted: Sequence[str] = ()
) -> Table:
    """Join the chunks of each part, which come after its name and its split.

    The `wanted` columns keep the spelling asked for, since classes and annotators are named after them.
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
            frames.append(_tidy_chunk(chunk, spellings, name))
            origin_of_row.append(np.full(len(frames[-1]), len(origins)))
        if len(frames) == first or frames[first].columns.empty:
            raise InputError(f"{name}: it is empty: there are no columns and no rows. Export it again.")
        columns = dict.fromkeys(column.partition("\0")[0] for frame in frames[first:] for column in frame)
        origins.append(Origin(name, str(frames[-1].index.name), split, list(columns)))
    cells = pd.concat(frames).fillna("")
    # Repeated names were numbered so that chunks could be joined.
    cells.columns = pd.Index([name.partition("\0")[0] for name in cells])
    return Table(cells.reset_index(drop=True), origins, np.concatenate(origin_of_row), cells.index.to_numpy())


def _tidy_chunk(chunk: pd.DataFrame, spellings: dict[str, str], source: str) -> pd.DataFrame:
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
        columns[f"{spelled}\0{seen[spelled]}"] = cells.array
        seen[spelled] += 1
    return pd.DataFrame(columns, chunk.index)[~(blank | header)]
