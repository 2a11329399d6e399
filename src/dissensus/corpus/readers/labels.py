"""Labels as they were typed become classes."""

import pandas as pd

from dissensus.corpus.readers.ballots import Ballots
from dissensus.corpus.readers.spelling import excerpt, label_key, plain_number, unify
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

MAX_CLASSES = 200
_FEWEST_TO_LOOK_LIKE_TEXT = 20
_SPREADSHEET_ERRORS = ("#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!")


def settle_labels(table: Table, ballots: Ballots, spec: CorpusSpec) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The votes that have a label, each spelled as its class is, and the classes in order."""
    votes = ballots.votes[ballots.votes["label"] != ""]
    distinct = votes["label"].unique()
    _check_count(table, ballots, len(distinct), 20 * MAX_CLASSES)  # before any work per spelling
    keys = {label: label_key(label) for label in distinct}
    missing = set(map(label_key, spec.missing))
    absent = votes["label"].isin([label for label, key in keys.items() if key in missing])
    table.dropped["votes with a label that stands for no vote"] += int(votes["weight"][absent].sum())
    votes = votes[~absent]
    keys = {label: key for label, key in keys.items() if key not in missing}
    for label, key in keys.items():
        if key in _SPREADSHEET_ERRORS:
            raise InputError(
                f"{_place(table, votes, label)}: the vote '{label}' is a spreadsheet error. Correct it, or "
                f"give --missing '{label}' to count it as no vote."
            )

    declared = spec.classes or [name for name in ballots.classes if label_key(name) not in missing]
    classes = tuple(declared) or _found_classes(table, ballots, votes, spec)
    _check_count(table, ballots, len(classes), MAX_CLASSES)
    by_key = {label_key(name): name for name in classes}
    if len(by_key) < len(classes):
        raise InputError(f"{table.name}: two of the classes {listing(classes)} are the same. Name each once.")
    for label, key in keys.items():
        if key not in by_key:
            raise InputError(
                f"{_place(table, votes, label)}: {unknown('label', excerpt(label), classes)} Correct it, or "
                "add it to --classes or --missing."
            )
    spelled = votes["label"].map({label: by_key[key] for label, key in keys.items()})
    return votes.assign(label=spelled.astype("str")), classes


def _found_classes(table: Table, ballots: Ballots, votes: pd.DataFrame, spec: CorpusSpec) -> tuple[str, ...]:
    labels = unify(votes["label"], label_key).unique()
    if len(labels) >= _FEWEST_TO_LOOK_LIKE_TEXT and 2 * len(labels) > _labelled_texts(table, votes, spec):
        _check_count(table, ballots, len(labels), MAX_CLASSES)
        raise InputError(
            f"{table.name}, column '{ballots.columns[0]}': {len(votes):,} votes have {len(labels)} different "
            "labels, so this looks like texts or ids. Name the column of the labels, or list --classes."
        )
    numbers = [number for number in map(plain_number, labels) if number]
    if len(numbers) == len(labels):
        return tuple(sorted(numbers, key=float))
    classes = tuple(sorted((plain_number(label) or label for label in labels), key=label_key))
    if spec.ordinal:
        raise InputError(
            f"{table.name}: --ordinal needs the order of {listing(classes)}. List them from lowest to "
            "highest with --classes."
        )
    return classes


def _labelled_texts(table: Table, votes: pd.DataFrame, spec: CorpusSpec) -> int:
    """Pairs of text and label. Counting votes would miss a text or id that repeats on each vote's row."""
    texts = pd.factorize(table.column(spec.text or "text", "text"))[0]
    return len(votes[["label"]].assign(text=texts[votes["row"]]).drop_duplicates())


def _check_count(table: Table, ballots: Ballots, count: int, most: int) -> None:
    if count > most:
        raise InputError(
            f"{table.name}, column '{ballots.columns[0]}': {count:,} different labels are past the limit of "
            f"{MAX_CLASSES} classes. If these are texts or ids, name the column of the labels."
        )


def _place(table: Table, votes: pd.DataFrame, label: str) -> str:
    return table.where(votes["row"][votes["label"] == label])
