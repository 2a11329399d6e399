"""Items as a model gets them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dissensus.corpus.tasks import Task
from dissensus.corpus.text import Cleaning, clean
from dissensus.stats.metric import Metric
from dissensus.stats.truth import NO_LABEL, Tally, Truth

T = TypeVar("T")


@dataclass(eq=False)
class Inputs:
    """A table of raw text fields and metadata. What is derived from the texts is kept for the next trial."""

    table: pd.DataFrame
    text_fields: tuple[str, ...] = field(default=("text",), kw_only=True)
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(self.table.iloc[rows], text_fields=self.text_fields)

    def derive(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def with_column(self, name: str, values: np.ndarray) -> Self:
        """The same texts with other values in one metadata column."""
        changed = replace(self, table=self.table.copy())
        changed.table[name], changed._derived = values, self._derived
        return changed

    @property
    def raw_texts(self) -> list[str]:
        """Each item's text fields, one a line."""
        return list(
            map("\n".join, zip(*(self.table[name].tolist() for name in self.text_fields), strict=True))
        )

    def texts(self, cleaning: Cleaning, name: str | None = None) -> list[str]:
        """Cleaned: of one field, or of all together."""
        if name is not None and self.text_fields != (name,):
            return self.derive((cleaning, name), lambda: [clean(text, cleaning) for text in self.table[name]])
        return self.derive(cleaning, lambda: [clean(text, cleaning) for text in self.raw_texts])


@dataclass(eq=False)
class Dataset(Inputs):
    """Inputs with what a model learns from them, and what it is scored against."""

    targets: np.ndarray  # (items, classes): a distribution per item; one-hot for hard labels
    truth: Truth
    annotator_votes: csr_array | None = None  # (items, annotators): the class index plus one, or 0 for none
    rationale_masks: list[np.ndarray] | None = None  # a 1 for each word that is a reason; empty if unknown

    @classmethod
    def of(cls, table: pd.DataFrame, targets: np.ndarray, **more: Any) -> Self:
        """From targets alone, as in `Dataset.of(pd.DataFrame({"text": ["fine", "awful"]}), np.eye(2))`."""
        classes = tuple(map(str, range(targets.shape[1])))
        return cls(table, targets, Truth(classes, targets.argmax(axis=1), Tally(targets)), **more)

    @property
    def labels(self) -> np.ndarray:
        return self.truth.labels

    def take(self, rows: np.ndarray) -> "Dataset":
        votes = None if self.annotator_votes is None else self.annotator_votes[rows]
        masks = None if self.rationale_masks is None else [self.rationale_masks[row] for row in rows]
        parts = self.targets[rows], self.truth[rows], votes, masks
        return Dataset(self.table.iloc[rows], *parts, text_fields=self.text_fields)

    def class_weights(self, rule: str | None) -> np.ndarray:
        mass = self.targets.sum(axis=0)
        return (
            mass.mean() / np.where(mass > 0, mass, mass.mean()) if rule == "balanced" else np.ones_like(mass)
        )


def build_dataset(
    rows: pd.DataFrame,
    items: pd.DataFrame,
    votes: pd.DataFrame,
    task: Task,
    labels: Sequence[str],
    heads: Sequence[str] = (),
    text_fields: tuple[str, ...] = ("text",),
    annotators: pd.DataFrame | None = None,
) -> Dataset:
    """A condition's `rows` of one split, with the corpus's items, votes, labels and annotators."""
    table = rows[["item_id"]].merge(items, on="item_id")
    truth = task.truth(table, votes, labels, annotators)
    dataset = Dataset(table, np.stack(rows["target"]), truth, text_fields=text_fields)
    if heads:
        votes = task.map_votes(votes, labels)
        places = pd.Index(table["item_id"]).get_indexer(votes["item_id"])
        columns = pd.Index(heads).get_indexer(votes["annotator"])
        codes = pd.Index(dataset.truth.classes).get_indexer(votes["label"]) + 1
        kept = (places >= 0) & (columns >= 0)
        dataset.annotator_votes = csr_array(
            (codes[kept], (places[kept], columns[kept])), (len(table), len(heads))
        )
    if "marks" in rows and rows["marks"].notna().all():
        dataset.rationale_masks = list(rows["marks"])
    return dataset


@dataclass(frozen=True, eq=False)
class Holdout:
    """A split that is held out. A model in use meets all of its items, whichever its condition keeps."""

    whole: Dataset  # its targets are the vote shares
    kept: np.ndarray  # those of the condition that have a label

    @classmethod
    def of(
        cls, items: pd.DataFrame, truth: Truth, kept_ids: pd.Series, text_fields: tuple[str, ...] = ("text",)
    ) -> Self:
        kept = items["item_id"].isin(kept_ids).to_numpy() & (truth.labels != NO_LABEL)
        return cls(Dataset(items, truth.votes.shares, truth, text_fields=text_fields), kept)

    @cached_property
    def truth(self) -> Truth:
        """Of all items, with a label for the condition's alone."""
        return self.whole.truth.labelling(self.kept)

    @cached_property
    def own(self) -> Dataset:
        """The condition's items, with their labels as targets."""
        own = self.whole.take(np.flatnonzero(self.kept))
        return replace(own, targets=np.eye(len(own.truth.classes))[own.labels])

    @cached_property
    def rest(self) -> Dataset:
        return self.whole.take(np.flatnonzero(~self.kept))

    def counted_by(self, objective: Metric) -> Dataset:
        return self.whole if objective.needs == "votes" else self.own
