"""What `compare` reads from MLflow: all that a report may be made from."""

from dataclasses import dataclass, field

import pandas as pd

from dissensus.stats.decisions import OperatingPoint
from dissensus.studies.schema import Budget, Study


@dataclass(frozen=True)
class CuratedCondition:
    classes: tuple[str, ...]  # in the order of every probability matrix
    labels: pd.DataFrame  # `item_id`, `split`, `label` (null for a tie added to training)
    dropped: dict[str, int]  # what the condition leaves out and why, to how many
    outdated: bool = False  # its training labels are from a faulty MACE or Dawid-Skene


@dataclass(frozen=True)
class CuratedCorpus:
    run_id: str
    name: str
    fingerprint: str
    simulated: bool
    counted: bool
    classes: tuple[str, ...]
    items: pd.DataFrame  # `item_id`, `split`, and `group` where the corpus has groups; no texts
    votes: pd.DataFrame  # as in Corpus, before any task's label map
    conditions: dict[str, CuratedCondition]
    dropped: dict[str, int]
    notes: list[str] = field(default_factory=list)
    leak_screen: dict[str, float] = field(default_factory=dict)  # each metadata column's AUC on its own
    subgroups: pd.DataFrame | None = None  # of the test items: `item_id`, `column`, `subgroup`
    annotators: pd.DataFrame | None = None  # as in Corpus


@dataclass(frozen=True)
class Evaluation:
    """One search's winner, fitted with one seed, on the held-out items."""

    condition: str
    model: str
    validation_score: float  # the objective on the condition's validation items
    predictions: pd.DataFrame  # predictions.parquet
    run_id: str = ""  # the baseline has no run, and none of what follows
    repeat: int = 0  # for the first seed
    settings: dict[str, object] = field(default_factory=dict)
    trials: int = 0  # finished ones
    failed_trials: int = 0
    champion: bool = False  # the condition's best model by validation; true on each of its repeats
    temperature: float = 1.0
    # `search_seconds`, `fit_seconds`, `predict_seconds`, `items_per_second`, and a cascade's own measures
    costs: dict[str, float] = field(default_factory=dict)
    device: str = ""
    # Test predictions with one input column shuffled: `column`, `shuffle`, `item_id`, `p_<class>`.
    permuted: pd.DataFrame | None = None
    # Test predictions of each jury of a model with a head per annotator: `jury`, `item_id`, `p_<class>`.
    juries: pd.DataFrame | None = None
    jurors: dict[str, dict[str, float]] = field(default_factory=dict)  # jury to annotator to weight
    members: tuple[str, ...] = ()  # of an ensemble or a cascade
    cross_fitted: pd.DataFrame | None = None  # their validation predictions, by rules learnt without the item
    point: OperatingPoint | None = None
    tuned_for: str = ""  # the title of the objective that its search went by
    cleaning: str = ""  # of its model, which an earlier default may have set
    # Study keys that it was fitted with, where the default has changed since.
    earlier_defaults: dict[str, str] = field(default_factory=dict)
    # Of a network: the most tokens that it reads, and the share of held-out texts with more.
    cut: tuple[int, float] | None = None

    @property
    def outdated(self) -> bool:
        """Of format 1: calibrated by a temperature alone, with a review rule for all classes together."""
        return "prediction" not in self.predictions


@dataclass(frozen=True)
class Incumbent:
    """A champion from other data or settings, on today's held-out items that it has not learnt."""

    condition: str
    version: str
    model: str
    predictions: pd.DataFrame  # as an evaluation's
    same_validation: bool  # it was chosen on today's validation items and labels


@dataclass(frozen=True)
class StudyResults:
    study: Study
    budget: Budget
    corpus: CuratedCorpus
    conditions: list[str]  # the ones to show, in order; a cell without an evaluation is missing
    models: list[str]
    evaluations: list[Evaluation]
    inapplicable: set[tuple[str, str]] = field(default_factory=set)  # (condition, model) that cannot exist
    incumbents: list[Incumbent] = field(default_factory=list)
    deployed: dict[str, tuple[str, str]] = field(default_factory=dict)  # a condition's champion: version, run
