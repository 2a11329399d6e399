"""The `corpus` block of a study file."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from dissensus.errors import InputError, unknown
from dissensus.settings import Settings, spell_boolean

# Each layout with the column options that it needs, and those that it also takes.
_TABLE_LAYOUTS = {
    "long": ("label", {"annotator"}),
    "wide": ("votes", {"slots"}),
    "counts": ("counts", set()),
    "share": ("share", {"total"}),
    "list": ("vote_list", {"annotator"}),
}
_NAMED_LAYOUTS = {"hatexplain": set(), "jigsaw": {"sample"}, "label-studio": {"label"}, "lewidi": set[str]()}
_VOTE_OPTIONS = ("label", "votes", "counts", "share", "vote_list", "annotator", "slots", "total", "sample")
LAYOUTS = (*_TABLE_LAYOUTS, *_NAMED_LAYOUTS, "simulated")


def flag(option: str) -> str:
    """A key of the block, as the command line spells it."""
    return "--" + option.replace("_", "-")


def spell_booleans(labels: object) -> object:
    return [spell_boolean(label) for label in labels] if isinstance(labels, list | tuple) else labels


class Download(Settings):
    """Where to get the corpus when no path is given."""

    url: str
    files: dict[str, str] = Field(min_length=1)  # file name to git blob id; the first is the corpus


class CorpusSpec(Settings):
    path: Path | list[Path] | dict[str, Path] | None = None  # a mapping names each file's split
    download: Download | None = None
    layout: str | None = None  # recognised from the file where it is left out
    name: str | None = None
    credit: str | None = None
    simulated: bool = False

    text: str | None = None  # the column 'text' where it is left out
    item: str | None = None
    annotator: str | None = None
    label: str | None = None
    votes: list[str] = []
    slots: bool = False  # the `votes` columns are first, second and third vote, not people
    counts: list[str] = []
    share: str | None = None
    total: str | None = None  # the number of votes behind `share`
    vote_list: str | None = None

    classes: list[str] = []
    ordinal: bool = False
    missing: list[str] = []  # labels that stand for no vote
    repeats: Literal["refuse", "first", "last"] = "refuse"  # where one annotator's votes conflict
    group: str | None = None
    split: str | None = None
    metadata: list[str] = []  # every column that is constant per item where it is left out
    attributes: list[str] = []  # of annotators; found by name and constancy where it is left out

    encoding: str | None = None
    sheet: str | None = None
    quotes: bool = True  # false where a quotation mark is an ordinary character
    decimal: Literal[".", ","] | None = None  # needed only where no number shows which it is

    sample: dict[str, PositiveInt] = {}  # items to draw per class
    sample_seed: NonNegativeInt = 0

    @field_validator("layout")
    @classmethod
    def _check_layout(cls, layout: str | None) -> str | None:
        if layout is not None and layout not in LAYOUTS:
            raise ValueError(unknown("layout", layout, LAYOUTS))
        return layout

    @field_validator("classes", "missing", mode="before")
    @classmethod
    def _spell_booleans(cls, labels: object) -> object:
        return spell_booleans(labels)

    @model_validator(mode="after")
    def _check_vote_options(self) -> Self:
        if layout := self.layout or self.table_layout:
            self.check_options(layout)
        return self

    def check_options(self, layout: str) -> None:
        """Refuse options that `layout` would ignore, since the user expects something of them."""
        allowed = _NAMED_LAYOUTS.get(layout, set())
        if layout in _TABLE_LAYOUTS:
            needed, others = _TABLE_LAYOUTS[layout]
            if not getattr(self, needed):
                raise InputError(f"the layout '{layout}' needs {flag(needed)}. Add it.")
            allowed = {needed, *others}
        for option in _VOTE_OPTIONS:
            if getattr(self, option) and option not in allowed:
                cause = (
                    flag(_TABLE_LAYOUTS[layout][0]) if layout in _TABLE_LAYOUTS else f"the layout '{layout}'"
                )
                raise InputError(f"{flag(option)} does not go with {cause}. Leave one of them out.")

    @property
    def table_layout(self) -> str | None:
        """The layout that the column options describe, if they describe one."""
        return next((name for name, (needed, _) in _TABLE_LAYOUTS.items() if getattr(self, needed)), None)

    @property
    def columns(self) -> list[str]:
        """Every column that the block names."""
        single = (self.text, self.item, self.annotator, self.label, self.share, self.total, self.vote_list)
        named = (*single, *self.votes, *self.counts, self.group, self.split, *self.metadata, *self.attributes)
        return [name for name in named if name]

    @property
    def files(self) -> list[Path]:
        """Every file that the block names."""
        if isinstance(self.path, dict):
            return list(self.path.values())
        return [self.path] if isinstance(self.path, Path) else list(self.path or [])

    def relative_to(self, folder: Path) -> "CorpusSpec":
        """The same block with its relative paths resolved against `folder`."""
        path = self.path
        if isinstance(path, dict):
            path = {split: folder / file.expanduser() for split, file in path.items()}
        elif isinstance(path, list):
            path = [folder / file.expanduser() for file in path]
        elif path is not None:
            path = folder / path.expanduser()
        return self.model_copy(update={"path": path})

    def reading(self) -> dict[str, object]:
        """The settings that decide how files are read, without their locations."""
        return self.model_dump(mode="json", exclude={"path", "download"}, exclude_defaults=True)
