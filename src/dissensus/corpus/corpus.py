"""The two tables that every reader produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from dissensus.errors import listing, printable

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Reading:
    """How the files were understood. It holds no text of the corpus."""

    layout: str = ""  # as `--layout` names it
    format: str = ""  # in words
    files: list[str] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)  # by what they hold
    passed_over: list[str] = field(default_factory=list)  # files and sheets beside those that were read

    def lines(self, classes: Sequence[str], dropped: Mapping[str, int]) -> list[str]:
        """For people, with the corpus's classes and what it left out."""
        lines = []
        if self.format:
            columns = (f"{role}: {listing(names, 8)}" for role, names in self.columns.items())
            lines += [
                f"Format: {self.format}, from {listing(self.files, 5)}",
                f"Columns: {'; '.join(columns)}",
            ]
        lines.append(f"Classes: {listing(classes)}")
        largest_first = sorted(dropped.items(), key=lambda entry: -entry[1])
        lines += [f"Left out: {count:,} {reason}" for reason, count in largest_first]
        lines += [f"Not read: {listing(self.passed_over)}"] if self.passed_over else []
        return list(map(printable, lines))


@dataclass(frozen=True)
class Corpus:
    """Texts and the votes on them.

    `items` has a row per item: `item_id` (unique text), `text`, optionally `split` (one of SPLITS, or
    null where the published split omits the item) and `group` (text), then metadata under its own names.

    `votes` has `item_id`, `annotator` (null if unknown), `label` and `weight`. The weight is 1 for one
    person's vote, and the number of votes where a file holds counts. Where a file holds shares without a
    vote count, it is the share and `counted` is false. Every item has a vote.
    """

    name: str
    items: pd.DataFrame
    votes: pd.DataFrame
    classes: tuple[str, ...]
    ordinal: bool = False  # the classes are in the order of a scale
    counted: bool = True
    simulated: bool = False
    annotators: pd.DataFrame | None = None  # `annotator`, then one column per attribute
    rationales: dict[str, list[list[int]]] = field(default_factory=dict)  # item id to 0/1 token masks
    dropped: dict[str, int] = field(default_factory=dict)  # what was left out and why, to how many
    own_ids: bool = True  # false where the files have no ids, and the items are numbered as they come
    controls: pd.DataFrame | None = None  # `annotator` and `correct`, for each answer to a control task
    reading: Reading = field(default_factory=Reading)
    text_fields: tuple[str, ...] = ()  # where `text` joins several: their own columns in `items`

    def describe(self) -> str:
        """What was read, in a few lines."""
        sizes = [f"{len(self.items):,} items"]
        sizes += [f"{self.votes['weight'].sum():,.0f} votes"] if self.counted else []
        sizes += [f"{self.votes['annotator'].nunique():,} annotators"] if self.has_annotators else []
        return "\n  ".join([f"Read {', '.join(sizes)}", *self.reading.lines(self.classes, self.dropped)])

    @property
    def has_annotators(self) -> bool:
        return bool(self.votes["annotator"].notna().any())

    @property
    def metadata_columns(self) -> list[str]:
        own = ("item_id", "text", "split", "group", *self.text_fields)
        return [name for name in self.items.columns if name not in own]
