"""The one error that users are meant to see."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

MOST_LISTED = 20


class InputError(ValueError):
    """Bad input or settings. The message names the file, the place, the cause and the remedy."""


def without_passwords(message: str) -> str:
    """Stores' errors quote their addresses."""
    message = re.sub(r"(://[^/:@\s]*):\S*@", r"\1:***@", message)
    return re.sub(r"(?i)([?&;]\w*(?:password|pwd)=)[^&;\s]*", r"\1***", message)


def first_line(error: BaseException) -> str:
    """Of another library's error, for a message of ours."""
    return without_passwords(str(error)).strip().partition("\n")[0][:400].rstrip(".")


def listing(names: Iterable[object], most: int = MOST_LISTED) -> str:
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def printable(text: str) -> str:
    """On one line, and unable to steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def unknown(kind: str, given: str, allowed: Iterable[str], most: int = MOST_LISTED) -> str:
    """Word an unknown name: what was given, the closest match, and what is allowed."""
    names = list(allowed)
    close = get_close_matches(given, names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return f"unknown {kind} '{given}'.{hint} Choose from: {listing(names, most) or '(none)'}."


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of an InputError from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
