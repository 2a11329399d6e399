"""How the audit's numbers read in sentences and tables."""

from collections.abc import Callable

from dissensus.auditing.estimates import Record

UNDEFINED = "n/a"


def count(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.1f}".removesuffix(".0")


def counted(value: float, noun: str, plural: str | None = None) -> str:
    return f"{count(value)} {noun if value == 1 else plural or noun + 's'}"


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.1%}"


def decimal(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:z.3f}"


def signed(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:+z.2f}"


def p_value(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def p_clause(value: float) -> str:
    return f"p {p_value(value)}" if value < 0.001 else f"p = {p_value(value)}"


def with_interval(estimate: Record | None, word: Callable[[float | None], str] = decimal) -> str:
    if estimate is None:
        return UNDEFINED
    if estimate["ci_low"] is None:
        return word(estimate["value"])
    return f"{word(estimate['value'])} [{word(estimate['ci_low'])}, {word(estimate['ci_high'])}]"


def quoted(name: str) -> str:
    return f"“{name}”"


def between(classes: list[str]) -> str:
    return f"between {quoted(classes[0])} and {quoted(classes[1])}"


def vote_list(votes: dict[str, float], are_counts: bool) -> str:
    ranked = sorted(votes.items(), key=lambda vote: -vote[1])
    return ", ".join(
        f"{count(size) if are_counts else f'{size:.0%}'} {quoted(name)}" for name, size in ranked
    )
