"""The corpus's test items as arrays, in one order for every condition and model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dissensus.corpus.conditions import Task
from dissensus.corpus.tally import Tally, tally
from dissensus.evaluation.results import Evaluation, StudyResults
from dissensus.stats.bootstrap import Bootstrap


@dataclass(frozen=True, eq=False)
class Sample:
    """A condition's test set. Conditions with the same task, items and labels share one."""

    task: Task
    classes: tuple[str, ...]
    rows: np.ndarray  # its positions among the corpus's test items
    labels: np.ndarray
    votes: Tally
    groups: np.ndarray | None

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.labels, self.groups)


class HeldOut:
    def __init__(self, results: StudyResults) -> None:
        self.results = results
        items = results.corpus.items
        items = items[items["split"] == "test"].sort_values("item_id")
        self.item_ids = pd.Index(items["item_id"])
        self.groups = items["group"].to_numpy(object) if "group" in items else None
        self.votes = results.corpus.votes[results.corpus.votes["item_id"].isin(self.item_ids)]
        self.conditions = results.conditions

        first_seed = {(e.condition, e.model): e for e in results.evaluations if e.repeat == 0}
        wanted = ((condition, model) for condition in self.conditions for model in results.models)
        self.cells = {cell: first_seed[cell] for cell in wanted if cell in first_seed}
        self.champions = {e.condition: e for e in self.cells.values() if e.champion}

        self._distinct: list[Sample] = []
        self.samples = {name: self._sample(name, self.labels(name)) for name in results.study.conditions}
        self._probabilities: dict[tuple[str, str, int, str], np.ndarray] = {}
        self._validation_labels: dict[str, pd.Series] = {}

    def task(self, condition: str) -> Task:
        return self.results.study.task_of(condition)

    def population(self, condition: str) -> Sample:
        """All labelled test items of the condition's task, which is what its models meet in use."""
        classes = self.results.corpus.conditions[condition].classes
        return self._sample(condition, self.task(condition).labels(self.tally(condition), classes))

    def validation_labels(self, condition: str) -> pd.Series:
        """By item id, those of all labelled validation items of the condition's task."""
        if condition not in self._validation_labels:
            corpus = self.results.corpus
            ids = corpus.items["item_id"][corpus.items["split"] == "validation"]
            self._validation_labels[condition] = self.task(condition).labelled(
                corpus.votes, corpus.classes, ids
            )
        return self._validation_labels[condition]

    def same_task(self, condition: str) -> list[str]:
        """The conditions on whose test sets this one's models can be tested, itself included."""
        own = self.samples[condition]
        return [n for n, s in self.samples.items() if (s.task, s.classes) == (own.task, own.classes)]

    def lead(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """The best by validation. Such scores compare only on the same items, so on the fullest set."""
        fullest = max((self.samples[e.condition] for e in evaluations), key=lambda sample: len(sample.rows))
        return max(
            (e for e in evaluations if self.samples[e.condition] is fullest), key=lambda e: e.validation_f1
        )

    def main(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """To speak of first: the lead on the task with the most classes, if possible without a leak."""
        fair = [e for e in evaluations if not self.results.study.leaking(e.condition)] or evaluations
        most = max(len(self.samples[e.condition].classes) for e in fair)
        return self.lead([e for e in fair if len(self.samples[e.condition].classes) == most])

    def task_votes(self, condition: str) -> pd.DataFrame:
        return self.task(condition).map_votes(self.votes, self.results.corpus.classes)

    def tally(self, condition: str) -> Tally:
        """The votes on all of the corpus's test items, in the condition's classes."""
        classes = self.results.corpus.conditions[condition].classes
        return tally(self.task_votes(condition), self.item_ids, classes)

    def labels(self, condition: str) -> np.ndarray:
        """The label of each of the corpus's test items; -1 where the condition leaves it out."""
        curated = self.results.corpus.conditions[condition]
        given = curated.labels[curated.labels["split"] == "test"].set_index("item_id")["label"]
        return pd.Index(curated.classes).get_indexer(given.reindex(self.item_ids))

    def probabilities(self, evaluation: Evaluation, prefix: str = "p") -> np.ndarray:
        """On all of the corpus's test items. The prefix `raw` gives them before calibration."""
        key = (evaluation.condition, evaluation.model, evaluation.repeat, prefix)
        if key not in self._probabilities:
            classes = self.samples[evaluation.condition].classes
            self._probabilities[key] = matrix(evaluation.predictions, self.item_ids, classes, prefix)
        return self._probabilities[key]

    def on(self, sample: Sample, evaluation: Evaluation, prefix: str = "p") -> np.ndarray:
        return self.probabilities(evaluation, prefix)[sample.rows]

    @cached_property
    def joint(self) -> Bootstrap:
        """Resamples of all test items, for differences between test sets that overlap.

        The strata are the corpus's own classes and not the conditions, because how many items a
        condition keeps is itself a matter of chance.
        """
        return Bootstrap(tally(self.votes, self.item_ids, self.results.corpus.classes).plurality, self.groups)

    def _sample(self, condition: str, labels: np.ndarray) -> Sample:
        task, classes = self.task(condition), self.results.corpus.conditions[condition].classes
        rows = np.flatnonzero(labels >= 0)
        for known in self._distinct:
            same_items = np.array_equal(known.rows, rows) and np.array_equal(known.labels, labels[rows])
            if same_items and (known.task, known.classes) == (task, classes):
                return known
        groups = None if self.groups is None else self.groups[rows]
        votes = Tally(self.tally(condition).counts[rows])
        self._distinct.append(Sample(task, classes, rows, labels[rows], votes, groups))
        return self._distinct[-1]


def matrix(frame: pd.DataFrame, item_ids: pd.Index, classes: Sequence[str], prefix: str = "p") -> np.ndarray:
    """The probabilities that a table of predictions holds for these items."""
    return frame.set_index("item_id").loc[item_ids, [f"{prefix}_{name}" for name in classes]].to_numpy(float)
