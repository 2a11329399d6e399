"""Split a corpus once, for all of its conditions. An item that has a part keeps it."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat, model_validator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dissensus.corpus.assignment import identities, merged, recall_parts, text_hashes
from dissensus.corpus.copies import Copies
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

    @property
    def draw(self) -> str:
        """Names the split that grows with the corpus. Other settings here draw another."""
        return "-".join([self.source, *(f"{100 * share:g}" for share in self.shares), f"seed{self.seed}"])


@dataclass(frozen=True)
class Split:
    corpus: Corpus  # its items carry their part, and copies share a group; without what would leak
    record: pd.DataFrame  # of every item that was ever dealt, in the form of `assignment.py`
    new: int  # how many items were dealt for the first time
    notes: list[str]


def split_corpus(corpus: Corpus, spec: SplitSpec, record: pd.DataFrame | None = None) -> Split:
    """`record` is that of the split so far."""
    items, record = corpus.items, merged() if record is None else record
    parts, dealt, shares = _given(corpus, spec)
    # Words weigh by the texts around them, and a published test set must have no say in the other parts.
    rest, copies, notes = (parts != "test").to_numpy(), Copies(items["text"]), []
    inner = copies if rest.all() else Copies(items["text"][rest])
    # A protocol's split must not depend on what counts as a near-copy.
    cluster_of = None if spec.copies == "keep" else copies.clusters(items.get("group"))
    if cluster_of is not None and inner is not copies:
        cluster_of[rest] = len(items) + inner.clusters(items[rest].get("group"))
    if dealt.any():
        today = identities(items[dealt], corpus.own_ids)
        earlier = recall_parts(today, record)
        known = earlier.where(earlier.isin(SPLITS[: len(shares)]))
        own = clusters(items[dealt]) if cluster_of is None else pd.factorize(cluster_of[dealt])[0]
        parts[dealt] = _deal(replace(corpus, items=items[dealt]), own, known, shares, spec)
        record, new = merged(today.assign(part=parts[dealt]), record), int(known.isna().sum())
    else:
        record, new = merged(), 0
    items, ranks = items.assign(split=parts), pd.Index(SPLITS).get_indexer(parts)
    copied = copies.follows(order := np.where(ranks < 0, len(SPLITS), ranks))
    if inner is not copies:
        copied[rest] = inner.follows(order[rest])
    copied &= ranks > 0
    regrouped = _after_their_group(items, ranks)
    if regrouped.any() and not dealt.all():
        notes.append(f"{regrouped.sum():,} held-out items share a group with an earlier part of the split.")
    if cluster_of is None:
        notes += [
            f"{count:,} of the {(ranks == rank).sum():,} {name} items have a copy or near-copy in an earlier "
            "part. They are scored, as the study's protocol asks."
            for rank, name in enumerate(SPLITS)
            if (count := copied[ranks == rank].sum())
        ]
        return Split(replace(corpus, items=items), record, new, notes)

    reasons = {
        "validation items with a copy or near-copy in training": copied & (ranks == 1),
        "test items with a copy or near-copy in training or validation": copied,
        "held-out items whose group is in an earlier part": regrouped & dealt.all(),
    }
    if (omitted := ranks < 0).any():  # a condition may train on them
        copying = omitted & copies.follows((ranks <= 0).astype(int))
        reasons["items outside the split that copy a held-out item"] = copying
    kept, dropped = leave_out(reasons, len(items))
    items = _grouped(items[kept], cluster_of[kept]).reset_index(drop=True)
    votes = corpus.votes[corpus.votes["item_id"].isin(items["item_id"])]
    return Split(
        replace(corpus, items=items, votes=votes, dropped=corpus.dropped | dropped), record, new, notes
    )


def leave_out(reasons: dict[str, np.ndarray], size: int) -> tuple[np.ndarray, dict[str, int]]:
    """The items to which no reason applies, and how many each reason is the first to remove."""
    kept, dropped = np.ones(size, bool), {}
    for reason, applies in reasons.items():
        if count := int((kept & applies).sum()):
            dropped[reason] = count
        kept &= ~applies
    return kept, dropped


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


def _given(corpus: Corpus, spec: SplitSpec) -> tuple[pd.Series, np.ndarray, np.ndarray]:
    """The parts that the corpus names, the items that are to be dealt, and the shares to deal them by."""
    items, shares = corpus.items, np.array(spec.shares)
    if spec.source == "stratified":
        return pd.Series(None, items.index, "str"), np.ones(len(items), bool), shares
    present = set(items["split"].dropna()) if "split" in items else set()
    if not {"train", "test"} <= present:
        raise InputError(
            f"{corpus.name}: the study asks for the published split, but the corpus names no training and "
            "test items. Supply its split, or set 'split: {source: stratified}'."
        )
    dealt = (items["split"] == "train").to_numpy() & ("validation" not in present)
    return items["split"].copy(), dealt, shares[:2] / shares[:2].sum()


def _deal(
    corpus: Corpus, cluster_of: np.ndarray, known: pd.Series, shares: np.ndarray, spec: SplitSpec
) -> np.ndarray:
    """Deal each new cluster to the part that is furthest behind on its vote patterns and their classes.

    Large clusters go first, so that the single items can even out what they upset.
    """
    items = corpus.items
    counted = tally(corpus.votes, items["item_id"], corpus.classes)
    patterns = np.unique(counted.counts.round(1), axis=0, return_inverse=True)[1].ravel()
    # The class matters where patterns are too rare to be divided on their own.
    classes = patterns.max() + 2 + counted.plurality
    chosen = known.map({name: rank for rank, name in enumerate(SPLITS)}).astype(float)
    for ties in (items.get("group"), cluster_of):  # a new item joins the earliest part of its kin
        chosen = chosen if ties is None else chosen.fillna(chosen.groupby(ties).transform("min"))
    placed, chosen = chosen.notna().to_numpy(), chosen.fillna(0).to_numpy(int, copy=True)
    owed = np.zeros((classes.max() + 1, len(shares)))
    for strata in (patterns, classes):
        np.add.at(owed, strata[placed], shares - np.eye(len(shares))[chosen[placed]])

    sizes = np.bincount(cluster_of)
    luck = np.full(len(sizes), np.iinfo(np.int64).max)
    np.minimum.at(luck, cluster_of, shuffle_keys(items["item_id" if spec.by == "id" else "text"], spec.seed))
    members = np.split(np.argsort(cluster_of, kind="stable"), np.cumsum(sizes)[:-1])
    order = np.lexsort((luck, -sizes))
    for cluster in order[np.isin(order, cluster_of[~placed])]:
        rows = members[cluster]
        strata = np.sort(np.concatenate([patterns[rows], classes[rows]]))
        np.add.at(owed, strata, shares)
        part = owed[strata].sum(axis=0).round(6).argmax()
        np.subtract.at(owed[:, part], strata, 1)
        chosen[rows] = part
    return np.array(SPLITS)[chosen]


def _after_their_group(items: pd.DataFrame, ranks: np.ndarray) -> np.ndarray:
    if "group" not in items:
        return np.zeros(len(items), bool)
    placed = pd.Series(ranks, items.index).where(ranks >= 0)
    return (placed > placed.groupby(items["group"]).transform("min")).to_numpy()


def _grouped(items: pd.DataFrame, cluster_of: np.ndarray) -> pd.DataFrame:
    """Copies become a group, so that folds and resamples keep them together too."""
    own = items["group"] if "group" in items else pd.Series(None, items.index, "str")
    if not (copying := np.bincount(cluster_of)[cluster_of] > 1).any():
        return items
    names = own[copying].fillna("~" + text_hashes(items["text"][copying])).sort_values()
    clustered = pd.Series(cluster_of, items.index)[names.index]
    return items.assign(group=own.fillna(names.groupby(clustered).transform("first")))
