"""The rows of results.csv and contrasts.csv."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from math import nan
from typing import Any

import pandas as pd

from dissensus.stats.bootstrap import Estimate
from dissensus.stats.significance import ALPHA, holm

CHAMPION = "(champion)"  # in the place of a model's name, which cannot hold brackets


@dataclass(frozen=True)
class Score:
    condition: str
    tested_on: str
    model: str
    slice: str
    metric: str
    estimate: Estimate
    n: int
    trials: int
    champion: bool
    run_id: str | None  # the baseline has none


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """`condition` and `model`, set against what the `versus_` fields name."""

    contrast: str
    condition: str
    model: str
    versus_condition: str = ""
    versus_model: str = ""
    detail: str = ""  # the column or the jury
    tested_on: str = ""  # empty where more than one test set takes part
    slice: str = "all"
    metric: str
    estimate: Estimate
    n: int
    p_value: float = nan
    p_holm: float = nan
    mann_whitney_u: float = nan
    mann_whitney_p: float = nan

    @property
    def significant(self) -> bool:
        """By the corrected test where there is one, else by the interval."""
        if pd.isna(self.p_holm):
            return self.estimate.low > 0 or self.estimate.high < 0
        return self.p_holm < ALPHA

    @property
    def alike(self) -> bool:
        """Whether the two can't be told apart, which an undefined difference does not show."""
        return not (self.significant or pd.isna(self.estimate.value))


def corrected(family: Sequence[Contrast]) -> list[Contrast]:
    """The contrasts of one table, with Holm's correction."""
    adjusted = holm([contrast.p_value for contrast in family])
    return [replace(contrast, p_holm=float(p)) for contrast, p in zip(family, adjusted, strict=True)]


def tidy(rows: Sequence[Any], kind: type) -> pd.DataFrame:
    """A column per field, with `value`, `ci_low` and `ci_high` in the place of the estimate."""
    columns: dict[str, list[Any]] = {}
    for field in fields(kind):
        values = [getattr(row, field.name) for row in rows]
        if field.name == "estimate":
            for part, name in enumerate(("value", "ci_low", "ci_high")):
                columns[name] = [value[part] for value in values]
        else:
            columns[field.name] = values
    return pd.DataFrame(columns)
