"""Copies and near-copies, and texts or groups that cross the published split."""

import numpy as np
import pandas as pd

from dissensus.auditing.estimates import Record
from dissensus.corpus.copies import Copies
from dissensus.stats.truth import NO_LABEL, Tally

MOST_EXAMPLES = 10


def measure_duplicates(items: pd.DataFrame, votes: Tally) -> tuple[Record, list[np.ndarray]]:
    """The counts, and the rows of a few sets of copies: first those that cross the split."""
    exact, near = pd.factorize(items["text"])[0], Copies(items["text"]).clusters()
    labels = votes.plurality
    splits = pd.factorize(items["split"])[0] if "split" in items else np.full(len(items), -1)
    has_split = (splits >= 0).any()
    rows = pd.DataFrame(
        {"label": np.where(labels == NO_LABEL, np.nan, labels), "split": np.where(splits < 0, np.nan, splits)}
    )

    def count(copies: pd.DataFrame) -> Record:
        return {
            "texts": len(copies),
            "items": copies["items"].sum(),
            "conflicting": (copies["labels"] > 1).sum(),
            "crossing": (copies["splits"] > 1).sum() if has_split else None,
        }

    alike = _repeated(rows, near)
    examples = alike.sort_values(["splits", "items"], ascending=False, kind="stable").index[:MOST_EXAMPLES]
    groups = _repeated(rows, pd.factorize(items["group"])[0]) if has_split and "group" in items else None
    figures = {
        "identical": count(_repeated(rows, exact)),
        "after_cleaning": count(alike),
        "groups_crossing": None if groups is None else (groups["splits"] > 1).sum(),
    }
    return figures, [np.flatnonzero(near == key) for key in examples]


def _repeated(rows: pd.DataFrame, keys: np.ndarray) -> pd.DataFrame:
    """For each key that several rows share, how many rows, labels and splits it has. -1 is no key."""
    repeated = (np.bincount(keys + 1)[keys + 1] > 1) & (keys >= 0)
    return (
        rows[repeated]
        .groupby(keys[repeated])
        .agg(items=("label", "size"), labels=("label", "nunique"), splits=("split", "nunique"))
    )
