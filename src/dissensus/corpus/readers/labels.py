"""Labels as they were typed become classes."""

import math
import re

import pandas as pd

from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.ballots import MULTI_LABEL, Ballots
from dissensus.corpus.readers.spelling import excerpt, fold, label_key, plain_number, unify
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

MAX_CLASSES = 200
_FEWEST_TO_LOOK_LIKE_TEXT = 20
_SPREADSHEET_ERRORS = ("#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!")
_NOT_A_NUMBER = ("nan", "<na>")  # as pandas writes a gap
_MAYBE_A_GAP = (*_NOT_A_NUMBER, "na", "n/a", "null")
_ORDER = ", with the classes put from lowest to highest"
_JOINERS = "#|;,+\n/& "


def cast_votes(table: Table, ballots: Ballots, spec: CorpusSpec) -> pd.DataFrame:
    """The votes that have a label which does not stand for no vote."""
    votes = ballots.votes[ballots.votes["label"] != ""]
    distinct = votes["label"].unique()
    _check_count(table, ballots, len(distinct), 20 * MAX_CLASSES)  # before any work per spelling
    keys = {label: label_key(label) for label in distinct}
    missing = set(map(label_key, spec.missing))
    words = {key for key in keys.values() if not plain_number(key)} - missing
    if words <= set(_NOT_A_NUMBER) and not ballots.classes:
        missing |= words - set(map(label_key, spec.classes))
    absent = votes["label"].isin([label for label, key in keys.items() if key in missing])
    table.dropped["votes with a label that stands for no vote"] += int(votes["weight"][absent].sum())
    return votes[~absent]


