"""What a registered model's study says about a corpus: the items it has learnt, and the labels it merges."""

import numpy as np
import pandas as pd

from dissensus.corpus.assignment import identities
from dissensus.corpus.copies import copied_from
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.spelling import label_key
from dissensus.corpus.tally import tally
from dissensus.corpus.tasks import Task
from dissensus.errors import InputError, listing
from dissensus.stats.truth import Tally

_COUNTING = r"\d{1,7}"  # an id that any other corpus may have too


def seen_items(corpus: Corpus, learnt: pd.DataFrame) -> np.ndarray:
    """Whether each item is among the `learnt` ones, copies one, or shares its group."""
    items = corpus.items
    seen = copied_from(learnt["text"], items["text"])
    if "group" in items and "group" in learnt:
        seen |= items["group"].isin(learnt["group"].dropna()).to_numpy()
    if not corpus.own_ids:
        return seen
    named = items["item_id"].isin(learnt["item_id"]).to_numpy()
    numbered = named & items["item_id"].str.fullmatch(_COUNTING).to_numpy(bool)
    now, then = items[numbered], learnt.set_index("item_id").loc[items["item_id"][numbered]].reset_index()
    same = np.equal(*(identities(rows, False)["words_hash"].to_numpy() for rows in (now, then)))
    # Numbers whose texts are nearly all others are another numbering.
    return seen | (named if 10 * same.sum() >= len(same) else named & ~numbered)


def task_map(
    votes: pd.DataFrame, labelled: pd.DataFrame, classes: tuple[str, ...], threshold: dict[str, float]
) -> dict[str, str | None]:
    """The class that a task gave each label of `votes`; None where the `labelled` items leave that open.

    A curation holds the votes and what the task made of them, so this is the map that gives all those labels.
    """
    labels, task = tuple(sorted(votes["label"].unique())), Task(threshold=threshold)
    counts = tally(votes[votes["item_id"].isin(labelled["item_id"])], labelled["item_id"], labels).counts
    patterns = np.unique(np.column_stack([counts, pd.Index(classes).get_indexer(labelled["label"])]), axis=0)
    counts, codes, one_hot = patterns[:, :-1], patterns[:, -1].astype(int), np.eye(len(classes))

    def errors(chosen: np.ndarray) -> int:
        return int((task.labels(Tally(counts @ one_hot[chosen]), classes) != codes).sum())

    def by_class(chosen: np.ndarray, label: int) -> np.ndarray:
        place = np.arange(len(labels)) == label
        return np.array([errors(np.where(place, index, chosen)) for index in range(len(classes))])

    if set(labels) <= set(classes) and not errors(pd.Index(classes).get_indexer(labels)):
        return {label: label for label in labels}
    # Labels start at the class of an item that has them alone, or else at the one that they go with.
    shares, given = Tally(counts[codes >= 0]).shares, codes[codes >= 0]
    pulls = np.linalg.lstsq(shares, one_hot[given])[0]
    for chosen in (
        given[shares.argmax(axis=0)],
        pulls.argmax(axis=1),
        (pulls - pulls.mean(axis=0)).argmax(axis=1),
    ):
        before = len(codes) + 1
        while 0 < (left := errors(chosen)) < before:
            before = left
            for label in range(len(labels)):
                if (found := by_class(chosen, label)).min() < found[chosen[label]]:
                    chosen[label] = found.argmin()
        if not left:
            break
    return {
        name: classes[chosen[label]] if not left and (by_class(chosen, label) == 0).sum() == 1 else None
        for label, name in enumerate(labels)
    }


def class_of(
    labels: tuple[str, ...], classes: tuple[str, ...], known: dict[str, str | None]
) -> dict[str, str]:
    """The model's class for each of the annotators' `labels`. `known` is its `task_map`."""
    named, of_task = {label_key(name): name for name in classes}, {label_key(k): v for k, v in known.items()}
    keys = {label: label_key(label) for label in labels}
    if set(keys.values()) == set(named) != set(of_task):  # they have voted in the model's classes
        of_task = {}
    found = {label: of_task.get(key) or named.get(key) for label, key in keys.items()}
    if set(classes) - set(found.values()):
        raise InputError(
            f"it answers with {listing(classes)}, and the annotators with {listing(labels)}. "
            "Name a model that has the annotators' classes, or whose task merges them."
        )
    merges = any(label != name for label, name in known.items())
    if merges and (unplaced := [label for label, name in found.items() if name is None]):
        raise InputError(
            f"its study does not show which of its classes {listing(classes)} cover {listing(unplaced)}. "
            "Spell those votes as the class that does."
        )
    return {label: name or label for label, name in found.items()}
