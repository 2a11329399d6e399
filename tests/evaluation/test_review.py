from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.review import budget_name, review_figures
from tests.evaluation.made_up import FACTORIAL, made_up_results


def test_a_model_of_unanimous_items_is_reviewed_on_all_labelled_items():
    results = made_up_results(FACTORIAL, {"blunt": 0.6})
    evaluation = next(e for e in results.evaluations if e.condition == "multi-pure")
    held = HeldOut(results)
    assert review_figures(held, evaluation) is None

    frame = evaluation.predictions.set_index("item_id")
    probabilities = frame.filter(regex="^p_").rename(columns=lambda name: name[2:])
    confidence = probabilities.max(axis=1)
    frame = frame.join((probabilities > 0.15).add_prefix("in_set_")).assign(needs_review=confidence < 0.6)
    frame["unread"] = confidence > 0.9
    found = review_figures(HeldOut(results), replace(evaluation, predictions=frame.reset_index()))

    votes = results.corpus.votes.value_counts(["item_id", "label"])
    items = votes[votes >= 2].reset_index("label").join(frame.drop(columns="label"), how="inner")
    items = items.assign(
        right=probabilities.idxmax(axis=1).reindex(items.index) == items["label"], sure=confidence
    )
    test, validation = (items[items["split"] == split] for split in ("test", "validation"))
    flagged, contested = test["needs_review"], test["count"] == 2
    covered = np.array([row[f"in_set_{row['label']}"] for _, row in test.iterrows()])
    assert (len(found.sample.rows), len(found.known)) == (len(test), len(validation))
    assert len(test) > len(held.samples["multi-pure"].rows)
    expected = {
        ("reviewed", "all"): flagged.mean(),
        ("accuracy", "answered"): test["right"][~flagged].mean(),
        ("accuracy_lift", "answered"): test["right"][~flagged].mean() - test["right"].mean(),
        ("errors_caught", "all"): flagged[~test["right"]].mean(),
        ("set_coverage", "all"): covered.mean(),
        ("set_coverage", "label:furious"): covered[test["label"] == "furious"].mean(),
        ("disagreed", "flagged"): contested[flagged].mean(),
        ("reviewed", "disagreed"): flagged[contested].mean(),
        ("disagreement_auc", "all"): roc_auc_score(contested, -test["sure"]),
    }
    assert {key: found.of(*key).value for key in expected} == pytest.approx(expected)
    assert found.of("reviewed", "all", budget_name(0.3)).value == pytest.approx(
        ((test["sure"] < validation["sure"].quantile(0.3)) | test["unread"]).mean(), abs=0.005
    )
    assert test["unread"].mean() > 0.02
