"""What a release has stored must stay usable. Never regenerate `stored/`; add a folder for a new format."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dissensus.errors import InputError
from dissensus.serving.packaging import read_mlflow_model
from dissensus.serving.predictor import Predictor
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model

FIRST_RELEASE = "484545bd6655ba84c71c6926ce301bbafc494c37"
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


def test_a_store_that_the_first_release_wrote_opens_whole(tmp_path, write_study, tiny_encoder, runs_of):
    archive = subprocess.run(
        ["git", "archive", "--format=zip", FIRST_RELEASE, "src"], cwd=FORMAT_1.parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy lacks the history of the repository")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(tmp_path / "release")
    tiny = {
        "family": "encoder",
        "settings": {"checkpoint": str(tiny_encoder), "epochs": 1, "mixed_precision": False},
    }
    blocks = {
        "models": {"lr": {"family": "lr", "grid": {"C": [1, 9]}}, "tiny": tiny},
        "budgets": {"quick": ["lr", "tiny"]},
    }
    path = write_study(tmp_path, conditions={"pure": {"agreement": "unanimous"}}, **blocks)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "release" / "src")}
    subprocess.run(
        [sys.executable, "-m", "dissensus", "run", path], cwd=tmp_path, env=environment, check=True
    )
    results = tmp_path / "reports" / "small" / "results.csv"
    before, asked = pd.read_csv(results), pd.DataFrame({"text": ["The soup was lovely."]})

    def champion():
        with downloaded_model("models:/small-pure@champion", str(tmp_path)) as folder:
            return read_mlflow_model(folder).predict(asked)

    run_steps(make_plan(path), tmp_path, ("compare", "register"))
    after, has_width = pd.read_csv(results), before["ci_low"] < before["ci_high"]
    pd.testing.assert_frame_equal(after[has_width], before[has_width])
    pd.testing.assert_frame_equal(*(table.drop(columns=["ci_low", "ci_high"]) for table in (after, before)))
    assert not (after["ci_low"] == after["ci_high"]).any()
    assert list(champion()) == ["label", "p_content", "p_furious", "p_grumbling"]

    run_steps(make_plan(path), tmp_path)
    assert [len(runs_of(tmp_path, step)) for step in ("curate", "trial", "evaluate")] == [1, 3, 4]
    assert "needs_review" in champion()
    f1 = [
        table.query("metric == 'f1_weighted'")["value"].tolist() for table in (before, pd.read_csv(results))
    ]
    assert f1[0] == f1[1]
