"""What `compare` reads from MLflow: all that a report may be made from."""

from dataclasses import dataclass, field

import pandas as pd

from dissensus.studies.schema import Budget, Study


@dataclass(frozen=True)
class CuratedCondition:
    classes: tuple[str, ...]  # in the order of every probability matrix
    labels: pd.DataFrame  # `item_id`, `split`, `label` (null for a tie added to training)
    dropped: dict[str, int]  # what the condition leaves out and why, to how many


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


@dataclass(frozen=True)
class Evaluation:
    """One search's winner, fitted with one seed, on the held-out items."""

    run_id: str
    condition: str
    model: str
    repeat: int  # 0 for the first seed
    settings: dict[str, object]
    trials: int  # finished ones
    failed_trials: int
    validation_f1: float  # the weighted F1 on the condition's validation items
    champion: bool  # the condition's best model by validation; true on each of its repeats
    temperature: float
    predictions: pd.DataFrame  # predictions.parquet
    # `search_seconds`, `fit_seconds`, `predict_seconds`, `items_per_second`, and a cascade's `cheap_share`
    costs: dict[str, float]
    device: str
    # Test predictions with one input column shuffled: `column`, `shuffle`, `item_id`, `p_<class>`.
    permuted: pd.DataFrame | None = None
    # Test predictions of each jury of a model with a head per annotator: `jury`, `item_id`, `p_<class>`.
    juries: pd.DataFrame | None = None
    jurors: dict[str, dict[str, float]] = field(default_factory=dict)  # jury to annotator to weight
    members: tuple[str, ...] = ()  # of an ensemble or a cascade


@dataclass(frozen=True)
class StudyResults:
    study: Study
    budget: Budget
    corpus: CuratedCorpus
    conditions: list[str]  # the ones to show, in order; a cell without an evaluation is missing
    models: list[str]
    evaluations: list[Evaluation]
    inapplicable: set[tuple[str, str]] = field(default_factory=set)  # (condition, model) that cannot exist
