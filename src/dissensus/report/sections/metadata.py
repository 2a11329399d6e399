"""What features beside the text add, and which of them leak the label."""

from dissensus.evaluation.metadata import TIERS, Gain, tier
from dissensus.evaluation.rows import Contrast
from dissensus.evaluation.study import Analysis
from dissensus.render.charts import interval_chart
from dissensus.render.content import Block, Folded, Plot, Section
from dissensus.render.formats import counted, size_of, with_interval
from dissensus.render.table import Cell, Table
from dissensus.report.wording import PAIRED_NOTE, condition_name, difference_cell, paired_cells, quoted

_KNOWN = {"text": "from the text", "posting": "at posting", "later": "later", "annotation": "from annotation"}
_FEATURES = {
    "text": "statistics of the text",
    "posting": "features known at posting",
    "later": "features up to those known only later",
    "annotation": "features that include products of the annotation",
}


def metadata_section(analysis: Analysis) -> Section | None:
    blocks: list[Block] = []
    gains = sorted(analysis.gains, key=lambda gain: TIERS.index(gain.tier))
    if gains:
        blocks += [
            "Each model with further features is compared with the same model on the text alone, on the same "
            "test items. What is known only later can't help with a new post. What comes from the annotation "
            "leaks the label, and no model in use could have it.",
            _gain_table(analysis, gains),
        ]
    if analysis.select("tier_gain"):
        blocks.append(_tier_table(analysis))
    if plots := [plot for plot in (_gain_plot(analysis, gains), _permutation_plot(analysis)) if plot]:
        blocks.append(plots)
    if analysis.select("permutation"):
        blocks.append(Folded("Each column's worth to each model", [_permutation_table(analysis)]))
    if analysis.results.corpus.leak_screen:
        blocks.append(_screen_table(analysis))
    findings = _findings(analysis, gains)
    return (
        Section("metadata", "What metadata adds", blocks, findings, _brief(analysis, gains))
        if blocks
        else None
    )


def _brief(analysis: Analysis, gains: list[Gain]) -> str:
    if not (fair := [gain.contrast for gain in gains if gain.tier != "annotation"]):
        return ""
    better = sum(contrast.significant and contrast.estimate.value > 0 for contrast in fair)
    return f"Metadata beats the text alone significantly in {better} of {counted(len(fair), 'comparison')}."


def _gain_table(analysis: Analysis, gains: list[Gain]) -> Table:
    rows: list[list[Cell]] = []
    for gain in gains:
        contrast = gain.contrast
        scores = [
            analysis.score(name, contrast.model) for name in (contrast.versus_condition, contrast.condition)
        ]
        names = [condition_name(analysis.study, contrast.condition), _KNOWN[gain.tier], contrast.model]
        rows.append(
            [
                *names,
                analysis.baseline_score(contrast.condition),
                *scores,
                *paired_cells(contrast),
                gain.fixed,
                gain.broken,
            ]
        )
    return Table(
        "metadata-gain",
        f"The gain over the text alone, in {analysis.measure.title}",
        [
            "Condition",
            "Known",
            "Model",
            "Baseline",
            "Text alone",
            "With features",
            "Gain",
            "p",
            "Fixed",
            "Broken",
        ],
        rows,
        "Known is when the last of the condition's features becomes known. Fixed items are wrong on the text "
        f"alone and right with the features; broken items are the reverse. {PAIRED_NOTE}",
    )


def _tier_table(analysis: Analysis) -> Table:
    study = analysis.study
    rows: list[list[Cell]] = [
        [
            *(condition_name(study, name) for name in (c.condition, c.versus_condition)),
            _KNOWN[tier(study, c.condition)],
            c.model,
            *paired_cells(c),
        ]
        for c in analysis.select("tier_gain")
    ]
    return Table(
        "tier-gain",
        f"The gain over the features that are known sooner, in {analysis.measure.title}",
        ["Condition", "Compared with", "Known", "Model", "Gain", "p"],
        rows,
        PAIRED_NOTE,
    )


