"""Votes that repeat, and texts that repeat: either may be a sign that the file is misread."""

import re

import numpy as np
import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots
from dissensus.corpus.readers.items import EACH_ROW, first_values, item_columns
from dissensus.corpus.readers.other_columns import ANNOTATOR_NAME, ID_NAME
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec

_PERSON = re.compile(r"(?i)(annotator|worker|rater|coder|labell?er|judge|^user)[\W_]?(id|name)?$")
MANY = 0.25  # of the items; corpora of short posts have copies by chance, but fewer
SOME = 0.05  # enough where something else points to several annotators


def without_repeats(table: Table, spec: CorpusSpec, votes: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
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
        lost = f"which leaves out {len(votes) - len(kept):,} of {len(votes):,} votes"
        merged = " If that file or sheet holds several people's votes, leave it out."
        raise ambiguous(
            f"{table.where(rows)}: the item '{ids[first['item']]:.60}' has conflicting votes{whose}"
            f"{f', and {more:,} more items have conflicts' if more else ''}."
            + (merged if spec.annotator_from else ""),
            _other_readings(table, spec, votes)
            | {f"if the {rule} vote counts, {lost}": options(repeats=rule) for rule in ("first", "last")},
            "Remove one, or add one of these",
        )
    table.dropped["repeats of an identical vote"] += len(votes) - len(distinct)
    table.dropped[f"conflicting repeats (the {spec.repeats} vote counts)"] += len(distinct) - len(kept)
    return kept


def _other_readings(table: Table, spec: CorpusSpec, votes: pd.DataFrame) -> dict[str, str]:
    """Those under which no vote conflicts with another."""

    def parts_them(values: np.ndarray) -> bool:
        voter = ["item", "annotator", "slot", "part"]
        distinct = votes.assign(part=values[votes["row"]]).drop_duplicates([*voter, "label", "weight"])
        return not distinct.duplicated(voter).any()

    readings = {}
    if spec.table_layout in ("long", "counts") and parts_them(table.origin_of_row):
        readings["if each file is one annotator"] = options(annotator_from="file")
    item = item_columns(table, spec) or split_list(spec.text or "text")
    holds_votes = [
        spec.label or spec.vote_list or spec.share or "",
        spec.total or "",
        *spec.votes,
        *spec.counts,
    ]
    taken = {name for wanted in holds_votes for name in matching_names(wanted, table.single_names)}
    texts, voted = table.column(spec.text or "text", "text"), votes.drop_duplicates("row")
    for name in table.single_names:
        if name in taken or ANNOTATOR_NAME.search(name):
            continue
        codes = pd.factorize(table.cells[name])[0]
        # An id or a time for each vote would part them too, and leave every item with a single one.
        shared = pd.DataFrame({"item": voted["item"], "part": codes[voted["row"]]}).duplicated(keep=False)
        if (shared.mean() > 0.5 or codes.max() < len(codes) * MANY) and parts_them(codes):
            is_id = ID_NAME.search(name) and not len(first_values(texts, codes, codes.max() + 1)[1])
            readings[f"if '{name}' tells the items apart"] = options(item=[name] if is_id else [*item, name])
    return readings


def refuse_scattered_votes(
    table: Table,
    spec: CorpusSpec,
    ballots: Ballots,
    votes: pd.DataFrame,
    items: pd.DataFrame,
    named_ids: bool,
) -> None:
    """Many items with one text are likely one item, whose votes were not brought together."""
    if spec.item == EACH_ROW or spec.questions:
        return
    first = votes.drop_duplicates("item")
    copies = items.loc[first["item"], items.columns.intersection(["text", "split"])]
    groups = copies.groupby(list(copies), dropna=False, sort=False).ngroup().to_numpy()
    copied = np.bincount(groups)[groups] > 1
    if len(np.unique(groups[copied])) < 2:
        return

    def share_across(values: np.ndarray) -> float:
        return float((pd.Series(values).groupby(groups).transform("nunique") > 1).mean())

    is_single = len(first) == len(votes) == votes["weight"].sum() and not spec.share
    files = share_across(table.origin_of_row[first["row"]])
    people = share_across(first["annotator"].to_numpy()) if is_single else 0
    column = None if spec.annotator else annotator_column(table, groups, first["row"].to_numpy())
    if named_ids:
        scattered = is_single and max(files, people) >= MANY
    elif is_single:
        scattered = copied.mean() >= (SOME if column else MANY) or max(files, people) >= SOME
    else:
        scattered = files >= MANY and spec.item is None
    if not scattered:
        return
    text = spec.text or "text"
    by_text = {"item": text} if spec.item else {}  # with annotators, that is the default
    readings = {}
    if column and (spec.label or spec.counts):
        readings[f"if '{column}' names the annotator"] = options(annotator=column, **by_text)
    if files and is_single and (spec.label or spec.counts) and not spec.annotator_from:
        readings["if each file is one annotator"] = options(annotator_from="file", **by_text)
    if people or not is_single or not (spec.annotator or column):
        readings["if rows with one text are votes on one item"] = options(item=text)
    example = first["row"][groups == groups[copied.argmax()]]
    raise ambiguous(
        f"{table.where(example)}: these rows have one text, and {copied.sum():,} of {len(groups):,} items "
        f"repeat a text{' and have a single vote' * is_single}.",
        readings | {"if each row is an item of its own": options(item=EACH_ROW)},
    )


def annotator_column(table: Table, groups: np.ndarray, rows: np.ndarray) -> str | None:
    """One that is named like it, and differs among the rows of one text."""
    for name in filter(_PERSON.search, table.single_names):
        _, differing = first_values(table.cells[name].iloc[rows], groups, groups.max() + 1)
        if len(differing):
            return name
    return None
