"""Split a corpus once, for all of its conditions."""

import math
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat, model_validator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dissensus.corpus.corpus import SPLITS, Corpus
from dissensus.corpus.tally import tally
from dissensus.corpus.text import clean
from dissensus.errors import InputError
from dissensus.hashing import shuffle_keys
from dissensus.settings import Settings


class SplitSpec(Settings):
    source: Literal["stratified", "published"] = "stratified"
    shares: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.6, 0.2, 0.2)
    seed: NonNegativeInt = 0
    by: Literal["id", "text"] = "id"  # what the draw depends on
    # Of held-out items that have a near-copy in an earlier part. A benchmark's protocol keeps them.
    copies: Literal["drop", "keep"] = "drop"

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if not math.isclose(sum(self.shares), 1, abs_tol=1e-6):
            raise ValueError(f"the shares must add up to 1; they add up to {sum(self.shares):g}.")
        return self


def split_corpus(corpus: Corpus, spec: SplitSpec) -> pd.Series:
    """The split of each item; null where a published split omits it."""
    items = corpus.items
    if spec.source == "stratified":
        return _stratified(corpus, np.array(spec.shares), spec)
    present = set(items["split"].dropna()) if "split" in items else set()
    if not {"train", "test"} <= present:
        raise InputError(
            f"{corpus.name}: the study asks for the published split, but the corpus names no training and "
            "test items. Supply its split, or set 'split: {source: stratified}'."
        )
    split = items["split"].copy()
    if "validation" not in present:
        training = items[split == "train"]
        part = Corpus(corpus.name, training, corpus.votes, corpus.classes)
        shares = np.array(spec.shares[:2])
        split[training.index] = _stratified(part, shares / shares.sum(), spec)
    return split


def same_text_keys(texts: pd.Series) -> pd.Series:
    """Equal for texts that a model cannot tell apart once they are cleaned."""
    return texts.map(lambda text: clean(text) or text)


def clusters(items: pd.DataFrame) -> np.ndarray:
    """Number the sets of items that are chained by a shared text or group."""
    texts = pd.factorize(same_text_keys(items["text"]))[0]
    if "group" not in items:
        return texts
    groups = pd.factorize(items["group"])[0]
    grouped = groups >= 0
    nodes = 2 * len(items)
    links = coo_array(
        (np.ones(grouped.sum()), (texts[grouped], len(items) + groups[grouped])), (nodes, nodes)
    )
    return pd.factorize(connected_components(links, directed=False)[1][texts])[0]


def _stratified(corpus: Corpus, shares: np.ndarray, spec: SplitSpec) -> pd.Series:
    """Deal each cluster to the split that is furthest behind on its vote patterns and their classes.

    Large clusters go first, so that the single items can even out what they upset.
    """
    items = corpus.items
    counted = tally(corpus.votes, items["item_id"], corpus.classes)
    patterns = np.unique(counted.counts.round(1), axis=0, return_inverse=True)[1].ravel()
    # The class matters where patterns are too rare to be divided on their own.
    classes = patterns.max() + 2 + counted.plurality
    cluster_of = clusters(items)
    sizes = np.bincount(cluster_of)
    luck = np.full(len(sizes), np.iinfo(np.int64).max)
    np.minimum.at(luck, cluster_of, shuffle_keys(items["item_id" if spec.by == "id" else "text"], spec.seed))
    members = np.split(np.argsort(cluster_of, kind="stable"), np.cumsum(sizes)[:-1])

    owed = np.zeros((classes.max() + 1, len(shares)))
    chosen = np.empty(len(items), dtype=int)
    for cluster in np.lexsort((luck, -sizes)):
        rows = members[cluster]
        strata = np.sort(np.concatenate([patterns[rows], classes[rows]]))
        np.add.at(owed, strata, shares)
        part = owed[strata].sum(axis=0).round(6).argmax()
        np.subtract.at(owed[:, part], strata, 1)
        chosen[rows] = part
    return pd.Series(np.array(SPLITS)[chosen], index=items.index, dtype="str")
