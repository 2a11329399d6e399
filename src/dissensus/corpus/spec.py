"""The `corpus` block of a study file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from dissensus.commas import join_list, split_list
from dissensus.errors import InputError, unknown
from dissensus.settings import Settings, spell_boolean

# Each layout with the column options that it needs, and those that it also takes.
_TABLE_LAYOUTS = {
    "long": ("label", {"annotator", "annotator_from"}),
    "wide": ("votes", {"slots"}),
    "counts": ("counts", {"annotator", "annotator_from"}),
    "share": ("share", {"total"}),
    "list": ("vote_list", {"annotator"}),
    "survey": ("questions", {"annotator"}),
}
_TOOLS = ("mturk", "toloka", "label-studio", "prodigy", "doccano", "argilla")
_NAMED_LAYOUTS = {
    "hatexplain": set(),
    "jigsaw": {"sample"},
    "lewidi": set[str](),
    **{name: {"label", "annotator_from", "texts"} for name in _TOOLS},
    "qualtrics": {"label", "questions", "annotator", "texts"},
}
_VOTE_OPTIONS = (
    *(needed for needed, _ in _TABLE_LAYOUTS.values()),
    *("annotator", "annotator_from", "slots", "total", "sample", "texts"),
)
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
    path: Path | list[Path] | dict[str, Path | list[Path]] | None = None  # a mapping is by split
    download: Download | None = None
    layout: str | None = None  # recognised from the file where it is left out
    name: str | None = None
    credit: str | None = None
    simulated: bool = False

    text: str | None = None  # the column 'text' where it is left out; several are joined
    item: str | None = None  # several columns make one id
    texts: Path | None = None  # a file of the texts, joined to the votes by `item`
    annotator: str | None = None
    annotator_from: Literal["file", "sheet"] | None = None
    annotator_file: Path | None = None  # of the annotators' attributes
    label: str | None = None
    votes: list[str] = []
    slots: bool = False  # the `votes` columns are first, second and third vote, not people
    counts: list[str] = []
    share: str | None = None
    total: str | None = None  # the number of votes behind `share`
    vote_list: str | None = None
    questions: list[str] = []  # a column per item

    classes: list[str] = []
    ordinal: bool = False
    missing: list[str] = []  # labels that stand for no vote
    repeats: Literal["refuse", "first", "last"] = "refuse"  # where one annotator's votes conflict
    group: str | None = None
    split: str | None = None
    blank_split: Literal["train", "validation", "test", "omit"] | None = None  # refused where it is left out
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

    @field_validator("text", "item", mode="before")
    @classmethod
    def _join_columns(cls, names: object) -> object:
        return join_list(map(str, names)) if isinstance(names, list | tuple) else names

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
            allowed = {needed, *others, "texts"}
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
    def names_the_columns(self) -> bool:
        """Otherwise a tool's export supplies them: `label` or `questions` alone choose among its own."""
        if self.layout:
            return self.layout in _TABLE_LAYOUTS
        return self.table_layout is not None and bool(self.annotator or not (self.label or self.questions))

    @property
    def columns(self) -> list[str]:
        """Every column that the block may name."""
        parts = [name for names in (self.text, self.item) for name in split_list(names or "")]
        single = (self.text, self.item, self.annotator, self.label, self.share, self.total, self.vote_list)
        lists = (*self.votes, *self.counts, *self.questions, *self.metadata, *self.attributes)
        return list(dict.fromkeys(name for name in (*single, *parts, *lists, self.group, self.split) if name))

    @property
    def named_files(self) -> list[tuple[str, Path]]:
        """Every file of votes that the block names, after its split, which may be blank."""
        parts = self.path if isinstance(self.path, dict) else {"": self.path or []}
        return [
            (split, file)
            for split, files in parts.items()
            for file in ([files] if isinstance(files, Path) else files)
        ]

    @property
    def files(self) -> list[Path]:
        return [file for _, file in self.named_files]

    @property
    def side_files(self) -> dict[str, Path]:
        """The files that hold no votes, by their key."""
        given = {"texts": self.texts, "annotator_file": self.annotator_file}
        return {key: file for key, file in given.items() if file}

    def relocated(self, move: Callable[[Path], Any]) -> dict[str, Any]:
        """The keys that name files, with `move` applied to each."""

        def moved(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: moved(member) for key, member in value.items()}
            return [move(file) for file in value] if isinstance(value, list) else value and move(value)

        return {key: moved(value) for key, value in {"path": self.path, **self.side_files}.items()}

    def relative_to(self, folder: Path) -> "CorpusSpec":
        """The same block with its relative paths resolved against `folder`."""
        return self.model_copy(update=self.relocated(lambda file: folder / file.expanduser()))

    def reading(self) -> dict[str, object]:
        """The settings that decide how files are read, without their locations."""
        located = {"path", "download", "texts", "annotator_file"}
        return self.model_dump(mode="json", exclude=located, exclude_defaults=True)
