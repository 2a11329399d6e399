"""Which items of a corpus are scored, and against which labels."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from dissensus.corpus.copies import copied_from
from dissensus.corpus.corpus import SPLITS, Corpus
from dissensus.corpus.readers.spelling import SPLIT_NAMES, label_key
from dissensus.corpus.splitting import leave_out
from dissensus.corpus.tasks import Task
from dissensus.errors import InputError, unknown
from dissensus.stats.truth import NO_LABEL, Truth

LEARNT = "whose text, or a near-copy, is in the training or validation part of the model's study"


@dataclass(frozen=True, eq=False)
class Selection:
    items: pd.DataFrame  # sorted by id, so that the order of a file's rows changes no interval
    truth: Truth  # a tie has no label, and counts in the scores against the votes alone
    left_out: dict[str, int]  # why, to how many

    @cached_property
    def labelled_items(self) -> pd.DataFrame:
        return self.items.iloc[self.truth.rows].reset_index(drop=True)


def select_items(corpus: Corpus, task: Task, part: str | None, learnt: pd.Series | None) -> Selection:
    """The items of the published `part`, without those that copy one of the `learnt` texts."""
    items = corpus.items.sort_values("item_id", ignore_index=True)
    truth, reasons = task.truth(items, corpus.votes, corpus.classes, corpus.annotators), {}
    if part is not None:
        split = _published_part(items, part)
        reasons[f"outside the published {split} part"] = (items["split"] != split).to_numpy()
    if learnt is not None:
        reasons[LEARNT] = copied_from(learnt, items["text"])
    kept = leave_out(reasons, len(items))[0]
    labelled, left_out = leave_out(reasons | {"with a tied vote": truth.labels == NO_LABEL}, len(items))
    if not labelled.any():
        causes = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        remedy = "Give other items, or --keep-seen." if LEARNT in left_out else "Give other items."
        raise InputError(f"no item is left to score ({causes}). {remedy}")
    return Selection(items[kept].reset_index(drop=True), truth[kept], left_out)


def _published_part(items: pd.DataFrame, typed: str) -> str:
    if label_key(typed) not in SPLIT_NAMES:
        raise InputError(f"--split: {unknown('part', typed, SPLITS)} A column is named with --split-column.")
    if "split" not in items:
        raise InputError(
            "--split: the corpus has no published split. Name its column with --split-column, "
            "or leave --split out."
        )
    return SPLIT_NAMES[label_key(typed)]
