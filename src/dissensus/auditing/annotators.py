"""Each annotator against their co-voters: the others who voted on the same items.

Comparing on shared items keeps an annotator who was handed harsher texts from looking strict.
"""

import numpy as np
import pandas as pd
from scipy import sparse, stats

from dissensus.auditing.estimates import Record, interval, mean, t_margin
from dissensus.corpus.corpus import Corpus
from dissensus.stats.significance import ALPHA
from dissensus.stats.truth import Tally

FEWEST_SHARED_VOTES = 20  # with fewer, an annotator's figures are listed but neither ranked nor tested
MOST_LISTED = 5000
_MOST_ATTRIBUTE_VALUES = 12


def measure_annotators(corpus: Corpus, votes: Tally) -> Record | None:
    if not corpus.has_annotators:
        return None
    named = corpus.votes[corpus.votes["annotator"].notna()]
    ordered = corpus.ordinal or len(corpus.classes) == 2
    table, leans = _against_co_voters(named, corpus, votes)
    rated = table[table["shared"] >= FEWEST_SHARED_VOTES]
    table["differs"] = _differs(rated).reindex(table.index, fill_value=False)
    differing = table.loc[table["differs"], "strictness"]
    loads = table["votes"].sort_values(ascending=False, kind="stable")
    busiest = loads.index[:MOST_LISTED]
    return {
        "count": len(table),
        "rated": len(rated),
        "votes_without_annotator": round(corpus.votes["weight"].sum() - named["weight"].sum())
        if corpus.counted
        else None,
        "load": {
            "least": loads.min(),
            "median": loads.median(),
            "most": loads.max(),
            "annotators_casting_half": np.searchsorted(loads.cumsum(), loads.sum() / 2) + 1,
        },
        "agreement": _range(rated["agreement"]),
        "strictness": {
            "towards": corpus.classes[-1],
            "above": (differing > 0).sum(),
            "below": (differing < 0).sum(),
            "range": _range(rated["strictness"]),
        }
        if ordered
        else None,
        "by_attribute": _by_attribute(rated, corpus.annotators, ordered),
        "each": [
            _describe(row, dict(zip(corpus.classes, lean, strict=True)), ordered)
            for row, lean in zip(
                table.loc[busiest].to_dict("records"), leans[busiest].round(4).tolist(), strict=True
            )
        ],
    }


def _against_co_voters(named: pd.DataFrame, corpus: Corpus, votes: Tally) -> tuple[pd.DataFrame, np.ndarray]:
    """A row of figures per annotator, and their share of each class minus their co-voters' share."""
    people, names = pd.factorize(named["annotator"], sort=True)
    table = pd.DataFrame({"annotator": names, "votes": np.bincount(people)})
    items = pd.Index(corpus.items["item_id"]).get_indexer(named["item_id"])
    labels = pd.Index(corpus.classes).get_indexer(named["label"])
    weights = named["weight"].to_numpy(float)
    others = votes.totals[items] - weights
    # Shares don't say how many others there were.
    shared = (others > 0) & corpus.counted
    people, items, labels, weights, others = (a[shared] for a in (people, items, labels, weights, others))

    steps = np.arange(len(corpus.classes))
    per_vote = pd.DataFrame(
        {
            "agreement": (votes.counts[items, labels] - weights) / others,
            "strictness": labels - ((votes.counts @ steps)[items] - weights * labels) / others,
        }
    ).groupby(people)
    table["shared"] = np.bincount(people, minlength=len(table))
    table[["agreement", "strictness"]] = per_vote.mean().reindex(table.index)
    table["error"] = per_vote["strictness"].sem().reindex(table.index)
    table["margin"] = t_margin(table["error"].to_numpy(), table["shared"].to_numpy())

    def mean_by_person(values: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
        scaled = values / table["shared"].to_numpy()[people]
        return sparse.csr_array((scaled, (people, columns)), (len(table), width))

    own = mean_by_person(np.ones(len(people)), labels, len(steps))
    everyone = mean_by_person(1 / others, items, len(votes.counts)) @ sparse.csr_array(votes.counts)
    co_voters = everyone - mean_by_person(weights / others, labels, len(steps))
    by_chance = (own * co_voters).sum(axis=1)
    table["kappa"] = (table["agreement"] - by_chance) / np.where(by_chance < 1 - 1e-9, 1 - by_chance, np.nan)
    return table, (own - co_voters).toarray()


def _differs(rated: pd.DataFrame) -> pd.Series:
    """Strictness other than zero, at a false discovery rate that allows for the number of annotators."""
    t = (rated["strictness"].abs() / rated["error"]).fillna(0)
    p = 2 * stats.t.sf(t.to_numpy(), rated["shared"].to_numpy() - 1)
    return pd.Series(stats.false_discovery_control(p) < ALPHA, rated.index, dtype=bool)


def _range(values: pd.Series) -> Record | None:
    return {"least": values.min(), "median": values.median(), "most": values.max()} if len(values) else None


def _describe(row: Record, lean: dict[str, float], ordered: bool) -> Record:
    strictness, margin = row["strictness"], row["margin"]
    return {
        **{key: row[key] for key in ("annotator", "votes", "shared", "agreement", "kappa")},
        "strictness": {
            **interval(strictness, strictness - margin, strictness + margin),
            "differs": row["differs"],
        }
        if ordered and row["shared"]
        else None,
        "lean": lean if row["shared"] else None,
    }


def _by_attribute(rated: pd.DataFrame, attributes: pd.DataFrame | None, ordered: bool) -> list[Record]:
    """Means over annotators, not votes: one busy person must not speak for a group."""
    if attributes is None:
        return []
    known = attributes.drop_duplicates("annotator").set_index("annotator").reindex(rated["annotator"])
    return [
        {
            "attribute": str(attribute),
            "value": str(value),
            "annotators": len(members),
            "agreement": mean(members["agreement"].to_numpy()),
            "strictness": mean(members["strictness"].to_numpy()) if ordered else None,
        }
        for attribute, values in known.items()
        if 2 <= values.nunique() <= _MOST_ATTRIBUTE_VALUES
        for value, members in rated.groupby(values.to_numpy())
    ]
