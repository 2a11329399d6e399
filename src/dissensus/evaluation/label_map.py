"""Which of a corpus's labels stand for which of a model's classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dissensus.corpus.readers.spelling import label_key
from dissensus.corpus.tasks import Task, find_label
from dissensus.errors import InputError, listing, located
from dissensus.stats.predictions import Predictions

Entry = tuple[Sequence[str], Sequence[str]]  # labels of the corpus, and classes of the model


@dataclass(frozen=True)
class LabelMap:
    """The classes in which the two are compared. Each is named after its labels."""

    task: Task  # each with the corpus's labels
    model_classes: dict[str, list[str]]  # each with the model's classes

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.task.classes)

    def task_with(self, threshold: dict[str, float], ordinal: bool) -> Task:
        """`threshold` is that of the model's own task, so that a share is labelled as in its study."""
        named = {name: threshold[own[0]] for name, own in self.model_classes.items() if own[0] in threshold}
        scale = ordinal and all(len(labels) == 1 for labels in self.task.classes.values())
        return self.task.model_copy(update={"threshold": named, "kind": "ordinal" if scale else None})

    def apply(self, own: Predictions) -> Predictions:
        """In `classes`. The served label decides, although another label's classes may add up to more."""
        covers = np.array(
            [[name in members for members in self.model_classes.values()] for name in own.classes]
        )
        return replace(own.mapped(self.classes, covers), needs_review=own.needs_review)


def map_labels(entries: Sequence[Entry], labels: Sequence[str], classes: Sequence[str]) -> LabelMap:
    """A label that no entry names maps to the class of its name. Labels of the same classes are merged."""
    with located("--map"):
        covered: dict[str, set[str]] = {}
        for typed_labels, typed_classes in entries:
            for typed in typed_labels:
                members = covered.setdefault(find_label(typed, labels), set())
                members.update(find_label(name, classes, "class of the model") for name in typed_classes)
        for label in labels:
            if label not in covered and label_key(label) in map(label_key, classes):
                covered[label] = {find_label(label, classes)}
        _check_complete(covered, labels, classes)

        merged: dict[frozenset[str], list[str]] = {}
        for label in labels:
            merged.setdefault(frozenset(covered[label]), []).append(label)
        for name in classes:
            if len(owners := [own[0] for members, own in merged.items() if name in members]) > 1:
                raise InputError(
                    f"the labels {listing(owners)} share the class '{name}', but not all of their classes. "
                    "Give them the same classes, or none in common."
                )
        if len(merged) < 2:
            raise InputError("every label maps to the same classes, so no answer is wrong. Keep two apart.")
    return LabelMap(
        Task(classes={"+".join(own): own for own in merged.values()}),
        {"+".join(own): [name for name in classes if name in members] for members, own in merged.items()},
    )


def _check_complete(covered: dict[str, set[str]], labels: Sequence[str], classes: Sequence[str]) -> None:
    if unmapped := [label for label in labels if label not in covered]:
        raise InputError(
            f"the model has no class for the labels {listing(unmapped)}. Give each as --map LABEL=CLASS or "
            f"--map LABEL=CLASS,CLASS; its classes are {listing(classes)}."
        )
    if unused := [name for name in classes if not any(name in members for members in covered.values())]:
        raise InputError(
            f"no label stands for the model's classes {listing(unused)}. Add each to a label, as in "
            f"--map LABEL=CLASS,CLASS; the labels are {listing(labels)}."
        )
