"""JSON and JSON Lines, told apart by their content. Numbers keep their spelling, since ids are text."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.formats.cells import MAX_NESTING, text_cells
from dissensus.corpus.readers.formats.opening import (
    CHUNK_ROWS,
    MAX_DOCUMENT_BYTES,
    check_size,
    check_unpacked_size,
    check_width,
    open_text,
    readable,
)
from dissensus.corpus.readers.spelling import fold, matching_names, split_names
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

_HEAD_CHARACTERS = 2**21
_MOST_WRAPPER_KEYS = 50
_TWO_OBJECT_LINES = re.compile(r"\s*\{[^\n]*\}\s*\n\s*\{")
_KEY = re.compile(r'"(\w+)"\s*:')


def json_chunks(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Iterator[pd.DataFrame]:
    return record_chunks(path, json_records(path, wanted, spec))


def record_chunks(path: Path, records: Iterator[tuple[int, dict[str, Any]]]) -> Iterator[pd.DataFrame]:
    while batch := list(islice(records, CHUNK_ROWS)):
        check_width(path, len(set().union(*(record for _, record in batch))))
        index = pd.Index([number for number, _ in batch], name="record")
        yield text_cells(pd.DataFrame([record for _, record in batch], index, dtype=object), path)


def json_records(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its number, which in JSON Lines is its line. The key of an object is its `id`."""
    with readable(path):
        if _TWO_OBJECT_LINES.match(_head(path, spec)):
            numbered = _lines(path, spec)
        else:
            numbered = enumerate(_records(load_document(path, spec), wanted, path, spec), 1)
        for number, record in numbered:
            if not isinstance(record, dict):
                raise InputError(
                    f"{path}, record {number}: this is no object with named fields. Save a list of objects, "
                    'as in [{"text": ..., "label": ...}].'
                )
            yield number, record


def early_keys(path: Path, spec: CorpusSpec) -> set[str]:
    """The keys near the start, at any depth: enough to recognise a layout without parsing the file."""
    return set(_KEY.findall(_head(path, spec)))


def load_document(path: Path, spec: CorpusSpec) -> Any:
    with readable(path):
        check_unpacked_size(path, MAX_DOCUMENT_BYTES)
        with open_text(path, spec.encoding) as stream:
            return _decode(stream.read(), path, 1)


def _head(path: Path, spec: CorpusSpec) -> str:
    with open_text(path, spec.encoding) as stream:
        return stream.read(_HEAD_CHARACTERS)


def _lines(path: Path, spec: CorpusSpec) -> Iterator[tuple[int, Any]]:
    with open_text(path, spec.encoding) as stream:
        for number, line in enumerate(iter(partial(stream.readline, MAX_DOCUMENT_BYTES + 1), ""), 1):
            if line.strip():
                yield number, _decode(line.rstrip("\n"), path, number)


def _records(document: Any, wanted: Sequence[str], path: Path, spec: CorpusSpec) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    has_columns = any(matching_names(name, list(document)) for name in wanted)
    if has_columns and all(isinstance(value, dict) for value in values):  # as DataFrame.to_json saves it
        keys = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    if has_columns and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    is_keyed = not has_columns and all(isinstance(value, dict) for value in values)
    records = [{"id": key, **value} for key, value in document.items()] if is_keyed else [document]
    # A wrapper, as in {"version": 2, "data": [...]}, may hold a second list that describes the first.
    lists = dict(_lists_of_records(document)) if records and len(document) <= _MOST_WRAPPER_KEYS else {}
    fit = {name: _fit(members[0], wanted) for name, members in lists.items()}
    own_fit = (
        _fit(records[0], [n for n in wanted if n in lists or n.partition(".")[0] not in lists])
        if lists
        else 0
    )
    if not lists or (max(fit.values()) <= own_fit and (own_fit or (is_keyed and len(document) > 1))):
        return records
    if spec.sheet is not None:
        if spec.sheet not in lists:
            raise InputError(f"{path}: {unknown('list', spec.sheet, lists)}")
        return lists[spec.sheet]
    best = [name for name in lists if fit[name] == max(fit.values())]
    longest = max(best, key=lambda name: len(lists[name]))
    alike = [name for name in best if lists[name][0].keys() == lists[longest][0].keys()]
    if len(alike) == 1:
        return lists[longest]
    splits = split_names({name: fold(name.rpartition(".")[2]) for name in alike})
    if all(splits.values()):
        return [{"split": splits[name], **record} for name in alike for record in lists[name]]
    raise ambiguous(
        f"{path}: the lists {listing(alike)} all hold such records.",
        {f"to read '{name}'": options(sheet=name) for name in alike},
    )


def _lists_of_records(wrapper: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in wrapper.items():
        if isinstance(value, list) and value and all(isinstance(member, dict) for member in value):
            yield prefix + key, value
        elif isinstance(value, dict) and not prefix:
            yield from _lists_of_records(value, f"{key}.")


def _fit(record: dict[str, Any], wanted: Sequence[str]) -> int:
    """How many of the `wanted` columns, which may be named with dots, begin in this record."""
    keys = list(record)
    return sum(bool(matching_names(n, keys) or matching_names(n.partition(".")[0], keys)) for n in wanted)


class _RepeatedKey(Exception):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return merged


_DECODER = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_int=str, parse_float=str, parse_constant=lambda _: None
)


def _decode(text: str, path: Path, first_line: int) -> Any:
    check_size(path, len(text), MAX_DOCUMENT_BYTES)
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(
            f"{path}, {place}: this is not valid JSON ({error.msg}). Correct it, or export the file again."
        ) from None
    except _RepeatedKey as error:
        raise InputError(f"{path}: the key '{error}' occurs twice in one object. Keep one.") from None
    except RecursionError:
        raise InputError(
            f"{path}: it is nested past the limit of {MAX_NESTING} levels. Flatten it."
        ) from None