def _gain_plot(analysis: Analysis, gains: list[Gain]) -> Plot | None:
    if not gains:
        return None
    found = {(gain.contrast.condition, gain.contrast.model): gain.contrast.estimate for gain in gains}
    conditions, models = (list(dict.fromkeys(names)) for names in zip(*found, strict=True))
    series = {model: [found.get((condition, model)) for condition in conditions] for model in models}
    rows = [condition_name(analysis.study, condition) for condition in conditions]
    figure = interval_chart(rows, series, f"Gain in {analysis.measure.title}", differences=True)
    return Plot("metadata-gain", "The gain over the text alone.", figure)


def _permutation_plot(analysis: Analysis) -> Plot | None:
    by_condition = {
        condition: analysis.select("permutation", condition=condition, model=champion.model)
        for condition, champion in analysis.champions.items()
        if not analysis.study.leaking(condition)
    }
    if not any(by_condition.values()):
        return None
    fullest = max(by_condition.values(), key=len)
    contrasts = sorted(fullest, key=lambda c: -c.estimate.value)
    rows, series = [c.detail for c in contrasts], {"loss": [c.estimate for c in contrasts]}
    figure = interval_chart(rows, series, f"Loss in {analysis.measure.title}", differences=True)
    caption = f"What {contrasts[0].model} ({contrasts[0].condition}) loses when one column is shuffled."
    return Plot("permutation", caption, figure)


def _known(analysis: Analysis, column: str) -> str:
    declared = analysis.study.metadata.get(column)
    return _KNOWN[declared.known if declared else "text"]


def _permutation_table(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = [
        [
            condition_name(analysis.study, c.condition),
            c.model,
            c.detail,
            _known(analysis, c.detail),
            difference_cell(c),
        ]
        for c in analysis.select("permutation")
    ]
    return Table(
        "permutation",
        f"The loss in {analysis.measure.title} when one column is shuffled among the test items",
        ["Condition", "Model", "Column", "Known", "Loss"],
        rows,
        "This is how much the model relies on a column, which can be more than the column adds: a model "
        "trained without it may find the same in the text or in another column.",
    )


def _screen_table(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = []
    for column, auc in sorted(analysis.results.corpus.leak_screen.items(), key=lambda pair: -pair[1]):
        declared = analysis.study.metadata.get(column)
        allowed = "yes" if declared and declared.allow_leak else "no"
        rows.append([column, _known(analysis, column), allowed, float(auc)])
    return Table(
        "leak-screen",
        "The leak screen: how well each column predicts the label on its own",
        ["Column", "Known", "Allowed to leak", "AUC"],
        rows,
        "Cross-validated on the training items. An AUC of 0.5 is chance, and 1 gives the label away.",
    )


def _findings(analysis: Analysis, gains: list[Gain]) -> list[str]:
    """For each tier, the gain of the model that does best on validation."""
    findings, study, cells, measure = [], analysis.study, analysis.cells, analysis.measure.title
    for known in dict.fromkeys(gain.tier for gain in gains):
        in_tier = {(g.contrast.condition, g.contrast.model): g for g in gains if g.tier == known}
        lead = analysis.lead([cells[cell] for cell in in_tier])
        condition, model = lead.condition, lead.model
        gain = in_tier[condition, model]
        text = (
            f"With {_FEATURES[known]} ({quoted(study, condition)}) in place of the text alone, {model} "
            f"{_effect(gain.contrast, measure)}. "
            f"That fixes {counted(gain.fixed, 'test item')} and breaks {gain.broken:,}."
        )
        if step := analysis.find("tier_gain", condition=condition, model=model):
            text += f" Compared with {quoted(study, step.versus_condition)}, it {_effect(step, measure)}."
        if len(in_tier) > 1:
            clear = sum(g.contrast.significant and g.contrast.estimate.value > 0 for g in in_tier.values())
            text += f" Over all models, {clear} of {len(in_tier)} such comparisons gain significantly."
        if known == "annotation":
            text += " Such features leak the label: no model in use could have them."
        findings.append(text)
    return findings


def _effect(contrast: Contrast, measure: str) -> str:
    if not contrast.significant:
        return f"shows no significant gain: {with_interval(contrast.estimate)} in {measure}"
    return f"{'gains' if contrast.estimate.value > 0 else 'loses'} {size_of(contrast.estimate)} in {measure}"
