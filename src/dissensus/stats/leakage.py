"""How well one column predicts the label on its own."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

_FOLDS = 5
_BINS = 32
_PRIOR_ITEMS = 5  # pulls the rate of a rare value towards the overall rate


def lone_auc(column: pd.Series, labels: np.ndarray) -> float:
    """The cross-validated AUC of the class that `column` gives away most, against the rest.

    A value predicts its rate in the other folds, so a leak need not be monotonic, and being missing is a
    value too. Numbers are binned for that, and are also tried as they are.
    """
    numeric = pd.api.types.is_numeric_dtype(column)
    values = np.ceil(column.rank(pct=True) * _BINS) if numeric else column
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    ranks = column.rank().fillna(0).to_numpy() if numeric else np.zeros(len(column))
    return max(_class_auc(codes, ranks, labels == label) for label in np.unique(labels))


def _class_auc(codes: np.ndarray, ranks: np.ndarray, positive: np.ndarray) -> float:
    folds = min(_FOLDS, positive.sum(), (~positive).sum())
    scores = []
    for fit, held in StratifiedKFold(folds, shuffle=True, random_state=0).split(codes, positive):
        hits, seen = (np.bincount(codes[fit], w, codes.max() + 1) for w in (positive[fit], None))
        rates = (hits + _PRIOR_ITEMS * positive[fit].mean()) / (seen + _PRIOR_ITEMS)
        direction = np.sign(roc_auc_score(positive[fit], ranks[fit]) - 0.5)
        scores.append(
            [roc_auc_score(positive[held], s) for s in (rates[codes[held]], direction * ranks[held])]
        )
    return float(np.mean(scores, axis=0).max())
