"""All votes on an item in one cell, and perhaps their annotators in another."""

import re

import numpy as np
import pandas as pd

from dissensus.corpus.readers.ballots import ANONYMOUS, Ballots, annotator_ids, ballot_frame
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_BRACKETED_MEMBER = re.compile(rf"{_QUOTED}|[^,\s][^,]*")
_SPACED_MEMBER = re.compile(rf"{_QUOTED}|\S+")
_PRINTED = rf"(?:{_QUOTED}|[\d.+-]+|nan|None)"
_SPACED_LIST = re.compile(rf"{_PRINTED}(?:\s+{_PRINTED})+")  # as NumPy prints it
_GAPS = ("null", "None", "nan", "NaN")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")


def list_ballots(table: Table, spec: CorpusSpec) -> Ballots:
    cells = table.column(str(spec.vote_list), "vote_list")
    labels, sizes = _explode(table, cells)
    rows = labels.index.to_numpy()
    places = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    table.dropped["blank votes"] += int((labels == "").sum())
    if spec.annotator is None:
        return Ballots(ballot_frame(rows, labels, slot=places), [str(cells.name)])
    annotators, annotator_sizes = _explode(table, table.column(spec.annotator, "annotator"))
    problem = f"does not have one vote per annotator in '{annotators.name}'. Make the two lists equally long."
    table.refuse(sizes != annotator_sizes, cells, problem)
    annotators = annotator_ids(table, annotators)
    votes = ballot_frame(rows, labels, annotators, np.where(annotators == ANONYMOUS, places, 0))
    return Ballots(votes, [str(cells.name), str(annotators.name)])


def _explode(table: Table, cells: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The members, indexed by their row, and how many each row has."""
    broken = cells.str.startswith("{") | (cells.str.startswith("[") & ~cells.str.endswith("]"))
    table.refuse(broken, cells, 'is no list. Write it as a,b,c or as ["a", "b", "c"].')
    # One separator for the column, so that a comma can be part of a label where ; or | separates them.
    separator = next((mark for mark in "|;\n" if cells.str.contains(mark, regex=False).any()), ",")
    codes, distinct = pd.factorize(cells)
    lists = _lists(list(distinct), separator)
    sizes = np.array([len(members) for members in lists], dtype=int)[codes]
    members = [member for code in codes for member in lists[code]]
    return pd.Series(members, np.repeat(cells.index, sizes), "str", cells.name), sizes


def _lists(cells: list[str], separator: str) -> list[list[str]]:
    bracketed = {cell: _tokens(cell[1:-1].strip()) for cell in cells if cell.startswith("[")}
    tokens = set().union(*bracketed.values())
    # Among quoted labels or numbers, a bare null is a gap. In a column with [None, mild] it is a class.
    typed = all(token in _GAPS or token[0] in "\"'+-.0123456789" for token in tokens)
    members = {token: "" if typed and token in _GAPS else _unquote(token) for token in tokens}

    def split(cell: str) -> list[str]:
        if cell in bracketed:
            return [members[token] for token in bracketed[cell]]
        return [member.strip() for member in cell.split(separator)] if cell else []

    return [split(cell) for cell in cells]


def _tokens(inner: str) -> list[str]:
    member = _SPACED_MEMBER if _SPACED_LIST.fullmatch(inner) else _BRACKETED_MEMBER
    return [token.strip() for token in member.findall(inner)]


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "\"'" or token[-1] != token[0]:
        return token
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else match[2], token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()  # joins escaped pairs
