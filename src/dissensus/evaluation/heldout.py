"""The corpus's held-out items as arrays, in one order for every condition and model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from dissensus.corpus.tasks import Task
from dissensus.evaluation.baseline import class_shares, constant_predictions, habits
from dissensus.evaluation.results import Evaluation, StudyResults
from dissensus.stats.bootstrap import Bootstrap
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.panels import Panels
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Truth


class Part:
    """All items of one split. Conditions with the same task, items and labels share one Truth."""

    def __init__(self, results: StudyResults, split: str) -> None:
        self.results, self.study, corpus = results, results.study, results.corpus
        self.items = corpus.items[corpus.items["split"] == split].sort_values("item_id")
        self._split = split
        self.item_ids = pd.Index(self.items["item_id"])
        self.votes = corpus.votes[corpus.votes["item_id"].isin(self.item_ids)]
        # A population labels every item that the task can, which is what a model meets in use.
        self.populations: dict[str, Truth] = {}
        self.samples: dict[str, Truth] = {}  # with a label for the condition's items alone
        shared: dict[tuple, Truth] = {}
        for name, curated in corpus.conditions.items():
            whole = self.task(name).truth(self.items, self.votes, corpus.classes, corpus.annotators)
            own = whole.labelling(self.item_ids.isin(curated.labels["item_id"]))
            self.populations[name], self.samples[name] = (
                shared.setdefault((repr(self.task(name)), truth.labels.tobytes()), truth)
                for truth in (whole, own)
            )
        self._predictions: dict[tuple[str, str, int], Predictions] = {}

    def task(self, condition: str) -> Task:
        return self.study.task_of(condition)

    def same_task(self, condition: str) -> list[str]:
        """The conditions on whose items this one's models can be tested, itself included."""
        return [name for name, truth in self.populations.items() if truth is self.populations[condition]]

    def predictions(self, evaluation: Evaluation) -> Predictions:
        key = (evaluation.condition, evaluation.model, evaluation.repeat)
        if key not in self._predictions:
            classes = self.samples[evaluation.condition].classes
            unflattered = evaluation.cross_fitted if self._split == "validation" else None
            self._predictions[key] = Predictions.from_table(
                evaluation.predictions if unflattered is None else unflattered, self.item_ids, classes
            )
        return self._predictions[key]

    def scored(self, evaluation: Evaluation, truth: Truth | None = None) -> Scored:
        """By default on the items of the model's own condition."""
        return Scored(
            self.samples[evaluation.condition] if truth is None else truth, self.predictions(evaluation)
        )

    def in_use(self, evaluation: Evaluation) -> Scored:
        return self.scored(evaluation, self.populations[evaluation.condition])


class HeldOut(Part):
    """The test items, and the first seed's evaluation of each condition and model."""

    def __init__(self, results: StudyResults) -> None:
        super().__init__(results, "test")
        self.conditions = results.conditions
        first_seed = {(e.condition, e.model): e for e in results.evaluations if e.repeat == 0}
        wanted = ((condition, model) for condition in self.conditions for model in results.models)
        self.cells = {cell: first_seed[cell] for cell in wanted if cell in first_seed}
        self.champions = {e.condition: e for e in self.cells.values() if e.champion}
        self._objectives = {
            name: self.study.objective_of(name, truth.classes) for name, truth in self.samples.items()
        }
        self._baselines: dict[str, Evaluation] = {}
        self._training: dict[Truth, Truth] = {}

    @cached_property
    def validation(self) -> Part:
        return Part(self.results, "validation")

    def objective(self, condition: str) -> Metric:
        return self._objectives[condition]

    def training(self, condition: str) -> Truth:
        """Of all training items of the condition's task."""
        if (task := self.populations[condition]) not in self._training:
            corpus = self.results.corpus
            items = corpus.items[corpus.items["split"] == "train"].sort_values("item_id")
            self._training[task] = self.task(condition).truth(items, corpus.votes, corpus.classes)
        return self._training[task]

    def baseline(self, condition: str) -> Evaluation:
        """With the class shares of the task's training items, and the answer that is best on validation."""
        if condition not in self._baselines:
            objective, truth = self.objective(condition), self.validation.samples[condition]
            shares = class_shares(self.training(condition), objective.needs == "votes")
            given = constant_predictions(shares, truth, objective, self.study.decision_among(truth.classes))
            item_ids = self.validation.item_ids.append(self.item_ids)
            given = given[np.zeros(len(item_ids), int)]
            asked = [part.panels for part in (truth, self.samples[condition]) if part.panels]
            if self.study.conditions[condition].target == "perspectives" and asked[1:]:  # told who votes
                given = replace(given, views=habits(self.training(condition), Panels.joined(asked)))
            table, given = given.to_table().assign(item_id=item_ids), given[np.arange(len(truth))]
            self._baselines[condition] = Evaluation(
                condition, self.study.baseline, objective.value(Scored(truth, given)), table
            )
        return self._baselines[condition]

    def with_baselines(self) -> list[Evaluation]:
        """The cells, with each condition's baseline after its models."""
        by_condition = groupby(self.cells.values(), key=lambda e: e.condition)
        return [e for condition, models in by_condition for e in (*models, self.baseline(condition))]

    def by_test_set(self, condition: str) -> Metric:
        """For comparing test sets: the objective, unless that covers all items in every condition."""
        objective = self.objective(condition)
        return metrics_for(())["f1_macro"] if objective.needs == "votes" else objective

    def merit(self, evaluation: Evaluation) -> float:
        return self.objective(evaluation.condition).merit(evaluation.validation_score)

    def lead(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """The best by validation. Such scores compare only on the same items, so on the fullest set."""
        fullest = max((self.samples[e.condition] for e in evaluations), key=lambda sample: len(sample.rows))
        return max((e for e in evaluations if self.samples[e.condition] is fullest), key=self.merit)

    def main(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """To speak of first: the lead on the task with the most classes, if possible without a leak."""
        fair = [e for e in evaluations if not self.study.leaking(e.condition)] or evaluations
        most = max(len(self.samples[e.condition].classes) for e in fair)
        return self.lead([e for e in fair if len(self.samples[e.condition].classes) == most])

    @cached_property
    def joint(self) -> Bootstrap:
        """Resamples of all test items, for differences between test sets that overlap.

        The strata are the corpus's own classes and not the conditions, because how many items a
        condition keeps is itself a matter of chance.
        """
        truth = Task().truth(self.items, self.votes, self.results.corpus.classes)
        return Bootstrap(truth.labels, truth.groups)
