"""What a model is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from dissensus.corpus.conditions import Loss
from dissensus.corpus.dataset import Dataset, Holdout, Inputs
from dissensus.corpus.text import Cleaning, LongTexts
from dissensus.models.family import Family
from dissensus.settings import Settings
from dissensus.stats.metric import Metric
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import Panels

FIRST_OBJECTIVE = "f1_weighted"  # of all that format 1 stored, and so left out of keys


class Setup(Settings):
    """What the condition fixes, whichever model learns it. Keys and stored models leave out the defaults."""

    classes: tuple[str, ...]
    text_fields: tuple[str, ...] = ("text",)
    cleaning: Cleaning = "social"
    long_texts: LongTexts = "start"
    pooling: Literal["trained", "first"] = "first"
    columns: dict[str, Literal["number", "category"]] = {}
    text_statistics: bool = False
    annotators: tuple[str, ...] = ()  # each gets a head of their own
    perspectives: bool = False  # each annotator gets a few parameters of their own
    attributes: tuple[str, ...] = ()  # of annotators, which get such parameters too
    loss: Loss = "cross-entropy"
    seed: int = 0
    objective: str = FIRST_OBJECTIVE  # what early stopping and a cascade go by

    @property
    def input_columns(self) -> list[str]:
        return [*self.text_fields, *self.columns]

    @property
    def optional_columns(self) -> list[str]:
        """Those that say whose view is wanted."""
        return ["annotator", *self.attributes] if self.perspectives or self.annotators else []

    @property
    def metric(self) -> Metric:
        """The objective."""
        return metrics_for(self.classes, ordinal=True)[self.objective]

    @property
    def has_metadata(self) -> bool:
        return bool(self.columns) or self.text_statistics


class Cut(NamedTuple):
    max_length: int  # the most tokens that a model reads of a text
    cut_share: float  # of texts that have more


class Callback:
    """Receives a fit's progress and learning curves. This base class ignores both."""

    def progress(self, done: int, total: int) -> None:
        """`done` of at most `total` steps are over."""

    def curve(self, step: int, **values: float) -> None:
        """A point on the learning curves. After an epoch, one of them is `epoch_curve` of the objective."""


def epoch_curve(objective: Metric) -> str:
    return f"epoch_val_{objective.name}"


class ModelSettings(Settings):
    class_weight: Literal["balanced"] | None = None


class Model(ABC):
    supports: ClassVar[Family] = Family()  # what a family of another package declares; FAMILIES has ours
    schema: ClassVar[type[Settings]]
    # A count such that a fit with more of it contains the fit with less. See `shortened`.
    nested_setting: ClassVar[str | None] = None
    planned_fits = 1  # like this one in the whole study, which a costly preparation would serve too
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

    def resolved_settings(self) -> dict[str, object]:
        """Settings that hold a name, such as an encoder's, to what it stands for today."""
        return {}

    def cut(self, inputs: Inputs) -> Cut | None:
        """None for a model that reads every text whole."""
        return None

    def stored_bytes(self, items: int) -> int:
        """Roughly what the model will take on disk after a fit on so many items. `prepare` comes first."""
        return 5_000_000

    @abstractmethod
    def fit(self, train: Dataset, validation: Dataset, callback: Callback) -> None:
        """Learn from `train`. `validation` serves for early stopping alone."""

    @abstractmethod
    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        """Uncalibrated probabilities, items by classes."""

    def predict_views(self, inputs: Inputs, asked: Panels) -> tuple[np.ndarray, np.ndarray]:
        """`predict_proba`, and the same for each entry of `asked`. By default all get the one answer."""
        raw = self.predict_proba(inputs)
        return raw, raw[asked.items]

    @property
    def people(self) -> pd.DataFrame:
        """The annotators whom it knows, as the index, with the attributes that it has learnt from."""
        return pd.DataFrame(index=pd.Index(self.setup.annotators, name="annotator"))

    def predict_votes(self, items: Dataset) -> tuple[np.ndarray, Panels | None]:
        """`predict_proba` and, if it has learnt perspectives, the same for each vote on the items."""
        if not self.setup.perspectives or (cast := items.truth.panels) is None:
            return self.predict_proba(items), None
        raw, views = self.predict_views(items, cast)
        return raw, cast.answered(views)

    def predict_validation_votes(self, validation: Holdout) -> tuple[np.ndarray, Panels | None]:
        """`predict_votes` as `predict_validation` is to `predict_proba`."""
        if self.setup.perspectives:
            return self.predict_votes(validation.whole)
        return self.predict_validation(validation), None

    def predict_unseen(self, validation: Dataset) -> np.ndarray:
        """For the validation items that `fit` was given, as if it had not learnt from them."""
        return self.predict_proba(validation)

    def predict_validation(self, validation: Holdout) -> np.ndarray:
        """What the model is judged and calibrated by, on all validation items."""
        counted = validation.counted_by(self.setup.metric)
        if len(counted) == len(validation.whole):
            return self.predict_unseen(counted)
        raw = np.empty(validation.whole.targets.shape)
        raw[validation.kept], raw[~validation.kept] = (
            self.predict_unseen(counted),
            self.predict_proba(validation.rest),
        )
        return raw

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
