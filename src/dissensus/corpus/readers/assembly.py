"""A table and its ballots become a corpus, by the same rules for every layout."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from dissensus.corpus.columns import field_column
from dissensus.corpus.corpus import Corpus, Reading
from dissensus.corpus.readers.advice import options
from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots
from dissensus.corpus.readers.items import (
    NO_ITEM,
    first_values,
    has_ids,
    identify,
    item_columns,
    one_per_item,
)
from dissensus.corpus.readers.labels import cast_votes, settle_labels, whole_scale
from dissensus.corpus.readers.other_columns import TypedCorpus, other_columns
from dissensus.corpus.readers.repeats import refuse_scattered_votes, without_repeats
from dissensus.corpus.readers.splits import settle_blanks, split_cells
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError


def assemble(name: str, table: Table, ballots: Ballots, spec: CorpusSpec, named_ids: bool = True) -> Corpus:
    """`named_ids` is false where the user did not vouch for `spec.item`."""
    texts = table.column(spec.text or "text", "text")
    if table.cells.empty:
        raise InputError(f"{table.name}: it is empty: there is a header but no rows. Export it again.")
    if shared := [c for c, n in Counter([texts.name, *ballots.columns]).items() if n > 1]:
        raise InputError(
            f"{table.name}: the column '{shared[0]}' is named for two of text, annotator and votes. "
            "Give each its own column."
        )
    votes = cast_votes(table, ballots, spec)
    splits = split_cells(table, spec)
    owners, ids = identify(table, spec, texts, splits, ballots.rows_are_votes)
    items, used = _describe_items(table, spec, texts, splits, owners, ids)
    votes = _with_items(table, spec, votes, owners, items)
    votes, classes = settle_labels(table, ballots, votes, spec)
    votes = without_repeats(table, spec, votes, ids)
    votes = votes[votes["weight"] > 0].sort_values(["item", "row"], kind="stable")
    _check_classes(table, ballots, votes)
    if not (spec.classes or ballots.classes):
        classes = tuple(name for name in classes if name in set(votes["label"].unique()))
        classes = whole_scale(table, classes, spec) if spec.ordinal else classes
    refuse_scattered_votes(table, spec, ballots, votes, items, named_ids)
    if splits is not None:
        items["split"] = settle_blanks(table, spec, items["split"], votes)

    metadata, unread, annotators = other_columns(
        table, spec, ballots, [*used, *table.text_fields, *ballots.columns], owners, ids
    )
    for field in table.text_fields:
        metadata[field_column(field)] = first_values(table.cells[field], owners, len(ids))[0].fillna("")
    voted = np.bincount(votes["item"], minlength=len(ids)) > 0
    table.dropped["items without a vote"] += int((~voted & items["text"].notna()).sum())
    votes = votes.assign(item_id=ids.array.take(votes["item"].to_numpy())).reset_index(drop=True)
    votes["annotator"] = votes["annotator"].mask(votes["annotator"] == ANONYMOUS)
    if annotators is not None:
        annotators = annotators[annotators["annotator"].isin(votes["annotator"].unique())]
    return TypedCorpus(
        name,
        pd.concat([items, pd.DataFrame(metadata, items.index)], axis=1)[voted].reset_index(drop=True),
        votes[["item_id", "annotator", "label", "weight"]],
        classes,
        ordinal=spec.ordinal,
        counted=ballots.counted,
        annotators=None if annotators is None else annotators.reset_index(drop=True),
        dropped={reason: count for reason, count in table.dropped.items() if count},
        own_ids=has_ids(table, spec),
        controls=table.controls,
        reading=_reading(table, spec, ballots, splits, annotators),
        text_fields=tuple(map(field_column, table.text_fields)),
        unread=unread,
    )


def _reading(
    table: Table,
    spec: CorpusSpec,
    ballots: Ballots,
    splits: pd.Series | None,
    annotators: pd.DataFrame | None,
) -> Reading:
    people = table.find(spec.annotator, "annotator") if spec.annotator else []
    columns = {
        "text": [spec.text or "text"],
        "item": item_columns(table, spec),
        "annotator": people,
        "votes": [name for name in dict.fromkeys(ballots.columns) if name not in people],
        "split": []
        if splits is None
        else [spec.split or ("file name" if table.origins[0].split else "split")],
        "group": [spec.group] if spec.group else [],
        "attributes": [] if annotators is None else list(annotators.columns[1:]),
    }
    files = [Path(origin.name).name for origin in table.origins]
    return Reading(files=files, columns={role: names for role, names in columns.items() if names})


def _describe_items(
    table: Table,
    spec: CorpusSpec,
    texts: pd.Series,
    splits: pd.Series | None,
    owners: np.ndarray,
    ids: pd.Index,
) -> tuple[pd.DataFrame, list[str]]:
    """Id, text, split and group of each item, and the columns that they came from."""
    by_text = options(item=spec.text or "text")
    sources = {"text": (texts, f"Give each text its own id, or let the text tell the items apart: {by_text}")}
    if splits is not None:
        sources["split"] = (splits, "Keep each item in one split.")
    if spec.group is not None:
        sources["group"] = (table.column(spec.group, "group"), "Keep each item in one group.")
    described = {key: one_per_item(table, cells, owners, ids, fix) for key, (cells, fix) in sources.items()}
    used = [str(cells.name) for cells, _ in sources.values()]
    if len(columns := item_columns(table, spec)) == 1:  # the parts of an id may be metadata too
        used += columns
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


def _check_classes(table: Table, ballots: Ballots, votes: pd.DataFrame) -> None:
    voted = votes["label"].unique()
    if len(voted) < 2:
        cause = f"every vote is for '{voted[0]:.60}'" if len(voted) else "there are no votes"
        raise InputError(
            f"{table.name}, column '{ballots.columns[0]}': {cause}, and a corpus needs two classes or more. "
            "Check that this column holds the labels."
        )
