"""Each annotator's view as a few parameters, which turn a model's outputs for a text into their logits.

A model gives, for each text, shared logits and `rank` rows more. An annotator has a scale for the shared
logits, a lean towards one end of a scale, a bias per class, and a weight for each further row. Their
parameters are their own plus those of each group that their attributes put them in.
"""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

from dissensus.cores import one_blas_thread
from dissensus.corpus.attributes import Grouping
from dissensus.corpus.dataset import Dataset
from dissensus.models.base import Setup
from dissensus.stats.panels import ANYONE, Panels

SCALE, LEAN, BIASES = 0, 1, 2  # where they start among an annotator's parameters
_SEATS = 64  # annotators who stand for the population
_CELLS = 2_000_000  # logits at a time
_GROUP_RIDGE = 3.0  # in annotators: a group of so many keeps half of its mean


def leaning(setup: Setup) -> np.ndarray:
    """What a lean of 1 adds to each class's logit."""
    return np.linspace(-1, 1, len(setup.classes)) * (setup.loss == "ordinal")


def personal_logits(outputs: Any, own: Any, lean: Any) -> Any:
    """Of arrays or tensors: outputs (..., 1 + rank, classes) and parameters (..., 2 + classes + rank)."""
    tastes = BIASES + outputs.shape[-1]
    shared = outputs[..., 0, :] * (1 + own[..., SCALE, None]) + own[..., LEAN, None] * lean
    return shared + own[..., BIASES:tastes] + (own[..., tastes:, None] * outputs[..., 1:, :]).sum(-2)


@dataclass(eq=False)
class Perspectives:
    """`table` has a row of zeros, then a row for each annotator, then one for each group."""

    names: list[str]
    groupings: dict[str, Grouping]
    groups: list[list[int]]  # for each annotator and attribute: the row of their group, or 0
    seats: list[int]  # annotators who stand for the population, by their place in `names`
    lean: list[float]
    table: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def of(cls, train: Dataset, setup: Setup) -> Self:
        """Without parameters yet."""
        cast = train.truth.panels
        if cast is None or not (named := cast.annotators != ANYONE).any():
            raise ValueError("no training vote has an annotator")
        people, names = pd.factorize(cast.annotators[named], sort=True)
        described = pd.DataFrame(cast.attributes).reindex(names, columns=list(setup.attributes))
        groupings = {name: Grouping.learn(described[name]) for name in setup.attributes}
        # By their share of the votes, and evenly from the mildest to the severest.
        loads = np.bincount(people)
        surplus = cast.labels - cast.mean(cast.labels)[cast.items]
        order = (np.bincount(people, surplus[named]) / loads).argsort(kind="stable")
        seats = order[
            np.searchsorted(loads[order].cumsum(), (np.arange(_SEATS) + 0.5) / _SEATS * loads.sum())
        ]
        found = cls(list(names), groupings, [], seats.tolist(), leaning(setup).tolist())
        found.groups = found._group_rows(described).tolist()
        return found

    @property
    def size(self) -> int:
        """Of the table, in rows."""
        return 1 + len(self.names) + sum(len(grouping.names) for grouping in self.groupings.values())

    @property
    def people(self) -> pd.DataFrame:
        """Each annotator's group by each attribute."""
        titles = np.array(
            [*[""] * (1 + len(self.names)), *(n for g in self.groupings.values() for n in g.names)]
        )
        return pd.DataFrame(
            titles[self._rows[1:, 1:]], pd.Index(self.names, name="annotator"), list(self.groupings)
        )

    @cached_property
    def _rows(self) -> np.ndarray:
        """For nobody and then for each annotator, the rows of the table that add up to their parameters."""
        groups = np.array([[0] * len(self.groupings), *self.groups], int)
        return np.column_stack([np.arange(len(groups)), groups])

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names)

    def rows(self, asked: Panels) -> np.ndarray:
        """For each entry: the annotator's row, then that of each of their groups. 0 is for not known."""
        people, names = pd.factorize(asked.annotators)
        rows = self._rows[self._index.get_indexer(names) + 1]
        if self.groupings and asked.attributes is not None:
            strangers = rows[:, 0] == 0
            described = asked.attributes.reindex(names[strangers], columns=list(self.groupings))
            rows[strangers, 1:] = self._group_rows(described)
        return rows[people]

    def learn(self, table: np.ndarray) -> None:
        """Take the trained parameters. What a group's members share moves to the group, for strangers."""
        self.table, first_group = table.astype(float), 1 + len(self.names)
        self.table[0] = 0
        members = (self._rows[1:, 1:, None] == np.arange(first_group, self.size)).sum(axis=1, dtype=float)
        own = self.table[1:first_group]
        centred = members - members.mean(axis=0)
        with one_blas_thread():
            ridge = centred.T @ centred + _GROUP_RIDGE * np.eye(members.shape[1])
            shared = np.linalg.solve(ridge, centred.T @ own)
        own -= members @ shared
        self.table[first_group:] += shared

    def population(self, outputs: np.ndarray) -> np.ndarray:
        """The probabilities of a vote by someone who is drawn as the training votes were."""
        return self._among_seats(outputs, np.zeros((len(outputs), self._rows.shape[1]), int))

    def views(self, outputs: np.ndarray, asked: Panels) -> np.ndarray:
        rows = self.rows(asked)
        logits = personal_logits(outputs[asked.items], self.table[rows].sum(axis=1), np.array(self.lean))
        views, strangers = softmax(logits, axis=-1), rows[:, 0] == 0
        views[strangers] = self._among_seats(outputs[asked.items[strangers]], rows[strangers])
        return views

    def _among_seats(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whatever is not known of someone is taken from each seat in turn, and the answers are averaged."""
        seats, counts = np.unique(self.seats, return_counts=True)
        answers, step = (
            np.empty(outputs[:, 0].shape),
            max(1, _CELLS // (len(seats) * self.table.shape[1] * len(self.lean))),
        )
        for part in (slice(start, start + step) for start in range(0, len(rows), step)):
            kinds, kind = np.unique(rows[part], axis=0, return_inverse=True)
            own = self.table[np.where(kinds[:, None], kinds[:, None], self._rows[seats + 1])].sum(axis=2)
            logits = personal_logits(outputs[part, None], own[kind.ravel()], np.array(self.lean))
            answers[part] = np.average(softmax(logits, axis=-1), axis=1, weights=counts)
        return answers

    def _group_rows(self, described: pd.DataFrame) -> np.ndarray:
        rows, first = np.zeros((len(described), len(self.groupings)), int), 1 + len(self.names)
        for place, (name, grouping) in enumerate(self.groupings.items()):
            codes = grouping.codes(described[name])
            rows[:, place], first = np.where(codes < 0, 0, first + codes), first + len(grouping.names)
        return rows

    def save(self, folder: Path) -> None:
        described = asdict(self)
        save_file({"table": described.pop("table")}, folder / "perspectives.safetensors")
        (folder / "perspectives.json").write_text(json.dumps(described))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = json.loads((folder / "perspectives.json").read_text())
        stored["groupings"] = {name: Grouping(**values) for name, values in stored["groupings"].items()}
        return cls(**stored, table=load_file(folder / "perspectives.safetensors")["table"])
