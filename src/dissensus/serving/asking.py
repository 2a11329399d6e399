"""Whose view a model is asked for: each row's annotator, or the same panel or jury on all rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.columns import as_categories
from dissensus.corpus.dataset import Inputs
from dissensus.corpus.juries import Jury
from dissensus.corpus.readers.ballots import annotator_key
from dissensus.errors import InputError, unknown
from dissensus.models.base import Model
from dissensus.stats.panels import Panels

ANNOTATOR = "annotator"
_ENTRIES = 200_000  # answers at a time


def people_of(model: Model) -> pd.DataFrame:
    if not len(people := model.people):
        raise InputError(
            "this model does not tell annotators apart. Use one from a condition with 'target: perspectives'."
        )
    return people


def known_names(typed: Iterable[object], people: pd.DataFrame) -> list[str | None]:
    """As the model spells them, by the readers' rules. None for a stranger."""
    spellings = {annotator_key(name): name for name in people.index}
    # A caller's parser may have made the number 26 of the id 026.
    ids = pd.Series({name: int(name) for name in people.index if name.isdecimal()}, dtype=object)
    numbered = {number: name for name, number in ids.drop_duplicates(keep=False).items()}

    def known(name: Any) -> str | None:
        if isinstance(name, float) and abs(name) >= 2**53:
            raise InputError(f"the annotator {name} has lost digits as a float. Give ids as strings.")
        return spellings.get(annotator_key(str(name))) or numbered.get(name)

    return [None if pd.isna(name) else known(name) for name in typed]


def find_people(typed: Sequence[str], model: Model) -> list[str]:
    found = known_names(typed, people := people_of(model))
    if None in found:
        raise InputError(unknown("annotator", typed[found.index(None)], people.index))
    return list(map(str, found))


def seat_jury(typed: str, model: Model) -> dict[str, float]:
    """Each juror's weight, from `ann1=2,ann2` or from `ATTRIBUTE:value=2,other`."""
    people, (attribute, colon, rest) = people_of(model), typed.partition(":")
    by_attribute = bool(colon) and not any(name.startswith(f"{attribute}:") for name in people.index)
    entries = [entry.rsplit("=", 1) for entry in split_list(rest if by_attribute else typed)]
    names = [entry[0].strip() for entry in entries]
    weights = [entry[1] if entry[1:] else 1 for entry in entries]
    seats = dict(zip(names if by_attribute else find_people(names, model), weights, strict=True))
    jury = Jury.parse({"attribute": attribute if by_attribute else None, "weights": seats}, "")
    return jury.seat(list(people.index), people.reset_index())


def row_annotators(table: pd.DataFrame, people: pd.DataFrame) -> Panels:
    """An entry for each row that names a known annotator, or gives an attribute of a stranger."""
    names = pd.Series(known_names(table.get(ANNOTATOR, [None] * len(table)), people), dtype=object)
    described = pd.DataFrame({n: as_categories(table[n]).array for n in people if n in table}, names.index)
    strangers = names.isna() & (described != "").any(axis=1)
    names[strangers] = [f"\n{row}" for row in np.flatnonzero(strangers)]  # each row describes its own
    asked = names.dropna().to_numpy(object)
    attributes = described[strangers].set_axis(pd.Index(names[strangers]))
    return Panels(names.notna().to_numpy(int), asked, np.zeros(len(asked), int), attributes=attributes)


def ask_juries(model: Model, inputs: Inputs, juries: Sequence[Mapping[str, float]]) -> list[np.ndarray]:
    """The raw output for the population, and then each jury's weighted mean of that for its members."""
    names = list(dict.fromkeys(name for seats in juries for name in seats))
    weights = np.array([[seats.get(name, 0) for name in names] for seats in juries])
    parts, step = [], max(1, _ENTRIES // len(names))
    for rows in np.split(np.arange(len(inputs)), range(step, len(inputs), step)):
        raw, views = model.predict_views(inputs.take(rows), Panels.asking(names, len(rows)))
        parts.append([raw, *np.einsum("inc,jn->jic", views.reshape(len(rows), len(names), -1), weights)])
    return list(map(np.concatenate, zip(*parts, strict=True)))
