from dataclasses import replace
from math import nan

import pytest

from dissensus.evaluation.comparisons import model_contrasts
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.study import Analysis
from dissensus.stats.significance import holm
from tests.evaluation.made_up import TARGETS, jury_results, made_up_results, metadata_results

ONE_CONDITION = {"conditions": {"plain": {}}}


@pytest.fixture(scope="module")
def metadata():
    return Analysis(metadata_results())


@pytest.fixture(scope="module")
def targets():
    return Analysis(jury_results())


def test_a_worse_model_is_told_from_the_best_and_an_equal_one_is_not():
    equal, worse, baseline = model_contrasts(HeldOut(made_up_results(ONE_CONDITION)))
    assert {equal.model, equal.versus_model} == {"sharp", "twin"}
    assert not equal.significant
    assert (worse.model, worse.significant) == ("blunt", True)
    assert baseline.model == "baseline"
    assert baseline.estimate.high < worse.estimate.high < 0
    assert [equal.p_holm, worse.p_holm] == holm([equal.p_value, worse.p_value]).tolist()


def test_the_champion_is_the_reference_even_if_it_loses_on_test():
    results = made_up_results(ONE_CONDITION)
    evaluations = [replace(e, champion=e.model == "blunt") for e in results.evaluations]
    contrasts = model_contrasts(HeldOut(replace(results, evaluations=evaluations)))
    assert [(c.versus_model, c.estimate.low > 0) for c in contrasts[:2]] == [("blunt", True)] * 2


def test_conditions_with_the_same_test_items_are_compared_with_the_first(targets):
    verdicts = {(c.condition, c.versus_condition): c.significant for c in targets.select("condition")}
    assert verdicts == {("soft", "hard"): False, ("heads", "hard"): True}
    sliced = targets.find("condition_slice", condition="heads", slice="boundary", metric="error_confidence")
    ours, theirs = (
        targets.score(name, "sharp", "error_confidence", "boundary") for name in ("heads", "hard")
    )
    assert sliced.estimate.value == pytest.approx(ours.value - theirs.value)
    assert sliced.mann_whitney_p < 0.05


def test_conditions_with_other_test_items_are_not():
    design = {"conditions": {"all": {}, "pure": {"agreement": "unanimous"}}}
    assert Analysis(made_up_results(design, {"sharp": 0.4})).select("condition") == []


def test_the_first_seed_is_reported_and_the_others_give_the_spread(targets):
    first, second = targets.seeds["hard", "sharp"]
    assert first == pytest.approx(targets.score("hard", "sharp").value)
    assert first != second
    tables = targets.tables()
    assert set(tables["results"]["run_id"].dropna()) == {f"{name}-sharp-0" for name in TARGETS["conditions"]}
    assert tables["costs"]["repeat"].tolist() == [0, 1] * 3


def test_a_planted_gain_is_found_in_its_tier(metadata):
    assert [gain.tier for gain in metadata.gains] == ["posting", "later", "annotation"]
    for gain in metadata.gains:
        row = gain.contrast
        now, before = (metadata.score(name, "blunt", "accuracy").value for name in (row.condition, "text"))
        assert (row.versus_condition, row.significant) == ("text", True)
        assert gain.fixed - gain.broken == round((now - before) * row.n)
    assert metadata.select("condition") == []


def test_a_tier_gets_no_credit_for_the_earlier_ones(metadata):
    verdicts = {(c.condition, c.versus_condition): c.significant for c in metadata.select("tier_gain")}
    assert verdicts == {("later", "posting"): False, ("all", "posting"): True}


def test_only_the_column_that_is_relied_on_loses_by_shuffling(metadata):
    assert metadata.find("permutation", detail="channel").estimate.low > 0.2
    assert metadata.find("permutation", detail="table_number").estimate == pytest.approx(
        (0, nan, nan), nan_ok=True
    )


def test_contrasts_of_a_leaking_condition_are_marked(metadata):
    table = metadata.tables()["contrasts"]
    assert table["leaking"].any()
    assert (table["leaking"] == (table["condition"] == "all")).all()


def test_a_jury_that_follows_its_jurors_agrees_with_them_more(targets):
    figures = {(f.contrast.detail, f.contrast.metric): f for f in targets.juries}
    assert figures["strict", "juror_agreement"].contrast.estimate.low > 0.2
    shares = [f.jury.value for (jury, metric), f in figures.items() if jury == "strict" and "share" in metric]
    assert sum(shares) == pytest.approx(1)
    assert {f.contrast.estimate.value for (jury, _), f in figures.items() if jury == "everyone"} == {0}
    accuracy = targets.score("heads", "sharp", "accuracy").value
    assert figures["strict", "accuracy"].all_heads.value == pytest.approx(accuracy)


def test_the_human_reference_counts_every_test_vote(targets):
    (reference,) = targets.human
    kinds = targets.votes.groupby("item_id")["label"].nunique().value_counts()
    # Of three votes: all are scored if they agree, only the dissenter if two do, and none otherwise.
    assert (reference.scored, reference.tied) == (3 * kinds[1] + kinds[2], 2 * kinds[2] + 3 * kinds.get(3, 0))
    assert reference.annotator["accuracy"].value == pytest.approx(3 * kinds[1] / reference.scored)
    lead = targets.find("human_reference", condition="hard", metric="accuracy").estimate.value
    model = reference.models["hard", "sharp", "accuracy"].value
    assert lead == pytest.approx(model - reference.annotator["accuracy"].value)
