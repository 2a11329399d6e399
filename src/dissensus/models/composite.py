"""What the families that are made of other, already tuned models share."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from dissensus.corpus.dataset import Dataset, Holdout, Inputs
from dissensus.corpus.splitting import clusters
from dissensus.models import load_model, save_model
from dissensus.models.base import Callback, Cut, Model
from dissensus.models.family import Family
from dissensus.stats.panels import Panels

_FOLDS = 5
Rule = dict[str, Any]  # plain values, stored as JSON


class CompositeModel(Model):
    """Its members have seen the training items, so it learns how to combine them on validation."""

    supports = Family(members=True)
    members: dict[str, Model]  # given before `fit`
    rule: Rule

    @abstractmethod
    def learn(self, by_member: np.ndarray, dataset: Dataset) -> Rule:
        """`by_member` are the members' probabilities: members by items by classes."""

    @abstractmethod
    def combine(self, rule: Rule, by_member: np.ndarray) -> np.ndarray: ...

    @property
    def device(self) -> str:
        return " + ".join(dict.fromkeys(member.device for member in self.members.values()))

    def cut(self, inputs: Inputs) -> Cut | None:
        """That of the member that cuts the most."""
        cuts = filter(None, (member.cut(inputs) for member in self.members.values()))
        return max(cuts, key=lambda cut: cut.cut_share, default=None)

    def fit(self, train: Dataset, validation: Dataset, callback: Callback) -> None:
        self.rule = self.learn(self._ask_members(validation), validation)

    def predict_unseen(self, validation: Dataset) -> np.ndarray:
        """Cross-fitted: each item is answered by a rule that was learnt without it."""
        by_member = self._ask_members(validation)
        answers = np.empty(by_member.shape[1:])
        for rule, held in self._cross_fit(by_member, validation):
            answers[held] = self.combine(rule, by_member[:, held])
        return answers

    def predict_views(self, inputs: Inputs, asked: Panels) -> tuple[np.ndarray, np.ndarray]:
        raw, views = self._members_views(inputs, asked)
        return self.combine(self.rule, raw), self.combine(self.rule, views)

    def predict_validation_votes(self, validation: Holdout) -> tuple[np.ndarray, Panels | None]:
        whole, cast = validation.whole, validation.whole.truth.panels
        if not self.setup.perspectives or cast is None:
            return self.predict_validation(validation), None
        by_member, views = self._members_views(whole, cast)
        raw, answers = np.empty(by_member.shape[1:]), np.empty(views.shape[1:])
        for rule, held in self._cross_fit(by_member, whole):
            entries = cast.entries(held)
            raw[held], answers[entries] = (
                self.combine(rule, by_member[:, held]),
                self.combine(rule, views[:, entries]),
            )
        return raw, cast.answered(answers)

    @property
    def people(self) -> pd.DataFrame:
        return next(iter(self.members.values())).people

    def _members_views(self, inputs: Inputs, asked: Panels) -> tuple[np.ndarray, np.ndarray]:
        raw, views = zip(
            *(member.predict_views(inputs, asked) for member in self.members.values()), strict=True
        )
        return np.stack(raw), np.stack(views)

    def _cross_fit(self, by_member: np.ndarray, validation: Dataset) -> Iterator[tuple[Rule, np.ndarray]]:
        """Each fold's items, after the rule that is learnt without them."""
        units = clusters(validation.table)
        splitter = GroupKFold(min(_FOLDS, len(set(units))), shuffle=True, random_state=self.setup.seed)
        for fit, held in splitter.split(units, groups=units):
            yield self.learn(by_member[:, fit], validation.take(fit)), held

    def _ask_members(self, validation: Dataset) -> np.ndarray:
        # Kept for the next trial, but without keeping the members alive.
        known = validation.derive("members", WeakKeyDictionary[Model, np.ndarray])
        known |= {
            member: member.predict_proba(validation)
            for member in self.members.values()
            if member not in known
        }
        return np.stack([known[member] for member in self.members.values()])

    def save_weights(self, folder: Path) -> None:
        (folder / "rule.json").write_text(json.dumps({"members": list(self.members), "rule": self.rule}))
        for place, member in enumerate(self.members.values()):
            save_model(member, folder / f"member-{place}")

    def load_weights(self, folder: Path) -> None:
        stored = json.loads((folder / "rule.json").read_text())
        self.members = {name: load_model(folder / f"member-{n}") for n, name in enumerate(stored["members"])}
        self.rule = stored["rule"]
