"""Refusals that offer a choice: each reading of a file, with the options that give it."""

import shlex
from collections.abc import Mapping, Sequence

from dissensus.commas import join_list
from dissensus.corpus.spec import flag
from dissensus.errors import InputError, printable

_MOST_READINGS = 12


def options(**values: str | Sequence[str]) -> str:
    """As they are typed into a shell."""
    words = []
    for name, value in values.items():
        typed = printable(value if isinstance(value, str) else join_list(value))
        words.append(flag(name) + ("=" if typed.startswith("-") else " ") + shlex.quote(typed))
    return " ".join(words)


def ambiguous(problem: str, readings: Mapping[str, str], how: str = "Add one of these") -> InputError:
    """`readings` maps what may be the case to the options that say so."""
    lines = [f"  {printable(case)}:  {typed}" for case, typed in readings.items()]
    if len(lines) > _MOST_READINGS:
        lines[_MOST_READINGS:] = [f"  and {len(lines) - _MOST_READINGS:,} more"]
    return InputError("\n".join([f"{problem} {how}:", *lines]))
