"""Training label rules that weigh annotators by their estimated reliability."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def posterior(
    rule: str, votes: pd.DataFrame, item_ids: Sequence[str], classes: Sequence[str], seed: int
) -> np.ndarray:
    """Each item's probability of each class under Dawid-Skene or MACE, fitted on `votes` alone."""
    from crowdkit.aggregation import MACE, DawidSkene  # slow to import, and seldom needed

    table = pd.DataFrame(
        {
            "task": pd.Index(item_ids).get_indexer(votes["item_id"]),
            "worker": pd.factorize(votes["annotator"], sort=True, use_na_sentinel=False)[0],
            "label": pd.Index(classes).get_indexer(votes["label"]),
        }
    ).sort_values(["task", "worker"], ignore_index=True)
    model = DawidSkene() if rule == "dawid-skene" else MACE(random_state=seed)
    scores = model.fit_predict_proba(table)
    matrix = scores.reindex(index=range(len(item_ids)), columns=range(len(classes)), fill_value=0).to_numpy(
        float
    )
    return matrix / matrix.sum(axis=1, keepdims=True)
