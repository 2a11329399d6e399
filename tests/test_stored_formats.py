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

from dissensus.corpus.assignment import identities
from dissensus.errors import InputError
from dissensus.serving.packaging import read_mlflow_model
from dissensus.serving.predictor import Predictor
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model

FIRST_RELEASE = "484545bd6655ba84c71c6926ce301bbafc494c37"
LAST_OF_FORMAT_1 = "68cba538c8aa94e46ea44cf4d94c8d06adeb3190"
# Runs a study, and keeps its champion's answers.
THEN = """
import sys, mlflow, pandas as pd
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
run_steps(make_plan(sys.argv[1]), ".")
mlflow.set_tracking_uri("sqlite:///mlflow.db")
model, asked = mlflow.pyfunc.load_model("models:/small-pure/1"), pd.read_csv("votes.csv")[["text"]]
model.predict(asked).to_parquet("then-plain.parquet")
if model.metadata.get_params_schema():
    model.predict(asked, {"target_error": 0.2}).to_parquet("then-error.parquet")
"""
FORMAT_1 = Path(__file__).parent / "stored" / "format-1"


@pytest.mark.parametrize("family", ["lr", "rf", "lgbm", "gru"])
def test_a_stored_model_gives_the_answers_that_it_gave(family):
    asked = pd.DataFrame({"text": ["Lovely cake!", "awful @tea"], "site": ["a", "c"], "likes": [3, None]})
    answers = Predictor.load(FORMAT_1 / family).predict(asked).filter(regex="^p_").to_numpy()
    expected = json.loads((FORMAT_1 / "answers.json").read_text())[family]
    assert answers == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize(("stored", "family"), [("format-2", "lr"), ("format-3", "gru")])
def test_a_model_keeps_its_reading_calibration_operating_point_and_review(stored, family):
    folder = FORMAT_1.with_name(stored)
    expected = pd.read_csv(folder / "answers.csv")
    answers = Predictor.load(folder / family).predict(expected[["text"]])
    pd.testing.assert_frame_equal(answers, expected.drop(columns="text"), check_dtype=False, atol=1e-5)


def test_the_hashes_in_a_saved_split_stay_as_they_are():
    found = identities(pd.DataFrame({"item_id": ["007"], "text": [" Lovely\n CAKE"]}), own_ids=True)
    assert found.iloc[0, 2] == found.iloc[0, 3]
    assert found.iloc[0, :3].tolist() == ["007", "h492a8021fcec81bd", "hafa893fd7158c0d5"]


def test_a_stored_study_finds_its_work_under_the_same_keys(tmp_path, runs_of):
    shutil.copy(FORMAT_1 / "votes.csv", tmp_path)
    (tmp_path / "study.yaml").write_text((FORMAT_1 / "study.yaml").read_text() + "cleaning: social\n")
    run_steps(make_plan(tmp_path / "study.yaml", models="lr"), tmp_path, ("curate", "tune"))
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


@pytest.mark.parametrize("release", [FIRST_RELEASE, LAST_OF_FORMAT_1])
def test_a_store_that_an_earlier_release_wrote_opens_whole(
    tmp_path, write_study, tiny_encoder, runs_of, release
):
    archive = subprocess.run(
        ["git", "archive", "--format=zip", release, "src"], cwd=FORMAT_1.parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy lacks the history of the repository")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(tmp_path / "release")
    tiny = {
        "family": "encoder",
        "settings": {"checkpoint": str(tiny_encoder), "epochs": 2, "mixed_precision": False},
    }
    blocks = {
        "models": {"lr": {"family": "lr", "grid": {"C": [1, 9]}}, "tiny": tiny},
        "budgets": {"quick": ["lr", "tiny"]},
    }
    path = write_study(tmp_path, conditions={"pure": {"agreement": "unanimous"}}, **blocks)
    upgraded = path.read_text()
    path.write_text(
        upgraded.replace("objective: f1_weighted\ncleaning: social\nlong_texts: start\npooling: first\n", "")
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "release" / "src")}
    subprocess.run([sys.executable, "-c", THEN, path], cwd=tmp_path, env=environment, check=True)
    before, asked = (
        pd.read_csv(tmp_path / "reports" / "small" / "results.csv"),
        pd.read_csv(tmp_path / "votes.csv"),
    )

    def changed():
        """The metrics whose value is not what the earlier release reported."""
        both = before.merge(
            pd.read_csv(tmp_path / "reports" / "small" / "results.csv"), "left", on=list(before)[:5]
        )
        return set(both["metric"][~np.isclose(both["value_x"], both["value_y"], equal_nan=True)])

    def answers(version, **params):
        with downloaded_model(f"models:/small-pure{version}", str(tmp_path)) as folder:
            return read_mlflow_model(folder).predict(asked[["text"]], params)

    run_steps(make_plan(path), tmp_path, ("compare", "register"))
    assert not changed()
    assert "Not tuned for macro F1" in (tmp_path / "reports" / "small" / "report.html").read_text()

    path.write_text(upgraded)
    run_steps(make_plan(path), tmp_path)
    assert [len(runs_of(tmp_path, step)) for step in ("curate", "search", "trial", "evaluate")] == [
        2,
        2,
        3,
        4,
    ]
    assert changed() <= {"auc", "auc_ovo", "ece", "brier", "log_loss"}
    assert answers("@champion")["label"].equals(answers("/1")["label"])
    assert not answers("@champion").equals(answers("/1"))
    for stored in tmp_path.glob("then-*.parquet"):
        params = {"target_error": 0.2} if "error" in stored.name else {}
        pd.testing.assert_frame_equal(answers("/1", **params), pd.read_parquet(stored), check_dtype=False)
    assert stored
