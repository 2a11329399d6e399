"""Apply a condition to a corpus that is already split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dissensus.corpus.aggregation import posterior
from dissensus.corpus.conditions import Condition
from dissensus.corpus.corpus import SPLITS, Corpus
from dissensus.corpus.rationales import training_masks
from dissensus.corpus.splitting import clusters, leave_out
from dissensus.corpus.tally import tally
from dissensus.corpus.tasks import Task
from dissensus.errors import InputError, unknown
from dissensus.hashing import shuffle_keys
from dissensus.stats.truth import NO_LABEL

_LEAST_PER_CLASS = {"train": 2, "validation": 1, "test": 1}


@dataclass(frozen=True)
class ConditionData:
    classes: tuple[str, ...]
    # `item_id`, `split`, `label`, `target` (a distribution over the classes), and maybe `marks`
    rows: pd.DataFrame
    annotators: tuple[str, ...]  # those who get a head
    dropped: dict[str, int]

    @property
    def sizes(self) -> dict[str, int]:
        return {split: int((self.rows["split"] == split).sum()) for split in SPLITS}


def apply_condition(
    corpus: Corpus, task: Task, condition: Condition, seed: int, sizes: dict[str, int] | None = None
) -> ConditionData:
    """`corpus.items` carries the study's split. `sizes` are those of the condition named as `size`."""
    _check_needs(corpus, task, condition)
    classes = task.class_names(corpus.classes)
    if len(classes) < 2:
        raise InputError(f"there is only the class '{classes[0]}'. A task needs two classes or more.")
    votes = task.map_votes(corpus.votes, corpus.classes)
    items = corpus.items
    counted = tally(votes, items["item_id"], classes)
    labels = task.labels(counted, classes)
    split = items["split"].copy()

    reasons = {} if condition.agreement == "any" else {"tied vote": labels == NO_LABEL}
    if condition.agreement == "unanimous":
        reasons |= {"annotators disagree": counted.disagreed, "only one vote": ~counted.unanimous}
    elif condition.agreement == "majority" and not task.threshold:
        reasons["no class has over half of the votes"] = ~counted.majority
    reasons["not in the published split"] = split.isna().to_numpy()
    if condition.train_on_ties:
        held_out = split.isin(SPLITS[1:]).to_numpy()
        tied = (labels == NO_LABEL) & (split.isna().to_numpy() if condition.agreement == "any" else ~held_out)
        cluster = clusters(items)
        added = tied & ~np.isin(cluster, cluster[held_out])
        reasons = {"tied, and its text or group is held out": tied, **reasons}
        reasons = {reason: applies & ~added for reason, applies in reasons.items()}
        split[added] = "train"

    kept, dropped = leave_out(reasons, len(items))
    rows = pd.DataFrame({"item_id": items["item_id"], "split": split, "code": labels})[kept]
    if condition.size is not None:
        # Added ties must not change how many items are held out.
        labelled = rows["split"][rows["code"] != NO_LABEL].value_counts()
        rows = _downsample(rows, sizes or _apportion(int(condition.size), labelled), seed)
        dropped["downsampled"] = int(kept.sum()) - len(rows)
    _check_classes(rows, classes, condition, task, corpus.dropped)

    training = (rows["split"] == "train").to_numpy()
    train_ids = rows["item_id"][training]
    train_votes = votes[votes["item_id"].isin(train_ids)]
    targets = np.eye(len(classes))[rows["code"]]
    if condition.train_rule != "majority":
        belief = posterior(condition.train_rule, train_votes, train_ids, classes).round(6)
        likeliest = belief == belief.max(
            axis=1, keepdims=True
        )  # a draw is shared, whatever the classes' order
        targets[training] = (
            belief if condition.target == "soft" else likeliest / likeliest.sum(axis=1, keepdims=True)
        )
    elif condition.target != "hard":
        targets[training] = tally(train_votes, train_ids, classes).shares
    if not (mass := targets[training].sum(axis=0)).all() and task.kind != "ordinal":
        raise InputError(
            f"the rule '{condition.train_rule}' gives no training item the class '{classes[mass.argmin()]}'. "
            "Choose another rule."
        )
    names = rows.pop("code").map(dict(enumerate(classes)))
    rows = rows.assign(label=names, target=targets.tolist()).sort_values("item_id", ignore_index=True)
    if condition.rationales:
        rows["marks"] = training_masks(corpus, rows)
    return ConditionData(classes, rows, _head_annotators(train_votes, condition), dropped)


