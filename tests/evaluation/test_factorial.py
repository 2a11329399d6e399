from dataclasses import replace
from math import nan

import pytest

from dissensus.evaluation.factorial import factorial_contrasts
from dissensus.evaluation.heldout import HeldOut
from dissensus.evaluation.rows import CHAMPION
from dissensus.evaluation.study import Analysis
from tests.evaluation.made_up import FACTORIAL, changed, made_up_results


def by_key(results):
    return {(c.contrast, c.versus_condition, c.model): c for c in factorial_contrasts(HeldOut(results))}


def test_the_contrasts_are_the_stated_sums_of_the_scores():
    analysis = Analysis(made_up_results(FACTORIAL, {"sharp": 0.4}))
    found = {key[:2]: c.estimate.value for key, c in by_key(analysis.results).items() if key[2] == "sharp"}

    def f1(trained_on, tested_on=""):
        return analysis.score(trained_on, "sharp", tested_on=tested_on).value

    pure, full = "multi-pure", "multi-majority"
    for mixed in (full, "multi-small"):
        cost = f1(pure) - f1(mixed, full)
        test_set = (f1(pure) - f1(pure, full) + f1(mixed, pure) - f1(mixed, full)) / 2
        parts = [found[name, mixed] for name in ("cost_of_ambiguity", "test_set_part", "training_part")]
        assert parts == pytest.approx([cost, test_set, cost - test_set])
    assert found["cost_of_complexity", full] == pytest.approx(f1("binary-majority") - f1(full))
    assert found["interaction", full] == pytest.approx(
        f1(pure) - f1(full) - (f1("binary-pure") - f1("binary-majority"))
    )
    assert found["downsampling", "multi-small"] == pytest.approx(f1(full) - f1("multi-small", full))


def test_the_same_model_in_both_conditions_leaves_nothing_to_training():
    results = made_up_results(FACTORIAL, {"sharp": 0.4})
    pure = next(e for e in results.evaluations if e.condition == "multi-pure")
    found = by_key(changed(results, "multi-majority", lambda e: replace(e, predictions=pure.predictions)))
    # An interval of no width shows that all four scores come from the same resamples.
    assert found["training_part", "multi-majority", "sharp"].estimate == pytest.approx(
        (0, nan, nan), abs=1e-12, nan_ok=True
    )
    assert found["test_set_part", "multi-majority", "sharp"].estimate.low > 0


def test_planted_harm_from_training_is_found():
    found = by_key(made_up_results(FACTORIAL, {"sharp": 0.4}, scale={"multi-majority": 2}))
    assert found["training_part", "multi-majority", "sharp"].estimate.low > 0
    assert found["interaction", "multi-majority", "sharp"].estimate.low > 0
    assert not found["training_part", "binary-majority", "sharp"].significant


def test_a_missing_cell_removes_only_the_contrasts_that_need_it():
    results = made_up_results(FACTORIAL, {"sharp": 0.4, "blunt": 1.0})
    kept = [e for e in results.evaluations if (e.condition, e.model) != ("binary-pure", "blunt")]
    whole, found = by_key(results), by_key(replace(results, evaluations=kept))
    assert {key[0] for key in whole.keys() - found.keys()} >= {"interaction", "cost_of_complexity"}
    assert {key[2] for key in whole.keys() - found.keys()} == {"blunt"}
    assert all(contrast.estimate == whole[key].estimate for key, contrast in found.items())
    assert found["interaction", "multi-majority", CHAMPION].estimate == (
        found["interaction", "multi-majority", "sharp"].estimate
    )
    assert ("training_part", "multi-majority", CHAMPION) not in found
