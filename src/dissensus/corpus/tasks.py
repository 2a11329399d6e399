"""Tasks: how votes become the labels that models learn and are scored against."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from dissensus.corpus.readers.spelling import label_key
from dissensus.corpus.tally import panels, tally
from dissensus.errors import InputError, listing, located, unknown
from dissensus.settings import Settings
from dissensus.stats.metric import Metric
from dissensus.stats.metrics import METRICS, class_metric_name, metrics_for
from dissensus.stats.truth import Tally, Truth


def find_label(typed: str, labels: Sequence[str], kind: str = "label") -> str:
    """The label that a study file means, by the readers' rules of spelling."""
    matches = (
        [typed] if typed in labels else [label for label in labels if label_key(label) == label_key(typed)]
    )
    if not matches:
        raise InputError(unknown(kind, typed, labels))
    return matches[0]


class Task(Settings):
    """A label map, applied to each vote before the votes are counted."""

    classes: dict[str, list[str]] = {}  # each new class with the labels that it covers; empty keeps them
    threshold: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default={}, max_length=1)
    kind: Literal["nominal", "ordinal"] | None = None  # by default ordinal if it keeps a corpus's scale

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        """What a short table shows beside the objective."""
        own = ("mae", "kappa_quadratic") if self.kind == "ordinal" else ("f1_weighted", "f1_macro")
        return "accuracy", *own, "auc", "ece"

    def find_metric(self, typed: str, classes: Sequence[str]) -> Metric:
        """The metric that a study file means. A class in its name is spelt as the readers allow."""
        known = metrics_for(classes, self.kind == "ordinal")
        for entry in (entry for entry in METRICS if entry.per_class and typed.lower() not in known):
            prefix, label = typed[: len(entry.name) + 1], typed[len(entry.name) + 1 :]
            if prefix.lower() == f"{entry.name}_" and label_key(label) in map(label_key, classes):
                return known[class_metric_name(entry.name, find_label(label, classes))]
        if found := known.get(typed) or known.get(typed.lower()):
            return found
        if typed.lower() in metrics_for(classes, ordinal=True):
            raise InputError(
                f"'{typed}' needs a scale. Give the corpus 'ordinal: true', or the task 'kind: ordinal'."
            )
        raise InputError(unknown("metric", typed, known, most=len(known)))

    def class_names(self, labels: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.classes or labels)

    def labels(self, counted: Tally, classes: tuple[str, ...]) -> np.ndarray:
        """The index of the class that each item is evaluated against, or NO_LABEL for a tie."""
        if not self.threshold:
            return counted.plurality
        [(name, share)] = self.threshold.items()
        with located("threshold"):
            name = find_label(name, classes)
        if len(classes) != 2:
            raise InputError(
                f"a threshold needs a task of two classes; this one has {len(classes)}. Map them to two."
            )
        positive = classes.index(name)
        return np.where(counted.shares[:, positive] >= share - 1e-9, positive, 1 - positive)

    def truth(
        self,
        items: pd.DataFrame,
        votes: pd.DataFrame,
        labels: Sequence[str],
        annotators: pd.DataFrame | None = None,
    ) -> Truth:
        """Of `items`, in their order. The rest is the corpus's, and may cover more items."""
        classes, votes = self.class_names(labels), self.map_votes(votes, labels)
        counted, cast = (
            tally(votes, items["item_id"], classes),
            panels(votes, items["item_id"], classes, annotators),
        )
        groups = items["group"].to_numpy(object) if "group" in items else None
        return Truth(classes, self.labels(counted, classes), counted, groups, self.kind == "ordinal", cast)

    def class_of(self, labels: Sequence[str]) -> dict[str, str]:
        """For each of the corpus's `labels`."""
        if not self.classes:
            return {label: label for label in labels}
        mapping: dict[str, str] = {}
        for name, members in self.classes.items():
            for member in members:
                with located(f"class '{name}'"):
                    label = find_label(member, labels)
                if mapping.setdefault(label, name) != name:
                    raise InputError(f"the label '{label}' is in two classes. Keep it in one.")
        if left_out := [label for label in labels if label not in mapping]:
            raise InputError(f"no class covers the labels {listing(left_out)}. Add each to a class.")
        return mapping

    def map_votes(self, votes: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
        """The votes with this task's classes in place of the corpus's `labels`."""
        return votes.assign(label=votes["label"].map(self.class_of(labels))) if self.classes else votes
