"""What a release has stored must stay usable. Never regenerate `stored/`; add a folder for a new format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dissensus.errors import InputError
from dissensus.serving.predictor import Predictor
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"


@pytest.mark.parametrize("family", ["lr", "rf", "lgbm", "gru"])
def test_a_stored_model_gives_the_answers_that_it_gave(family):
    asked = pd.DataFrame({"text": ["Lovely cake!", "awful @tea"], "site": ["a", "c"], "likes": [3, None]})
    answers = Predictor.load(FORMAT_1 / family).predict(asked).filter(regex="^p_").to_numpy()
    expected = json.loads((FORMAT_1 / "answers.json").read_text())[family]
    assert answers == pytest.approx(np.array(expected), abs=1e-4)


def test_a_stored_study_finds_its_work_under_the_same_keys(tmp_path, runs_of):
    run_steps(make_plan(FORMAT_1 / "study.yaml", models="lr"), tmp_path, ("curate", "tune"))
    tags = [runs_of(tmp_path, step, "stored")[0].data.tags for step in ("curate", "search")]
    assert [(found["key"], found["settings"]) for found in tags] == [
        ("1966f8b81ea19944", "405436c7f6dc5359"),
        ("5c6c151be37c3736", "11321df74d36c836"),
    ]


def test_a_model_of_a_later_format_is_refused(tmp_path):
    description = shutil.copytree(FORMAT_1 / "lr", tmp_path / "lr") / "model.json"
    description.write_text(description.read_text().replace('"format": 1', '"format": 99'))
    with pytest.raises(InputError, match="Upgrade"):
        Predictor.load(description.parent)
