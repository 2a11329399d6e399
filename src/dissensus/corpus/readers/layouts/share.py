"""The share of positive votes, with or without the number of votes."""

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import Ballots, ballot_frame
from dissensus.corpus.readers.layouts.counts import vote_counts
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError


def share_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    cells = table.column(str(spec.share), "share")
    shares = read_shares(table, spec)
    if spec.total is None:
        return two_class_ballots(table, spec, shares, np.ones(len(shares)))
    totals = read_totals(table, spec, shares)
    positive = (shares * totals).round()
    # Shares are printed to a digit or two: 0.3 and 0.33 both stand for one vote in three.
    misfit = np.abs(shares * totals - positive) > np.maximum(0.15, 0.00501 * totals)
    table.refuse(misfit, cells, f"is no whole number of the votes in '{spec.total}'. Leave out --total.")
    return two_class_ballots(table, spec, positive, totals)


def read_shares(table: Table, spec: CorpusSpec) -> np.ndarray:
    shares = table.numbers(str(spec.share), "share", spec)
    problem = "is no share from 0 to 1. Write percentages with their sign, as in 40%."
    table.refuse((shares < 0) | (shares > 1), table.column(str(spec.share), "share"), problem)
    return shares


def read_totals(table: Table, spec: CorpusSpec, shares: np.ndarray) -> np.ndarray:
    totals = vote_counts(table, str(spec.total), "total", spec)
    problem = f"has no number of votes in '{spec.total}'. Fill it in, or remove the row."
    table.refuse(np.isnan(totals) & ~np.isnan(shares), table.column(str(spec.share), "share"), problem)
    return totals


def two_class_ballots(table: Table, spec: CorpusSpec, positive: np.ndarray, totals: np.ndarray) -> Ballots:
    names = table.find_all([name for name in (spec.share, spec.total) if name], "share")
    classes = tuple(spec.classes) or (f"not-{names[0]}", names[0])
    if len(classes) != 2:
        raise InputError(f"{table.name}: a share has two classes. Give --classes NEGATIVE,POSITIVE.")
    rows = np.flatnonzero(~np.isnan(positive))
    frames = [
        ballot_frame(rows, classes[slot], slot=slot, weight=weights[rows])
        for slot, weights in enumerate([totals - positive, positive])
    ]
    # The number of votes stays as metadata: a study may want to show that it gives the label away.
    return Ballots(pd.concat(frames, ignore_index=True), names[:1], classes, counted=spec.total is not None)
