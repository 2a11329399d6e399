"""Numbers and lists as they read in a table or a sentence. None and NaN are undefined."""

from collections.abc import Callable, Sequence
from math import isnan

from dissensus.stats.bootstrap import Estimate

UNDEFINED = "n/a"
MINUS = "\N{MINUS SIGN}"
Word = Callable[[float], str]


def number(value: float | None, signed: bool = False, decimals: int = 3) -> str:
    if value is None or isnan(value):
        return UNDEFINED
    digits = f"{abs(value):.{decimals}f}"
    return digits if float(digits) == 0 else (MINUS if value < 0 else "+" if signed else "") + digits


def count(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.1f}".removesuffix(".0")


def percent(value: float | None) -> str:
    return UNDEFINED if value is None or isnan(value) else f"{value:.1%}"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value)


def bracketed(estimate: Sequence[float], word: Word = number) -> str:
    """A value and the ends of its interval, for a table."""
    value, low, high = map(word, estimate)
    return value if low == UNDEFINED else f"{value} [{low}, {high}]"


def with_interval(estimate: Estimate, word: Word = number, unit: str = "") -> str:
    """The same for a sentence."""
    value, low, high = map(word, estimate)
    return value + unit + ("" if low == UNDEFINED else f" (95% CI {low} to {high})")


def in_points(estimate: Estimate) -> str:
    """A difference between two percentages."""
    return with_interval(estimate, lambda share: number(100 * share, decimals=1), " points")


def size_of(estimate: Estimate) -> str:
    """For a sentence whose verb already gives the direction."""
    return with_interval(-estimate if estimate.value < 0 else estimate)


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def counted(value: float, noun: str, plural: str | None = None) -> str:
    return f"{count(value)} {noun if value == 1 else plural or noun + 's'}"
