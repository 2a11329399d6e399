"""A table and its ballots become a corpus, by the same rules for every layout."""

from collections import Counter

import numpy as np
import pandas as pd

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots
from dissensus.corpus.readers.items import NO_ITEM, has_ids, identify, one_per_item, split_cells
from dissensus.corpus.readers.labels import settle_labels
from dissensus.corpus.readers.other_columns import other_columns
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError


def assemble(name: str, table: Table, ballots: Ballots, spec: CorpusSpec) -> Corpus:
    texts = table.column(spec.text or "text", "text")
    if table.cells.empty:
        raise InputError(f"{table.name}: it is empty: there is a header but no rows. Export it again.")
    if shared := [c for c, n in Counter([texts.name, *ballots.columns]).items() if n > 1]:
        raise InputError(
            f"{table.name}: the column '{shared[0]}' is named for two of text, annotator and votes. "
            "Give each its own column."
        )
    votes, classes = settle_labels(table, ballots, spec)
    splits = split_cells(table, spec)
    owners, ids = identify(table, spec, texts, splits, ballots.rows_are_votes)
    items, used = _describe_items(table, spec, texts, splits, owners, ids)
    votes = _with_items(table, spec, votes, owners, items)
    votes = _without_repeats(table, spec, votes, ids)
    votes = votes[votes["weight"] > 0].sort_values(["item", "row"], kind="stable")
    _check_classes(table, ballots, votes)

    metadata, annotators = other_columns(table, spec, ballots, [*used, *ballots.columns], owners, ids)
    voted = np.bincount(votes["item"], minlength=len(ids)) > 0
    table.dropped["items without a vote"] += int((~voted & items["text"].notna()).sum())
    votes = votes.assign(item_id=ids.array.take(votes["item"].to_numpy())).reset_index(drop=True)
    votes["annotator"] = votes["annotator"].mask(votes["annotator"] == ANONYMOUS)
    if annotators is not None:
        annotators = annotators[annotators["annotator"].isin(votes["annotator"].unique())]
    return Corpus(
        name,
        pd.concat([items, pd.DataFrame(metadata, items.index)], axis=1)[voted].reset_index(drop=True),
        votes[["item_id", "annotator", "label", "weight"]],
        classes,
        ordinal=spec.ordinal,
        counted=ballots.counted,
        annotators=None if annotators is None else annotators.reset_index(drop=True),
        dropped={reason: count for reason, count in table.dropped.items() if count},
        own_ids=has_ids(table, spec),
    )


def _describe_items(
    table: Table,
    spec: CorpusSpec,
    texts: pd.Series,
    splits: pd.Series | None,
    owners: np.ndarray,
    ids: pd.Index,
) -> tuple[pd.DataFrame, list[str]]:
    """Id, text, split and group of each item, and the columns that they came from."""
    sources = {"text": (texts, "Give each text its own id, or leave out --item.")}
    if splits is not None:
        sources["split"] = (splits, "Keep each item in one split.")
    if spec.group is not None:
        sources["group"] = (table.column(spec.group, "group"), "Keep each item in one group.")
    described = {key: one_per_item(table, cells, owners, ids, fix) for key, (cells, fix) in sources.items()}
    used = [str(cells.name) for cells, _ in sources.values()]
    if spec.item is not None:
        used += table.find(spec.item, "item")
    return pd.DataFrame({"item_id": ids, **described}), used


def _with_items(
    table: Table, spec: CorpusSpec, votes: pd.DataFrame, owners: np.ndarray, items: pd.DataFrame
) -> pd.DataFrame:
    """The votes on items that have a text, with the position of their item."""
    votes = votes.assign(item=owners[votes["row"]])
    orphans = votes["row"][votes["item"] == NO_ITEM]
    if len(orphans) and has_ids(table, spec):
        raise InputError(f"{table.where(orphans)}: there is a vote but no id in '{spec.item}'. Fill it in.")
    table.dropped["rows without a text"] += orphans.nunique()
    table.dropped["items without a text"] += int(items["text"].isna().sum())
    kept = votes[votes["item"].isin(items.index[items["text"].notna()])]
    if kept.empty and len(votes):
        raise InputError(f"{table.name}: no vote has a text in '{spec.text or 'text'}'. Check --text.")
    return kept


def _without_repeats(table: Table, spec: CorpusSpec, votes: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    voter = ["item", "annotator", "slot"]
    votes = votes.sort_values("row", kind="stable")
    kept = votes.drop_duplicates(voter, keep="last" if spec.repeats == "last" else "first")
    if len(kept) == len(votes):
        return votes
    distinct = votes.drop_duplicates([*voter, "label", "weight"])
    conflicts = distinct[distinct.duplicated(voter, keep=False)]
    if len(conflicts) and spec.repeats == "refuse":
        first = conflicts.iloc[0]
        rows = conflicts["row"][(conflicts[voter] == first[voter]).all(axis=1)]
        whose = f" by '{first['annotator']}'" if first["annotator"] != ANONYMOUS else ""
        more = conflicts["item"].nunique() - 1
        raise InputError(
            f"{table.where(rows)}: the item '{ids[first['item']]:.60}' has conflicting votes{whose}"
            f"{f', and {more:,} more items have conflicts' if more else ''}. Remove one, or choose with "
            "--repeats first or --repeats last."
        )
    table.dropped["repeats of an identical vote"] += len(votes) - len(distinct)
    table.dropped[f"conflicting repeats (the {spec.repeats} vote counts)"] += len(distinct) - len(kept)
    return kept


def _check_classes(table: Table, ballots: Ballots, votes: pd.DataFrame) -> None:
    voted = votes["label"].unique()
    if len(voted) < 2:
        cause = f"every vote is for '{voted[0]:.60}'" if len(voted) else "there are no votes"
        raise InputError(
            f"{table.name}, column '{ballots.columns[0]}': {cause}, and a corpus needs two classes or more. "
            "Check that this column holds the labels."
        )
