"""What a study file may say. docs/study-files.md describes each key."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from dissensus.corpus.columns import field_column
from dissensus.corpus.conditions import Condition
from dissensus.corpus.juries import Jury
from dissensus.corpus.readers.spelling import label_key
from dissensus.corpus.spec import CorpusSpec
from dissensus.corpus.splitting import SplitSpec
from dissensus.corpus.subgroups import SubgroupSpec
from dissensus.corpus.tasks import Task, find_label
from dissensus.corpus.text import DEFAULT_CLEANING, Cleaning, LongTexts
from dissensus.errors import InputError, located, unknown
from dissensus.models.family import Family, find_family
from dissensus.settings import Settings
from dissensus.stats.decisions import DecisionSpec
from dissensus.stats.metric import Metric
from dissensus.stats.review import ReviewSpec

Budget = Literal["quick", "full"]
Choice = bool | int | float | str | None
MAX_GRID_CELLS = 10_000


def check_name(name: str) -> str:
    # Names become folders, MLflow filters and model URIs.
    if not (0 < len(name) <= 80 and name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
        raise InputError(f"the name '{name}' must be 1 to 80 letters (a-z), digits, '-' or '_'.")
    return name


Name = Annotated[str, AfterValidator(check_name)]


class Range(Settings):
    """Numbers for a random search; whole numbers where both ends are whole."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("'low' must be at most 'high', and above 0 on a log scale.")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int if self.whole else int | float) and self.low <= value <= self.high


class ModelSpec(Settings):
    family: str
    settings: dict[str, Choice] = {}  # trial 0, and the value of whatever is not searched
    grid: dict[str, Annotated[list[Choice], Field(min_length=1)]] = {}
    random: dict[str, Range | Annotated[list[Choice], Field(min_length=1)]] = {}
    trials: PositiveInt = 10  # of a random search
    folds: int | None = Field(None, ge=2)
    prune: bool = False
    members: list[str] = []  # an ensemble without any takes all of the condition's tuned models
    quick: dict[Literal["settings", "grid", "random", "trials", "folds", "prune", "members"], Any] = {}

    @property
    def supports(self) -> Family:
        return find_family(self.family)

    def under(self, budget: str) -> dict[str, Any]:
        """Its keys with the budget's in their place."""
        values = self.model_dump(exclude={"quick"})
        if budget == "quick":
            values |= self.quick | {"settings": self.settings | self.quick.get("settings", {})}
        return values

    def follows(self, objective: Metric) -> bool:
        """Whether a fit itself depends on the objective, and not only the choice among the fits."""

        def always(name: str, value: Choice) -> bool:
            return (self.grid | self.random).get(name, [self.settings.get(name, "the default")]) == [value]

        if self.supports.epochs and not always("epochs", 1) and (self.prune or not always("patience", None)):
            return True
        return self.supports.objective or (self.supports.members and objective.needs == "votes")

    @property
    def checkpoint_folders(self) -> list[Path]:
        """The encoders among its settings and choices that are folders."""
        searched = (self.grid | self.random).get("checkpoint")
        names = searched if isinstance(searched, list) else [self.settings.get("checkpoint")]
        return [Path(name) for name in names if isinstance(name, str) and Path(name).is_dir()]

    @model_validator(mode="after")
    def _check_search(self) -> Self:
        if not isinstance(self.quick.get("settings", {}), dict):
            raise ValueError("quick.settings must map names to values.")
        if self.grid and self.random:
            raise ValueError("give 'grid' or 'random', not both.")
        if math.prod(map(len, self.grid.values())) > MAX_GRID_CELLS:
            raise ValueError(f"the grid has more than {MAX_GRID_CELLS:,} cells. Use 'random' instead.")
        for name, allowed in (self.grid | self.random).items():
            if name in self.settings and self.settings[name] not in allowed:
                raise ValueError(
                    f"settings.{name} is the first trial, and {self.settings[name]!r} is not among the "
                    "values that are searched. Change one or the other."
                )
        self._check_fits_family()
        return self

    def _check_fits_family(self) -> None:
        supports, distinct = self.supports, len(set(self.members))
        if self.prune and (self.folds or not supports.epochs):
            raise ValueError("'prune' stops a neural trial between epochs, without 'folds'. Remove it.")
        if self.members and not supports.members:
            raise ValueError("only an ensemble or a cascade has 'members'. Remove them.")
        if supports.members and self.folds:
            raise ValueError("an ensemble or a cascade is cross-fitted already. Remove 'folds'.")
        if self.family == "cascade" and not distinct == len(self.members) == 2:
            raise ValueError("a cascade needs two 'members': the cheap model, then the costly one.")
        if self.members and not distinct == len(self.members) >= 2:
            raise ValueError("'members' must name two models or more, each of them once.")


class MetadataColumn(Settings):
    kind: Literal["number", "category"]
    known: Literal["posting", "later", "annotation"]
    allow_leak: bool = False  # keep the column although it gives the label away