def settle_labels(
    table: Table, ballots: Ballots, votes: pd.DataFrame, spec: CorpusSpec
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The votes, each spelled as its class is, and the classes in order."""
    labels = list(votes["label"].unique())
    for label in labels:
        if label_key(label) in _SPREADSHEET_ERRORS:
            raise ambiguous(
                f"{_place(table, votes, label)}: the vote '{label}' is a spreadsheet error.",
                {"to count it as no vote": options(missing=[*spec.missing, label])},
                "Correct it, or add",
            )
    missing = set(map(label_key, spec.missing))
    declared = spec.classes or [name for name in ballots.classes if label_key(name) not in missing]
    classes = tuple(declared) or _found_classes(table, ballots, votes, spec)
    _check_count(table, ballots, len(classes), MAX_CLASSES)
    if len(set(map(_exact_key, classes))) < len(classes):
        raise InputError(f"{table.name}: two of the classes {listing(classes)} are the same. Name each once.")
    by_key = {label_key(name): name for name in classes[::-1]} | {_exact_key(name): name for name in classes}
    spelled = {label: by_key.get(_exact_key(label)) or by_key.get(label_key(label)) for label in labels}
    for label, name in spelled.items():
        if name is None:
            raise InputError(
                f"{_place(table, votes, label)}: {unknown('label', excerpt(label), classes)} Correct it, or "
                "add it to --classes or --missing."
            )
    return votes.assign(label=votes["label"].map(spelled).astype("str")), classes


def _exact_key(label: str) -> str:
    """Tells 1.1 from 1.10."""
    return f"={fold(label)}" if plain_number(label) else label_key(label)


def _found_classes(table: Table, ballots: Ballots, votes: pd.DataFrame, spec: CorpusSpec) -> tuple[str, ...]:
    labels = unify(votes["label"], label_key).unique()
    _check_count(table, ballots, len(labels), MAX_CLASSES)
    if len(labels) >= _FEWEST_TO_LOOK_LIKE_TEXT and 2 * len(labels) > _labelled_texts(table, votes, spec):
        raise InputError(
            f"{table.name}, column '{ballots.columns[0]}': {len(votes):,} votes have {len(labels)} different "
            "labels, so this looks like texts or ids. Name the column of the labels, or list --classes."
        )
    numbers = [number for number in map(plain_number, labels) if number]
    is_numeric = len(numbers) == len(labels)
    if is_numeric:
        classes = tuple(sorted(numbers, key=float))
    else:
        classes = tuple(sorted((plain_number(label) or label for label in labels), key=label_key))
    for check in (_refuse_gaps, _refuse_joined, _refuse_codes):
        check(table, votes, classes, spec)
    if spec.ordinal and not is_numeric:
        raise InputError(
            f"{table.name}: --ordinal needs the order of {listing(classes)}. List them from lowest to "
            "highest with --classes."
        )
    return classes


def whole_scale(table: Table, used: tuple[str, ...], spec: CorpusSpec) -> tuple[str, ...]:
    """With the grades that nobody chose between them, since distances count grades."""
    if len(used) < 3 or not all(name.removeprefix("-").isdigit() for name in used):
        return used
    first, *rest = map(int, used)
    scale = range(first, rest[-1] + 1, math.gcd(*(grade - first for grade in rest)))
    if len(scale) > min(MAX_CLASSES, 3 * len(used)):
        far = used[0] if rest[0] - first > rest[-1] - rest[-2] else used[-1]
        readings = {
            f"if {far} stands for no vote": options(missing=[*spec.missing, far]),
            "if each is one step above the last": options(classes=used),
        }
        if len(scale) <= MAX_CLASSES:
            readings["if nobody chose the others"] = options(classes=list(map(str, scale)))
        raise ambiguous(f"{table.name}: the grades {listing(used)} leave most of their scale out.", readings)
    return tuple(map(str, scale))


def _refuse_gaps(table: Table, votes: pd.DataFrame, classes: tuple[str, ...], spec: CorpusSpec) -> None:
    """Among words, None is a common class. Among numbers it is how Python writes a gap."""
    words = [name for name in classes if not plain_number(name)]
    gaps = [name for name in words if fold(name) in _MAYBE_A_GAP]
    if len(words) < len(classes) and all(fold(name) in (*_MAYBE_A_GAP, "none") for name in words):
        gaps = words
    if gaps:
        raise ambiguous(
            f"{_place(table, votes, gaps[0])}: '{gaps[0]}' may be a class, or stand for no vote.",
            {
                "if it is no vote": options(missing=[*spec.missing, *gaps]),
                f"if it is a class{_ORDER * spec.ordinal}": options(classes=classes),
            },
        )


def _refuse_joined(table: Table, votes: pd.DataFrame, classes: tuple[str, ...], spec: CorpusSpec) -> None:
    labels = list(votes["label"].unique())
    keys = set(map(label_key, labels))
    joined = [label for label in labels if _is_joined(label, keys, spec)]
    if joined:
        raise ambiguous(
            f"{_place(table, votes, joined[0])}: '{excerpt(joined[0])}' {MULTI_LABEL}",
            {
                "to leave such votes out": options(missing=[*spec.missing, *joined]),
                f"if each is a class of its own{_ORDER * spec.ordinal}": options(classes=classes),
            },
            "Keep one label in the cell, or add one of these",
        )


def _is_joined(label: str, keys: set[str], spec: CorpusSpec) -> bool:
    """Its parts are labels too, or come in another order as well. "Yes, mostly" beside "Yes" is neither."""
    if plain_number(label) and (spec.decimal == "," or re.search(r",(50*|0+)$", label)):
        return False
    for mark in _JOINERS:
        parts = [label_key(part) for part in label.split(mark)]
        if len(parts) < 2 or not all(part.strip("+-") for part in parts):  # +/- lies between the two
            continue
        alone = [part in keys for part in parts]
        orders = [key for key in keys if sorted(map(label_key, key.split(mark))) == sorted(parts)]
        if all(alone) or len(orders) > 1 or (mark in "#|;" and any(alone)):
            return True
    return False


def _refuse_codes(table: Table, votes: pd.DataFrame, classes: tuple[str, ...], spec: CorpusSpec) -> None:
    """1.1 and 1.10 are one number, and two entries of a codebook."""
    spellings: dict[str, list[str]] = {}
    for label in sorted(votes["label"].unique(), key=len):
        if re.fullmatch(r"\d+\.0*[1-9]\d*", label):
            spellings.setdefault(label_key(label), []).append(label)
    if twice := next((same for same in spellings.values() if len(same) > 1), None):
        apart = [spelling for name in classes for spelling in spellings.get(name, [name])]
        raise ambiguous(
            f"{_place(table, votes, twice[1])}: '{twice[0]}' and '{twice[1]}' may be two codes or one.",
            {"if they are two classes": options(classes=apart), "if they are one": options(classes=classes)},
        )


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
    keys = {spelling: label_key(spelling) for spelling in votes["label"].unique()}
    same = [label] if label in keys else [s for s, key in keys.items() if key == label_key(label)]
    return table.where(votes["row"][votes["label"].isin(same)])
