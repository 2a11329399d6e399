"""The `subgroups` block of a study file: whom each item is about, and which classes are harmless."""

from collections.abc import Iterable, Sequence

import pandas as pd
from pydantic import Field, field_validator

from dissensus.corpus.columns import plain
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.spelling import fold, label_key, matching_names, unify
from dissensus.corpus.spec import spell_booleans
from dissensus.corpus.tasks import Task, find_label
from dissensus.errors import InputError, listing, unknown
from dissensus.settings import Settings

MEMBER_SHARE = 0.5
MOST_SUBGROUPS = 200  # of one column
_SEPARATOR = "|"
_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class SubgroupSpec(Settings):
    columns: list[str] = Field(min_length=1)
    harmless: list[str] = Field(min_length=1)  # labels of the corpus, or classes of a task

    @field_validator("harmless", mode="before")
    @classmethod
    def _spell_booleans(cls, names: object) -> object:
        return spell_booleans(names)


def memberships(corpus: Corpus, columns: Sequence[str]) -> pd.DataFrame:
    """`item_id`, `column` and `subgroup`, with a row for each subgroup that an item is in.

    A null `subgroup` marks an item that nobody annotated for a column of shares. It may well be about
    that group, so it counts neither as a member nor as an outsider.
    """
    parts = []
    for name in dict.fromkeys(found for wanted in columns for found in find_columns(corpus, wanted)):
        cells = corpus.items.set_index("item_id")[name]
        shares = _as_shares(cells)
        subgroups = _named_subgroups(cells) if shares is None else _shared_subgroup(shares)
        parts.append(pd.DataFrame({"item_id": subgroups.index, "column": name, "subgroup": subgroups.array}))
    table = pd.concat(parts).astype("str")
    return table.sort_values(["column", "subgroup", "item_id"], ignore_index=True)


def find_columns(corpus: Corpus, wanted: str) -> list[str]:
    """The item columns that a typed name stands for."""
    names = [name for name in corpus.items.columns if name not in ("item_id", "text")]
    # The readers rename a column of the file that is called like one of their own.
    found = matching_names(f"source_{wanted}", names) or matching_names(wanted, names)
    if not found:
        raise InputError(
            f"{unknown('column', wanted, names)} A column is kept only if it has one value per item and, "
            "where metadata are listed, is among them."
        )
    return found


def _as_shares(cells: pd.Series) -> pd.Series | None:
    """None unless the column holds booleans, or numbers from 0 to 1."""
    if pd.api.types.is_numeric_dtype(cells):
        numbers = cells.astype(float)
        return numbers if numbers.dropna().between(0, 1).all() else None
    meanings = {cell: _BOOLEANS.get(fold(str(cell))) for cell in cells.dropna().unique() if cell != ""}
    return cells.map(meanings).astype(float) if meanings and None not in meanings.values() else None


def _shared_subgroup(shares: pd.Series) -> pd.Series:
    member = shares >= MEMBER_SHARE
    # Where only the members are marked, a blank means no.
    unannotated = shares.isna() & (shares < MEMBER_SHARE).any()
    return pd.Series(str(shares.name), shares.index, "str").where(member)[member | unannotated]


def _named_subgroups(cells: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(cells):
        return names_in(cells)
    if (cells.dropna() % 1 != 0).any():
        raise InputError(
            f"the column '{cells.name}' holds numbers from {cells.min():g} to {cells.max():g}, which are "
            "neither shares from 0 to 1 nor whole codes. Turn them into shares or named bands."
        )
    return f"{cells.name} " + names_in(cells)


def names_in(cells: pd.Series) -> pd.Series:
    """Each name in each cell, in its usual spelling and under the cell's index."""
    column, cells = cells.name, cells.dropna()
    texts = (cells.map(plain) if pd.api.types.is_numeric_dtype(cells) else cells).astype("str")
    names = texts.str.split(_SEPARATOR, regex=False).explode().astype("str").str.strip()
    names = names[names != ""]
    # Spellings of one name are merged only below a bound, so that free text is refused at once.
    if names.nunique() <= 10 * MOST_SUBGROUPS:
        names = unify(names, fold)
    if (count := names.nunique()) > MOST_SUBGROUPS:
        raise InputError(
            f"the column '{column}' has {count:,} different values, and the limit is {MOST_SUBGROUPS}. "
            "Name a column of groups, or merge its values."
        )
    return names[~names.reset_index().duplicated().to_numpy()]


def harmless_classes(
    spec: SubgroupSpec, task: Task, labels: Sequence[str], tasks: Iterable[Task] = ()
) -> tuple[str, ...]:
    """The task's classes on the negative side; none if a class has labels of both sides, or a side is empty.

    `tasks` are the study's others, whose classes `spec` may name too.
    """
    harmless = _harmless_labels(spec, [task, Task(), *tasks], labels)
    covered = _labels_by_class(task, labels)
    chosen = tuple(name for name, members in covered.items() if members & harmless)
    apart = all(covered[name] <= harmless for name in chosen)
    return chosen if apart and len(chosen) < len(covered) else ()


def check_harmless(spec: SubgroupSpec, tasks: Iterable[Task], labels: Sequence[str]) -> None:
    """Refuse a name that is neither a label nor a class of one of `tasks`, and a list that leaves no harm."""
    known = [Task(), *tasks]
    for name in spec.harmless:
        if _labels_named(name, known, labels) is None:
            allowed = dict.fromkeys(found for task in known for found in task.class_names(labels))
            raise InputError(f"harmless: {unknown('label or class', name, allowed)}")
    if _harmless_labels(spec, known, labels) == set(labels):
        raise InputError(
            f"harmless: this covers every label ({listing(labels)}). Leave the harmful ones out."
        )


def _harmless_labels(spec: SubgroupSpec, tasks: Sequence[Task], labels: Sequence[str]) -> set[str]:
    return {label for name in spec.harmless for label in _labels_named(name, tasks, labels) or ()}


def _labels_named(name: str, tasks: Sequence[Task], labels: Sequence[str]) -> set[str] | None:
    """The labels of the class `name`, in the first task that has it."""
    for task in tasks:
        covered = _labels_by_class(task, labels)
        if any(label_key(known) == label_key(name) for known in covered):
            return covered[find_label(name, list(covered))]
    return None


def _labels_by_class(task: Task, labels: Sequence[str]) -> dict[str, set[str]]:
    class_of = task.class_of(labels)
    return {name: {label for label in labels if class_of[label] == name} for name in task.class_names(labels)}