class Factorial(Settings):
    """The conditions of a 2x2 design: agreement (pure, majority) by task (simple, complex)."""

    simple_pure: str
    simple_majority: str
    complex_pure: str
    complex_majority: str
    downsampled: str | None = None  # complex_majority at the size of complex_pure

    def check_roles(self, conditions: dict[str, Condition]) -> None:
        """The report words its findings by these roles, so a condition must be what its role says."""
        pairs = [(self.simple_pure, self.simple_majority), (self.complex_pure, self.complex_majority)]
        pairs += [(self.complex_pure, self.downsampled)] if self.downsampled else []
        for pure_name, mixed_name in pairs:
            pure, mixed = conditions[pure_name], conditions[mixed_name]
            if pure.task != mixed.task or pure.agreement != "unanimous" or mixed.agreement == "unanimous":
                raise ValueError(
                    f"report.factorial: '{pure_name}' and '{mixed_name}' must share a task, and only the "
                    "first must have 'agreement: unanimous'."
                )
        if self.downsampled and conditions[self.downsampled].size != self.complex_pure:
            raise ValueError(f"report.factorial: '{self.downsampled}' needs 'size: {self.complex_pure}'.")


class PublishedFigure(Settings):
    condition: str
    model: str
    value: float
    metric: str = "f1_weighted"
    slice: str = "all"
    ci: tuple[float, float] | None = None
    approximate: bool = False


class Paper(Settings):
    title: str
    note: str = ""
    figures: list[PublishedFigure] = []


class Submission(Settings):
    """The files that a Learning with Disagreements task takes."""

    corpus: Name  # as their names start
    edition: Literal[2023, 2025]
    leading_zeros: int = Field(0, ge=0, le=10)  # entries before the first class, as CSC's for the grade 0


class ReportSpec(Settings):
    submission: Submission | None = None
    factorial: Factorial | None = None
    boundary: tuple[str, str] | None = None  # the two classes whose border is of interest
    paper: Paper | None = None

    def boundary_among(self, classes: Sequence[str]) -> list[str]:
        """The boundary as `classes` spell it; empty unless they hold both of its sides."""
        found = [name for name in classes if label_key(name) in map(label_key, self.boundary or ())]
        found = (
            [name for name in found if name in (self.boundary or ())] if found[2:] else found
        )  # 1.1 and 1.10
        return found if len(found) == 2 else []


class Study(Settings):
    format: Literal[1] = 1
    name: Name
    title: str = ""
    description: str = ""
    corpus: CorpusSpec
    split: SplitSpec = SplitSpec()
    seed: int = Field(0, ge=0, lt=2**30)
    cleaning: Cleaning = DEFAULT_CLEANING
    long_texts: LongTexts = "ends"
    pooling: Literal["trained", "first"] = "trained"
    text_fields: list[str] = []  # the corpus's, for models to read apart; the last is the one that is judged
    objective: str = "f1_macro"
    decision: DecisionSpec | None = None
    tasks: dict[Name, Task] = {}
    metadata: dict[str, MetadataColumn] = {}
    juries: dict[Name, Jury] = {}
    conditions: dict[Name, Condition] = Field(min_length=1)
    models: dict[Name, ModelSpec] = {}  # added to those of models.yaml, or in their place
    budgets: dict[Budget, Annotated[list[str], Field(min_length=1)]] = {}  # the default --models
    keep_weights: Literal["all", "best"] = "all"
    review: ReviewSpec = ReviewSpec()
    subgroups: SubgroupSpec | None = None
    report: ReportSpec = ReportSpec()

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        references: list[tuple[str, str, Any, Any]] = []
        for name, condition in self.conditions.items():
            place = f"conditions.{name}"
            unsized = [other for other, settings in self.conditions.items() if settings.size is None]
            references.append((f"{place}.task", "task", condition.task, self.tasks))
            if isinstance(condition.size, str):
                references.append((f"{place}.size", "full-size condition", condition.size, unsized))
            references += [(f"{place}.metadata", "column", c, self.metadata) for c in condition.metadata]
        for budget, names in self.budgets.items():
            references += [(f"budgets.{budget}", "model", name, self.models) for name in names]
        for role, name in self.report.factorial or ():
            references.append((f"report.factorial.{role}", "condition", name, self.conditions))
        for figure in self.report.paper.figures if self.report.paper else ():
            references.append(("report.paper.figures", "condition", figure.condition, self.conditions))
        for place, kind, given, allowed in references:
            if given is not None and given not in allowed:
                raise ValueError(f"{place}: {unknown(kind, given, allowed)}")
        if self.report.factorial:
            self.report.factorial.check_roles(self.conditions)
        return self

    def task_of(self, condition: str) -> Task:
        name = self.conditions[condition].task
        task = self.tasks[name] if name else Task()
        if task.kind is None and self.corpus.ordinal and not task.classes:
            return task.model_copy(update={"kind": "ordinal"})
        return task

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Of the items, that models read."""
        return tuple(map(field_column, self.text_fields)) or ("text",)

    def objective_of(self, condition: str, classes: Sequence[str]) -> Metric:
        with located(f"objective, in the condition '{condition}'"):
            return self.task_of(condition).find_metric(self.objective, classes)

    def decision_among(self, classes: Sequence[str]) -> DecisionSpec | None:
        """With its class as `classes` spell it; None for a task without that class."""
        if self.decision is None or label_key(self.decision.label) not in map(label_key, classes):
            return None
        return self.decision.model_copy(update={"label": find_label(self.decision.label, classes)})

    @property
    def baseline(self) -> str:
        """What tables call the model that reads no text. A study may have a `baseline` of its own."""
        return "(baseline)" if "baseline" in self.models else "baseline"

    def registered_name(self, condition: str) -> str:
        return f"{self.name}-{condition}"

    def leaking(self, condition: str) -> bool:
        """Whether the condition sees a product of annotation, which no model in use could have."""
        return any(self.metadata[name].known == "annotation" for name in self.conditions[condition].metadata)