def _check_needs(corpus: Corpus, task: Task, condition: Condition) -> None:
    if set(task.threshold.values()) - {0.5} and (condition.target, condition.train_rule) != (
        "hard",
        "majority",
    ):
        raise InputError(
            "a model trained on the votes themselves predicts their majority, and this task's threshold is "
            "not 0.5. Use the default 'target' and 'train_rule' with it."
        )
    if (condition.by_annotator or condition.train_rule != "majority") and not corpus.has_annotators:
        raise InputError(
            f"it needs to know who cast each vote, and {corpus.name} has no annotator ids. "
            "Name the annotator column, or remove this condition."
        )
    if condition.target == "perspectives" and (corpus.votes["weight"] % 1).any():
        raise InputError(f"{corpus.name} holds shares in place of single votes. Set 'target: soft'.")
    known = [] if corpus.annotators is None else list(corpus.annotators.columns[1:])
    if lacking := [name for name in condition.attributes if name not in known]:
        raise InputError(f"{unknown('annotator attribute', lacking[0], known)} See 'annotator_file'.")
    if condition.loss == "ordinal" and task.kind != "ordinal":
        raise InputError(
            "'loss: ordinal' needs a scale. Give the corpus 'ordinal: true', or the task 'kind: ordinal'."
        )
    if condition.agreement == "unanimous" and not corpus.counted:
        raise InputError(
            f"{corpus.name} holds shares without vote counts, so no item is known to be unanimous. "
            "Name the column of vote counts, or remove this condition."
        )


def _apportion(total: int, counts: pd.Series) -> dict:
    """Divide `total` in proportion to `counts`, by largest remainder."""
    exact = counts.sort_index() * total / max(1, counts.sum())
    whole = exact.astype(int)
    whole[(exact - whole).nlargest(total - int(whole.sum())).index] += 1
    return whole.to_dict()


def _downsample(rows: pd.DataFrame, sizes: dict[str, int], seed: int) -> pd.DataFrame:
    """Sample inside each split and class, so that one split's labels never decide another's items."""
    chosen = []
    # The split deals items in the order of these keys under its own seed, hence the prefix.
    shuffled = rows.iloc[shuffle_keys("size:" + rows["item_id"], seed).argsort()]
    for split in SPLITS:
        part, size = shuffled[shuffled["split"] == split], sizes.get(split, 0)
        if size > len(part):
            raise InputError(
                f"'size' asks for {size:,} {split} items, and there are only {len(part):,}. "
                "Give a smaller size."
            )
        quota = part["code"].map(_apportion(size, part["code"].value_counts()))
        chosen.append(part[part.groupby("code").cumcount() < quota])
    return pd.concat(chosen)


def _check_classes(
    rows: pd.DataFrame, classes: tuple[str, ...], condition: Condition, task: Task, dropped: dict[str, int]
) -> None:
    copies = sum(count for why, count in dropped.items() if "near-copy" in why)
    if rows.empty:
        raise InputError(
            f"no item passes 'agreement: {condition.agreement}'. Loosen it, or remove this condition."
        )
    labelled = rows[rows["code"] != NO_LABEL]
    grades = labelled.groupby("split")["code"].nunique().reindex(SPLITS, fill_value=0)
    if task.kind == "ordinal" and (grades >= 2).all():  # a rare grade is learnt from its neighbours
        return
    for code, name in enumerate(classes):
        found = rows["split"][rows["code"] == code].value_counts()
        if any(found.get(split, 0) < least for split, least in _LEAST_PER_CLASS.items()):
            counts = ", ".join(f"{found.get(split, 0)} in {split}" for split in SPLITS)
            raise InputError(
                f"the class '{name}' is too rare to split: it has {counts}, and needs at least 2, 1 and 1. "
                "Merge it into another class with a task, or add items."
                + f" {copies:,} held-out copies were left out; 'copies: keep' under 'split' scores them."
                * bool(copies)
            )


def _head_annotators(train_votes: pd.DataFrame, condition: Condition) -> tuple[str, ...]:
    if condition.target != "annotators":
        return ()
    load = train_votes["annotator"].value_counts()
    if not (load >= condition.min_annotator_items).any():
        raise InputError(
            f"no annotator has {condition.min_annotator_items} training items; the busiest has {load.max()}. "
            "Lower 'min_annotator_items'."
        )
    return tuple(sorted(load.index[load >= condition.min_annotator_items]))
