from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.study import Analysis
from dissensus.evaluation.subgroups import champion_subgroups, subgroup_figures, subgroup_frame
from dissensus.render.content import Folded, Plot, leaves
from dissensus.render.table import Table
from dissensus.report.sections.subgroups import subgroup_section
from tests.evaluation.made_up import changed, made_up_results

DESIGN = {
    "tasks": {
        "binary": {"classes": {"happy": ["content"], "unhappy": ["grumbling", "furious"]}},
        "loudness": {"classes": {"quiet": ["content", "grumbling"], "loud": ["furious"]}},
    },
    "conditions": {
        "pure": {"agreement": "unanimous"},
        "majority": {},
        "binary": {"task": "binary"},
        "loudness": {"task": "loudness"},
    },
    "subgroups": {"columns": ["about", "regulars"], "harmless": ["happy"]},
}
ABOUT = ["cooks"] * 12 + ["guests"] * 12 + [None] * 25 + ["owners"]


def with_subgroups(results, bias=0.0):
    """`bias` is the probability that the condition `majority` adds to `furious` on the items about cooks."""
    items = results.corpus.items
    ids = items["item_id"][items["split"] == "test"]
    about = pd.DataFrame({"item_id": ids, "column": "about", "subgroup": np.resize(ABOUT, len(ids))}).dropna()
    regulars = pd.DataFrame(
        {"item_id": ids[:400], "column": "regulars", "subgroup": [None] * 200 + ["regulars"] * 200}
    )

    def biased(evaluation):
        frame = evaluation.predictions.copy()
        cooks = frame["item_id"].isin(about["item_id"][about["subgroup"] == "cooks"])
        frame.loc[cooks, "p_furious"] += bias
        frame.loc[cooks, ["p_content", "p_grumbling", "p_furious"]] /= 1 + bias
        return replace(evaluation, predictions=frame)

    results = replace(results, corpus=replace(results.corpus, subgroups=pd.concat([about, regulars])))
    return changed(results, "majority", biased)


@pytest.fixture(scope="module")
def results():
    return made_up_results(DESIGN, {"sharp": 0.4})


def test_champions_are_tested_on_all_labelled_items_of_their_task(results):
    held = HeldOut(with_subgroups(results))
    found = champion_subgroups(held)
    assert {name: figures.harmless for name, figures in found.items()} == {
        "pure": ("content",),
        "majority": ("content",),
        "binary": ("happy",),
    }
    pure = found["pure"].bias
    assert (
        pure.negatives + pure.positives == len(held.populations["pure"].rows) > len(held.samples["pure"].rows)
    )

    frame = subgroup_frame(held, found)
    assert not frame.duplicated(["condition", "column", "subgroup", "metric"]).any()
    assert set(frame["subgroup"]) == {"(all items)", "(power mean)", "cooks", "guests", "owners", "regulars"}
    assert list(subgroup_frame(held, {})) == list(frame)


def test_unannotated_items_are_in_no_background(results):
    held = HeldOut(with_subgroups(results))
    sample, champion = held.populations["binary"].labelled, held.champions["binary"]
    regulars = dict(subgroup_figures(held, champion).named())["regulars"]
    flagged, harmless = held.in_use(champion).labelled.predictions.decisions == 1, sample.labels == 0
    outside = flagged[harmless & (sample.rows >= 400)].mean()
    assert regulars.gap.value == pytest.approx(regulars.false_positive_rate.value - outside)


def test_the_section_names_a_planted_bias_and_folds_the_other_champions(results):
    only = replace(results, conditions=["majority", "binary"])
    section = subgroup_section(Analysis(with_subgroups(only, bias=0.7)))
    assert "“majority”" in section.findings[0]
    assert (
        "significantly higher than elsewhere in 1 of the 3 subgroups with enough of them: cooks"
        in section.findings[0]
    )
    assert "In 1 subgroup there are too few harmless items" in section.findings[0]
    [table] = [block for block in section.blocks if isinstance(block, Table)]
    assert [table.rows[row][0] for row in (0, 1, 2, -1)] == [
        "All items",
        "Power mean",
        "cooks (higher rate)",
        "owners (small)",
    ]
    assert isinstance(section.blocks[-1], Folded)
    assert sum(isinstance(leaf, Plot) for leaf in leaves(section.blocks)) == 2


def test_a_fair_model_is_not_accused_and_no_subgroups_give_no_figures(results):
    only = replace(results, conditions=["binary"])
    fair = with_subgroups(only)
    assert "No subgroup's rate is significantly higher" in subgroup_section(Analysis(fair)).findings[0]
    assert subgroup_section(Analysis(only)) is None
    empty = replace(fair, corpus=replace(fair.corpus, subgroups=fair.corpus.subgroups[:0]))
    assert not any(isinstance(leaf, Plot) for leaf in leaves(subgroup_section(Analysis(empty)).blocks))
