from dataclasses import replace

import pytest

from dissensus.evaluation.choice import rank_conditions
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.study import Analysis
from dissensus.report.study_report import Report
from tests.evaluation.made_up import (
    FACTORIAL,
    TARGETS,
    changed,
    jury_results,
    made_up_results,
    metadata_results,
)

PAIR = {"conditions": {"pure": {"agreement": "unanimous"}, "all": {}}}


def always(label):
    def change(evaluation):
        return replace(evaluation, predictions=evaluation.predictions.assign(prediction=label))

    return change


def test_conditions_are_ranked_on_the_same_validation_items_whatever_their_own_scores_and_the_test_say():
    results = made_up_results(PAIR, {"sharp": 0.4}, scale={"pure": 1.3})
    pure, whole = results.evaluations
    assert pure.validation_score > whole.validation_score
    spoilt = whole.predictions.copy()
    spoilt.loc[spoilt["split"] == "test", "p_furious"] = 1
    for evaluations in ([pure, whole], [pure, replace(whole, predictions=spoilt)]):
        report = Report(replace(results, evaluations=evaluations))
        assert [row[0] for row in report.tables["choice-pure"].rows] == ["all", "pure", "no text"]
        assert "deploy sharp, trained as “all”" in report.summary()


@pytest.mark.parametrize("objective", ["f1_macro", "accuracy", "recall_furious", "f1_grumbling"])
@pytest.mark.parametrize("label", ["content", "grumbling", "furious"])
def test_no_model_of_one_answer_is_fit_to_deploy(objective, label):
    results = made_up_results({"conditions": {"all": {}}, "objective": objective}, {"sharp": 0.4}, size=300)
    [[candidate]] = rank_conditions(HeldOut(changed(results, "all", always(label))))
    assert "does not beat" in candidate.objection


def test_a_model_of_one_answer_is_not_set_against_the_annotators():
    summary = Report(
        changed(made_up_results({"conditions": {"all": {}}}, {"sharp": 0.4}), "all", always("content"))
    ).summary()
    assert "No model is fit to deploy" in summary
    assert "one annotator" not in summary


def test_guessing_is_not_fit_to_deploy_although_it_beats_one_answer_in_macro_f1():
    design = {"conditions": {"all": {}}, "objective": "f1_macro"}
    noise = {f"noise-{number}": 1e6 for number in range(40)}
    results = made_up_results(design, noise, size=600)
    objections = [
        rank_conditions(HeldOut(replace(results, evaluations=[replace(e, champion=True)])))[0][0].objection
        for e in results.evaluations
    ]
    assert sum("a baseline that guesses" in (objection or "") for objection in objections) >= 35


def test_a_difference_is_not_put_down_to_the_targets_where_class_weights_take_part():
    results = made_up_results(
        {"conditions": {"hard": {}, "soft": {"target": "soft"}}}, {"sharp": 0.4}, scale={"soft": 3}
    )
    assert "as “soft” in place of “hard” lowers its weighted F1" in Report(results).summary()
    for condition in ("soft", "hard"):
        results = changed(results, condition, lambda e: replace(e, settings={"class_weight": "balanced"}))
        summary = Report(results).summary()
        assert "lowers its weighted F1" not in summary
        assert "Class weights take part" in summary


@pytest.mark.parametrize("objective", ["log_loss", "vote_manhattan", "average_precision_furious"])
def test_a_report_follows_the_direction_of_its_objective(objective):
    results = metadata_results()
    results = replace(
        results,
        study=results.study.model_copy(update={"objective": objective}),
        conditions=["text", "posting"],
    )
    analysis = Analysis(results)
    gain = analysis.find("metadata_gain")
    assert (gain.metric, gain.estimate.low > 0, gain.significant) == (objective, True, True)
    assert analysis.rankings[0][0].evaluation.condition == "posting"


@pytest.mark.parametrize(
    "results",
    [jury_results, metadata_results, lambda: made_up_results(FACTORIAL), lambda: made_up_results(TARGETS)],
)
def test_the_baseline_stands_in_every_table_of_scores(results):
    without = (
        "conditions",
        "class-distribution",
        "dropped",
        "costs",
        "settings",
        "confusion",
        "shares",
        "leak-screen",
    )
    without += ("disagreement-by-class", "juries", "tier-gain", "permutation")  # differences, where it is 0
    for name, table in Report(results()).tables.items():
        shown = "baseline" in table.shown.to_csv().lower()
        assert shown or name == "conditions-compared-by-slice" or name.startswith(without), name


def test_a_study_with_a_baseline_of_its_own_keeps_it():
    design = {"conditions": {"all": {}}, "models": {"baseline": {"family": "lr"}}}
    table = Analysis(made_up_results(design, {"baseline": 0.4})).tables()["results"]
    assert table.groupby("model")["trials"].max().to_dict() == {"baseline": 4, "(baseline)": 0}
