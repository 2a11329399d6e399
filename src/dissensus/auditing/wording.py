"""How the audit's records read in sentences and tables."""

from dissensus.auditing.estimates import Record
from dissensus.render.formats import UNDEFINED, Word, bracketed, count, number, p_value


def signed(value: float | None) -> str:
    return number(value, signed=True, decimals=2)


def p_clause(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {p_value(value)}"


def with_ends(estimate: Record | None, word: Word = number) -> str:
    return (
        bracketed([estimate[key] for key in ("value", "ci_low", "ci_high")], word) if estimate else UNDEFINED
    )


def quoted(name: str) -> str:
    return f"“{name}”"


def between(classes: list[str]) -> str:
    return f"between {quoted(classes[0])} and {quoted(classes[1])}"


def vote_list(votes: dict[str, float], are_counts: bool) -> str:
    ranked = sorted(votes.items(), key=lambda vote: -vote[1])
    return ", ".join(
        f"{count(size) if are_counts else f'{size:.0%}'} {quoted(name)}" for name, size in ranked
    )
