"""A column per annotator or per slot, blank where there is no vote."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, ballot_frame, single_labels
from dissensus.corpus.readers.layouts.counts import refuse_total_row
from dissensus.corpus.readers.numbers import to_numbers
from dissensus.corpus.readers.spelling import matching_names, name_key, plain_number
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing


def wide_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    table, spec, repeated = _numbered(table, spec)
    names = table.find_all(_vote_columns(table, spec), "votes")
    _refuse_totals(table, names, spec)
    frames = []
    for slot, name in enumerate(names):
        labels = single_labels(table, table.cells[name])
        rows = np.flatnonzero(labels != "")
        frames.append(ballot_frame(rows, labels.iloc[rows], ANONYMOUS if spec.slots else name, slot))
    columns = dict.fromkeys(repeated.get(name, name) for name in names)
    return Ballots(pd.concat(frames, ignore_index=True), list(columns))


def _numbered(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec, dict[str, str]]:
    """Columns with one header are the annotators `NAME 1`, `NAME 2` and so on, which map to that header."""
    columns, votes, repeated = list(table.cells), list(spec.votes), {}
    for wanted in dict.fromkeys(spec.votes):
        found = matching_names(wanted.removesuffix("*"), list(table.cells))
        if len(found) > 1 and len(set(found)) == 1:
            places = [place for place, name in enumerate(table.cells) if name == found[0]]
            for number, place in enumerate(places, 1):
                columns[place] = f"{found[0]} {number}"
                repeated[columns[place]] = found[0]
            votes = [name for name in votes if name != wanted] + [columns[place] for place in places]
    table = replace(table, cells=table.cells.set_axis(columns, axis=1))
    return table, spec.model_copy(update={"votes": votes}), repeated


def _refuse_totals(table: Table, names: list[str], spec: CorpusSpec) -> None:
    """A last row of sums that has a text, such as Total, would make classes of them."""
    last = table.cells.iloc[-1:]
    has_text = (table.column(spec.text or "text", "text").iloc[-1:] != "").any()
    if has_text and all(map(plain_number, last[names].to_numpy().ravel())):
        numbers = np.nan_to_num(np.column_stack([to_numbers(table.cells[name]) for name in names]))
        if numbers[-1].max() > numbers[:-1].max(initial=0):
            refuse_total_row(table, numbers)


def _vote_columns(table: Table, spec: CorpusSpec) -> list[str]:
    """A final * stands for a number, since label_gold and label_majority begin as label_1 does."""
    chosen, passed_over = [], []
    for wanted in spec.votes:
        names = table.find(wanted, "votes")
        if wanted.endswith("*") and wanted not in names:
            start = len(name_key(wanted[:-1]))
            numbered = [name for name in names if name_key(name)[start:].lstrip(".#").isdecimal()]
            if f"{wanted[:-1]}.1" in numbered and wanted[:-1] in names:  # as pandas tells equal headers apart
                numbered.insert(0, wanted[:-1])
            if not numbered:
                raise InputError(
                    f"{table.name}: --votes: the * in '{wanted}' stands for a number, and {listing(names)} "
                    "have none there. List the annotators' columns, without any gold or majority label."
                )
            passed_over += [name for name in names if name not in numbered]
            names = numbered
        chosen += names
    others = [name for name in passed_over if name not in chosen]
    table.dropped[f"columns with no number for the * of --votes ({listing(others)})"] += len(others)
    return chosen
