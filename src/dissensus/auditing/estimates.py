"""Shares and means with 95% intervals, in the shape that `audit.json` gives them."""

import math
from typing import Any

import numpy as np
from scipy import stats

from dissensus.stats.bootstrap import wilson, with_width
from dissensus.stats.significance import ALPHA

Record = dict[str, Any]


def interval(value: float, low: float, high: float) -> Record:
    return dict(zip(("value", "ci_low", "ci_high"), with_width(value, low, high), strict=True))


def share(part: float, whole: float) -> Record:
    """With Wilson's interval."""
    if not whole:
        return interval(math.nan, math.nan, math.nan)
    return interval(part / whole, *wilson(part / whole, whole))


def t_margin(error: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Half of Student's interval for means of `sizes` values with that standard error."""
    return error * stats.t.ppf(1 - ALPHA / 2, sizes - 1)


def mean(values: np.ndarray) -> Record:
    centre = float(values.mean()) if len(values) else math.nan
    margin = float(t_margin(stats.sem(values), np.array(len(values)))) if len(values) > 1 else math.nan
    return interval(centre, centre - margin, centre + margin)


def json_safe(value: Any) -> Any:
    """A copy in plain Python values, with None for every undefined number."""
    if isinstance(value, dict):
        return {str(key): json_safe(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(entry) for entry in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
