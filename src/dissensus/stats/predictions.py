"""A model's answers on some items, and their form as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Self

import numpy as np
import pandas as pd

from dissensus.stats.panels import Panels


def class_columns(prefix: str, classes: Sequence[str]) -> list[str]:
    return [f"{prefix}_{name}" for name in classes]


def are_answers(names: Sequence[str], extras: Sequence[str] = ()) -> bool:
    """Whether these columns end in a model's answers, with nothing but `extras` added."""
    after = list(names[names.index("label") + 1 :]) if "label" in names else []
    classes = [name.removeprefix("p_") for name in takewhile(lambda name: name.startswith("p_"), after)]
    known = {
        "needs_review",
        *extras,
        *(n for kind in ("p", "in_set", "share") for n in class_columns(kind, classes)),
    }
    return len(classes) > 1 and all(name in known or name.startswith("view_of_") for name in after)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Every array has a row per item. The decision need not be the most probable class."""

    classes: tuple[str, ...]
    raw: np.ndarray  # (items, classes): the trained model's own output
    probabilities: np.ndarray  # (items, classes): calibrated
    decisions: np.ndarray  # a class index per item
    needs_review: np.ndarray | None = None
    unread: np.ndarray | None = None  # no word of the text is known from training
    sets: np.ndarray | None = None  # (items, classes): whether the class is in the prediction set
    views: Panels | None = None  # for each annotator who was asked about; all else is for the population

    @classmethod
    def of(cls, probabilities: np.ndarray, classes: Sequence[str], raw: np.ndarray | None = None) -> Self:
        """From probabilities alone, with the most probable class as the decision."""
        given = np.asarray(probabilities, dtype=float)
        return cls(
            tuple(classes), given if raw is None else np.asarray(raw, float), given, given.argmax(axis=1)
        )

    @classmethod
    def from_table(cls, table: pd.DataFrame, item_ids: pd.Index, classes: Sequence[str]) -> Self:
        """These items of what `to_table` wrote, with the column `item_id` added."""
        rows = table.set_index("item_id").loc[item_ids]

        def by_class(prefix: str) -> np.ndarray | None:
            return rows[names].to_numpy() if (names := class_columns(prefix, classes))[0] in rows else None

        found = cls.of(rows[class_columns("p", classes)].to_numpy(), classes, by_class("raw"))
        more = {name: rows[name].to_numpy() for name in ("needs_review", "unread") if name in rows}
        if "prediction" in rows:  # in format 1 it is the most probable class
            more["decisions"] = pd.Index(classes).get_indexer(rows["prediction"])
        views = _read_views(rows, classes) if "annotators" in rows and len(rows) else None
        return replace(found, sets=by_class("in_set"), views=views, **more)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after the other, with the arrays that all of them have."""
        arrays = {name: [vars(part)[name] for part in parts] for name in vars(parts[0]) if name != "classes"}
        whole: dict[str, Any] = {
            name: Panels.joined(each) if name == "views" else np.concatenate(each)
            for name, each in arrays.items()
            if all(a is not None for a in each)
        }
        return cls(parts[0].classes, **whole)

    def __len__(self) -> int:
        return len(self.decisions)

    def __getitem__(self, rows: np.ndarray) -> Self:
        arrays = {name: part[rows] for name, part in vars(self).items() if isinstance(part, np.ndarray)}
        return replace(self, **arrays, views=self.views and self.views[rows])

    def mapped(self, classes: Sequence[str], covers: np.ndarray) -> "Predictions":
        """`covers` has a row for each of its own classes, with a 1 for the one of `classes` that takes it."""
        places, views = covers.argmax(axis=1), self.views
        if views is not None:
            summed = None if views.probabilities is None else views.probabilities @ covers
            views = replace(views, labels=places[views.labels], probabilities=summed)
        parts = self.raw @ covers, self.probabilities @ covers, places[self.decisions]
        return Predictions(tuple(classes), *parts, views=views)

    def overruled(self, rows: np.ndarray, probabilities: np.ndarray, decisions: np.ndarray) -> Self:
        """With other answers for the items of this mask. A decision is always in its item's set."""
        own = replace(self, probabilities=self.probabilities.copy(), decisions=self.decisions.copy())
        own.probabilities[rows], own.decisions[rows] = probabilities, decisions
        decided = np.eye(len(self.classes), dtype=bool)[own.decisions]
        return own if self.sets is None else replace(own, sets=self.sets | decided)

    @property
    def confidence(self) -> np.ndarray:
        """The calibrated probability of each decision."""
        return self.probabilities[np.arange(len(self)), self.decisions]

    def to_answers(self, index: pd.Index | None = None) -> pd.DataFrame:
        """What a served model returns: `label`, `p_<class>`, `needs_review` and `in_set_<class>`."""
        columns = {"label": np.array(self.classes, dtype=object)[self.decisions]}
        columns |= self._by_class("p", self.probabilities)
        if self.needs_review is not None and self.sets is not None:
            columns |= {"needs_review": self.needs_review, **self._by_class("in_set", self.sets)}
        return pd.DataFrame(columns, index)

    def to_table(self) -> pd.DataFrame:
        """What an evaluation stores."""
        more: dict[str, Any] = {} if self.unread is None else {"unread": self.unread}
        if (views := self.views) is not None:
            lists = {
                "annotators": views.annotators,
                "annotator_predictions": np.array(self.classes, object)[views.labels],
            }
            lists |= {} if views.probabilities is None else self._by_class("annotator_p", views.probabilities)
            more |= {name: pd.Series(views.by_item(values), dtype=object) for name, values in lists.items()}
        return (
            self.to_answers()
            .rename(columns={"label": "prediction"})
            .assign(**more, **self._by_class("raw", self.raw))
        )

    def _by_class(self, prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(class_columns(prefix, self.classes), values.T, strict=True))


def _read_views(rows: pd.DataFrame, classes: Sequence[str]) -> Panels:
    def flat(name: str) -> np.ndarray:
        return np.concatenate(rows[name].tolist())

    names = class_columns("annotator_p", classes)
    return Panels(
        rows["annotators"].map(len).to_numpy(),
        flat("annotators"),
        pd.Index(classes).get_indexer(flat("annotator_predictions")),
        np.column_stack(list(map(flat, names))) if names[0] in rows else None,
    )
