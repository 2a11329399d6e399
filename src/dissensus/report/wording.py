"""Names and numbers as they read in a sentence."""

from collections.abc import Sequence

from dissensus.evaluation.duels import LEAST_ITEMS, Duel
from dissensus.evaluation.rows import CHAMPION, Contrast
from dissensus.render.formats import counted, number, with_interval
from dissensus.render.table import Cell, Difference, PValue
from dissensus.stats.metrics import metrics_for
from dissensus.studies.schema import Study

_SLICE_MEASURES = {
    "agreement_gap": "Agreement gap",
    "minority_alignment": "Minority alignment",
    "error_confidence": "Confidence in boundary errors",
}
PAIRED_NOTE = (
    "p is from a paired permutation test, Holm-corrected within this table; below 0.05 is significant."
)


def condition_name(study: Study, condition: str) -> str:
    return f"{condition} (leaking)" if study.leaking(condition) else condition


def quoted(study: Study, condition: str) -> str:
    """In a sentence, where a name such as "text" or "hard" would pass for a word."""
    return f"\N{LEFT DOUBLE QUOTATION MARK}{condition_name(study, condition)}\N{RIGHT DOUBLE QUOTATION MARK}"


def model_name(model: str) -> str:
    return "best models" if model == CHAMPION else model


def measure_name(part: str, metric: str, classes: Sequence[str] = ()) -> str:
    known = metrics_for(classes, ordinal=True).get(metric)
    name = known.heading if known else _SLICE_MEASURES.get(metric, metric)
    if part == "all" or metric in ("minority_alignment", "error_confidence"):
        return name
    kind, _, label = part.partition(":")
    return f"{name}, {kind} and labelled {label}" if label else f"{name}, {kind} items"


def task_name(study: Study, condition: str, classes: Sequence[str]) -> str:
    return f"the {study.conditions[condition].task or f'{len(classes)}-class'} task"


def difference_cell(contrast: Contrast | None) -> Difference | None:
    return Difference(*contrast.estimate) if contrast else None


def paired_cells(contrast: Contrast) -> list[Cell]:
    return [Difference(*contrast.estimate), PValue(contrast.p_holm)]


def duel_verdict(duel: Duel) -> str:
    """A clause whose subject is the new model."""
    version, items = f"version {duel.incumbent.version}", counted(duel.items, "validation item")
    if duel.lead is None or duel.validation is None:
        return (
            f"cannot be compared with {version}: the {items} that neither has learnt are too few "
            f"(it takes {LEAST_ITEMS})"
        )
    new, deployed, difference = (
        duel.validation.new,
        duel.validation.deployed,
        duel.validation.contrast.estimate,
    )
    return (
        f"{'beats' if duel.lead > 0 else 'does not beat'} {version} on the {items} that neither has learnt: "
        f"{number(new.value)} against {number(deployed.value)} in {duel.objective.title}, a difference of "
        f"{with_interval(difference)}"
    )
