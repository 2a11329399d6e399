from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score, log_loss

from dissensus.evaluation.study import Analysis
from dissensus.stats.scores import score
from tests.evaluation.made_up import FACTORIAL, TARGETS, made_up_results


@pytest.fixture(scope="module")
def analysis():
    return Analysis(made_up_results(FACTORIAL, {"sharp": 0.4}))


def labelled_test_rows(evaluation):
    return evaluation.predictions.query("split == 'test'").dropna(subset="label").sort_values("item_id")


@pytest.mark.parametrize("groups", [None, 50])
def test_the_figures_are_those_that_evaluate_logs(groups):
    results = made_up_results(
        {"conditions": {"pure": {"agreement": "unanimous"}}}, {"sharp": 0.4}, groups=groups
    )
    rows = labelled_test_rows(results.evaluations[0]).merge(results.corpus.items)
    classes = results.corpus.classes
    expected = score(
        pd.Index(classes).get_indexer(rows["label"]),
        rows.filter(regex="^p_").to_numpy(),
        classes,
        rows.filter(regex="^raw_").to_numpy(),
        rows["group"].to_numpy() if groups else None,
    )
    analysis = Analysis(results)
    assert {name: analysis.score("pure", "sharp", name) for name in expected} == expected


def test_each_model_is_tested_on_every_condition_of_its_task_once(analysis):
    table = analysis.tables()["results"]
    assert not table.duplicated(["condition", "tested_on", "model", "slice", "metric"]).any()
    tested_on = table.groupby("condition")["tested_on"].agg(set)
    assert tested_on["binary-pure"] == {"binary-pure", "binary-majority"}
    assert tested_on["multi-small"] == {"multi-pure", "multi-majority", "multi-small"}


def test_slices_match_their_definitions(analysis):
    rows = labelled_test_rows(analysis.cells["multi-majority", "sharp"])
    votes = rows["item_id"].map(analysis.results.corpus.votes.groupby("item_id")["label"].agg(set))
    predicted = rows.filter(regex="^p_").idxmax(axis=1).str.removeprefix("p_")
    correct, disagreed = predicted == rows["label"], votes.map(len) > 1
    boundary = votes.map({"grumbling", "furious"}.__eq__)
    dissenting = ~correct & np.array([answer in cast for answer, cast in zip(predicted, votes, strict=True)])
    expected = {
        ("accuracy", "agreed"): correct[~disagreed],
        ("accuracy", "disagreed"): correct[disagreed],
        ("accuracy", "boundary"): correct[boundary],
        ("accuracy", "disagreed:furious"): correct[disagreed & (rows["label"] == "furious")],
        ("minority_alignment", "disagreed"): dissenting[disagreed],
        ("error_confidence", "boundary"): rows.filter(regex="^raw_").max(axis=1)[boundary & ~correct],
    }
    own = {
        (s.metric, s.slice): s
        for s in analysis.scores
        if s.run_id and s.condition == s.tested_on == "multi-majority"
    }
    for key, values in expected.items():
        assert (own[key].estimate.value, own[key].n) == pytest.approx((values.mean(), len(values)))
    gap = analysis.find("agreement_gap", condition="multi-majority")
    assert gap.estimate.value == pytest.approx(correct[~disagreed].mean() - correct[disagreed].mean())
    assert gap.estimate == pytest.approx(own["agreement_gap", "all"].estimate)
    assert gap.mann_whitney_u == mannwhitneyu(correct[~disagreed] * 1, correct[disagreed] * 1).statistic
    assert gap.significant


def test_slices_follow_the_classes_of_the_task(analysis):
    slices = analysis.tables()["results"].groupby("tested_on")["slice"].agg(set)
    assert slices["binary-pure"] == {"all"}
    assert slices["binary-majority"] == {"all", "agreed", "disagreed", "disagreed:happy", "disagreed:unhappy"}


def test_shares_without_counts_give_slices_but_no_human_reference():
    counted = made_up_results(TARGETS, {"sharp": 0.4})
    votes = counted.corpus.votes.assign(weight=1 / 3, annotator=None)
    shares = Analysis(replace(counted, corpus=replace(counted.corpus, votes=votes, counted=False)))
    key = ("hard", "sharp", "agreement_gap")
    assert shares.score(*key) == Analysis(counted).score(*key)
    assert shares.human == []


def test_the_order_of_rows_does_not_change_the_tables(analysis):
    results = analysis.results
    corpus = replace(results.corpus, items=results.corpus.items[::-1], votes=results.corpus.votes[::-1])
    evaluations = [replace(e, predictions=e.predictions[::-1]) for e in results.evaluations[::-1]]
    tables = Analysis(replace(results, corpus=corpus, evaluations=evaluations)).tables()
    for name, table in analysis.tables().items():
        pd.testing.assert_frame_equal(tables[name], table, check_exact=True)


def test_scores_against_the_votes_cover_every_test_item_on_the_served_probabilities(analysis):
    rows = analysis.cells["multi-pure", "sharp"].predictions.query("split == 'test'").set_index("item_id")
    votes = analysis.results.corpus.votes
    shares = pd.crosstab(votes["item_id"], votes["label"], normalize="index").loc[rows.index]
    assert (shares.max(axis=1) < 0.5).any()
    table = analysis.tables()["results"].query("condition == tested_on == 'multi-pure' and model == 'sharp'")
    for prefix, suffix in (("p", ""), ("raw", "_raw")):
        given = rows[[f"{prefix}_{name}" for name in shares]].to_numpy()
        row = table.set_index("metric").loc[f"vote_cross_entropy{suffix}"]
        assert (row["value"], row["n"]) == pytest.approx(
            (-(shares * np.log(given)).sum(axis=1).mean(), len(rows))
        )


def test_the_baseline_is_scikit_learns_dummy(analysis):
    labels = analysis.results.corpus.conditions["multi-majority"].labels
    train, test = (labels["label"][labels["split"] == split] for split in ("train", "test"))
    dummy = DummyClassifier().fit(train, train)
    expected = {
        "accuracy": dummy.score(test, test),
        "f1_macro": f1_score(test, dummy.predict(test), average="macro"),
        "log_loss": log_loss(test, dummy.predict_proba(test)),
    }
    votes = analysis.results.corpus.votes.merge(analysis.results.corpus.items)
    train, test = (votes["label"][votes["split"] == split] for split in ("train", "test"))
    expected["vote_cross_entropy"] = log_loss(test, DummyClassifier().fit(train, train).predict_proba(test))
    assert {
        name: analysis.baseline_score("multi-majority", name).value for name in expected
    } == pytest.approx(expected)


def test_no_interval_is_without_width(analysis):
    for name in ("results", "contrasts"):
        table = analysis.tables()[name].dropna(subset="ci_low")
        assert (table["ci_high"] - table["ci_low"]).min() > 1e-6
