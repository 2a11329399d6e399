"""Juries: which annotators answer for a model, and with what weight."""

from collections.abc import Sequence

import pandas as pd
from pydantic import Field, PositiveFloat

from dissensus.corpus.columns import as_categories, plain
from dissensus.errors import InputError, unknown
from dissensus.settings import Settings


class Jury(Settings):
    """Weights by annotator id, or by the values of an attribute. Those who share a value share its weight."""

    attribute: str | None = None
    weights: dict[str, PositiveFloat] = Field(min_length=1)

    def seat(self, heads: Sequence[str], attributes: pd.DataFrame | None) -> dict[str, float]:
        """The weight of each juror among `heads`, whom the model knows. The weights add up to 1."""
        if self.attribute is None:
            values, kind, wanted = pd.Series(heads, heads), "annotator whom the model knows", self.weights
        else:
            known = pd.DataFrame() if attributes is None else attributes.set_index("annotator")
            if self.attribute not in known:
                raise InputError(unknown("annotator attribute", self.attribute, known.columns))
            values = as_categories(known[self.attribute].reindex(heads))
            kind = f"{self.attribute} of an annotator whom the model knows"
            wanted = {plain(value): weight for value, weight in self.weights.items()}
        seats: dict[str, float] = {}
        for value, weight in wanted.items():
            members = values.index[values == value]
            if members.empty:
                raise InputError(unknown(kind, value, sorted(set(values) - {""})))
            seats |= dict.fromkeys(members, weight / sum(wanted.values()) / len(members))
        return seats
