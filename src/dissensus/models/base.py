"""What a model is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dissensus.corpus.text import Cleaning, clean
from dissensus.settings import Settings

T = TypeVar("T")


class Setup(Settings):
    """What the condition fixes, whichever model learns it."""

    classes: tuple[str, ...]
    cleaning: Cleaning = "social"
    columns: dict[str, Literal["number", "category"]] = {}
    text_statistics: bool = False
    annotators: tuple[str, ...] = ()  # each gets a head of their own
    seed: int = 0

    @property
    def has_metadata(self) -> bool:
        return bool(self.columns) or self.text_statistics


@dataclass(eq=False)
class Inputs:
    """A table of raw `text` and metadata. What is derived from the texts is kept for the next trial."""

    table: pd.DataFrame
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.table)

    def derive(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def with_column(self, name: str, values: np.ndarray) -> "Inputs":
        """The same texts with other values in one metadata column."""
        changed = Inputs(self.table.copy())
        changed.table[name], changed._derived = values, self._derived
        return changed

    def texts(self, cleaning: Cleaning) -> list[str]:
        return self.derive(cleaning, lambda: [clean(text, cleaning) for text in self.table["text"]])


@dataclass(eq=False)
class Dataset(Inputs):
    targets: np.ndarray  # a distribution over the classes per item; one-hot for hard labels
    annotator_votes: csr_array | None = (
        None  # items by annotators: the class index plus one, or 0 for no vote
    )
    rationale_masks: list[np.ndarray] | None = (
        None  # per item a 1 for each word that is a reason; empty if unknown
    )

    @property
    def labels(self) -> np.ndarray:
        return self.targets.argmax(axis=1)

    @property
    def groups(self) -> np.ndarray | None:
        return self.table["group"].to_numpy(object) if "group" in self.table else None

    def take(self, rows: np.ndarray) -> "Dataset":
        votes = None if self.annotator_votes is None else self.annotator_votes[rows]
        masks = None if self.rationale_masks is None else [self.rationale_masks[row] for row in rows]
        return Dataset(self.table.iloc[rows], self.targets[rows], votes, masks)

    def class_weights(self, rule: str | None) -> np.ndarray:
        mass = self.targets.sum(axis=0)
        return mass.mean() / mass if rule == "balanced" else np.ones_like(mass)


class Callback:
    """Receives a fit's progress and learning curves. This base class ignores both."""

    def progress(self, done: int, total: int) -> None:
        """`done` of at most `total` steps are over."""

    def curve(self, step: int, **values: float) -> None:
        """A point on the learning curves."""


class ModelSettings(Settings):
    class_weight: Literal["balanced"] | None = None


class Model(ABC):
    family: ClassVar[str]
    schema: ClassVar[type[Settings]]
    # A count such that a fit with more of it contains the fit with less. See `shortened`.
    nested_setting: ClassVar[str | None] = None
    settings: Any  # an instance of `schema`
    metadata: Any  # the MetadataEncoder of a fitted single model

    def __init__(self, setup: Setup, settings: Mapping[str, object]) -> None:
        self.setup = setup
        self.settings = self.schema.parse(dict(settings), "")

    @property
    def device(self) -> str:
        return "cpu"

    @property
    def own_metrics(self) -> dict[str, float]:
        """What an evaluation logs for this family alone."""
        return {}

    def prepare(self) -> None:
        """Fetch what fitting needs from elsewhere, so that a study stops before it trains anything."""
        if self.setup.text_statistics:
            from dissensus.models.features.nltk_data import sentiment_lexicon

            sentiment_lexicon()

    def stored_bytes(self, items: int) -> int:
        """Roughly what the model will take on disk after a fit on so many items. `prepare` comes first."""
        return 5_000_000

    @abstractmethod
    def fit(self, train: Dataset, validation: Dataset, callback: Callback) -> None:
        """Learn from `train`. `validation` serves for early stopping alone."""

    @abstractmethod
    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        """Uncalibrated probabilities, items by classes."""

    def predict_validation(self, validation: Dataset) -> np.ndarray:
        """What the model is judged by."""
        return self.predict_proba(validation)

    def shortened(self, settings: Mapping[str, object]) -> "Model":
        """The model that a fit would give with these settings, which have less of `nested_setting`."""
        raise NotImplementedError

    def predict_heads(self, inputs: Inputs) -> np.ndarray:
        """Uncalibrated probabilities, items by heads by classes. `predict_proba` is their mean."""
        return self.predict_proba(inputs)[:, None]

    def predict_variants(self, variants: Sequence[Inputs]) -> list[np.ndarray]:
        """`predict_proba` for inputs that differ in their metadata alone."""
        return [self.predict_proba(inputs) for inputs in variants]

    @abstractmethod
    def save_weights(self, folder: Path) -> None: ...

    @abstractmethod
    def load_weights(self, folder: Path) -> None: ...
