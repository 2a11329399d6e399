"""A model in MLflow's own scoring server and Dockerfile."""

import json
import re
import subprocess
import sys

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from mlflow.models.flavor_backend_registry import get_flavor_backend
from mlflow.pyfunc import scoring_server

from dissensus.corpus.dataset import Dataset
from dissensus.models import model_class
from dissensus.models.base import Callback, Setup
from dissensus.serving.packaging import write_mlflow_model
from dissensus.serving.predictor import Predictor
from tests.services import environment

# In each column, two values that pandas would read as one stand for different classes.
PAIRS = {
    "text": [("007", "7"), ("None", "null"), ("1e3", "1000")],
    "agent": [("007", "7"), ("1.10", "1.1"), ("9007199254740993", "9007199254740992")],
    "region": [("NA", ""), ("None", "nan")],
    "shop": [("1", "2"), ("9007199254740993", "9007199254740992")],
}
PLAIN = {"text": "tea", "agent": "a", "region": "eu", "shop": "3", "likes": "4"}
ROWS = pd.DataFrame(
    [PLAIN | {name: value} for name, pairs in PAIRS.items() for pair in pairs for value in pair]
)


def fitted(family="lr", **columns):
    table = pd.concat([ROWS] * 8, ignore_index=True)
    examples = Dataset.of(table, np.eye(2)[np.arange(len(table)) % 2])
    model = model_class(family)(Setup(classes=("first", "second"), cleaning="none", columns=columns), {})
    model.fit(examples, examples, Callback())
    return Predictor(model)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring_server, "parse_csv_input", scoring_server.parse_csv_input)

    def start(predictor):
        write_mlflow_model(predictor, tmp_path / "model", {})
        model = mlflow.pyfunc.load_model(tmp_path / "model")

        def ask(body):
            answer = scoring_server.invocations(
                body.encode(), "text/csv", model, model.metadata.get_input_schema()
            )
            return pd.DataFrame(json.loads(answer.response)["predictions"])["p_first"].to_numpy()

        return model, ask

    return start


def test_a_csv_request_is_read_as_the_training_file_was(serve):
    predictor = fitted(agent="category", region="category", shop="category", likes="number")
    model, ask = serve(predictor)
    expected = predictor.predict(ROWS)["p_first"].to_numpy()
    assert (expected[::2] > expected[1::2] + 0.05).all()
    assert ask(ROWS.to_csv(index=False)) == pytest.approx(expected)
    for row in range(len(ROWS)):  # alone, no other row keeps pandas from guessing
        assert ask(ROWS[row : row + 1].to_csv(index=False)) == pytest.approx(expected[row])
    missing = predictor.predict(ROWS[:1].assign(likes=np.nan, shop=1.5))["p_first"].to_numpy()
    assert ask(ROWS[:1].assign(likes="NA", shop="1.50").to_csv(index=False)) == pytest.approx(missing)

    assert len(model.predict(ROWS.assign(shop=1, region=np.nan, likes=2))) == len(ROWS)
    with pytest.raises(mlflow.MlflowException, match="Incompatible input types for column agent"):
        model.predict(ROWS.assign(agent=7))


def test_each_line_of_texts_gets_its_own_answer_and_a_stray_comma_is_refused(serve):
    predictor = fitted()
    ask, texts = serve(predictor)[1], ["007", " ", "", "None"]
    expected = predictor.predict(pd.DataFrame({"text": texts}))["p_first"].to_numpy()
    assert ask("\n".join(["text", *texts, "", ""])) == pytest.approx(expected)
    with pytest.raises(mlflow.MlflowException, match="more cells than the header"):
        ask("text\nlovely, really\n")


def test_the_dockerfiles_pip_finds_the_wheel_from_another_folder(tmp_path):
    write_mlflow_model(fitted("lgbm"), model := tmp_path / "model", {})
    get_flavor_backend(str(model), docker_build=True, env_manager=None).generate_dockerfile(
        str(model), tmp_path / "image"
    )
    dockerfile = (tmp_path / "image" / "Dockerfile").read_text()
    assert "libgomp1" in dockerfile
    copied, step = re.search(r'COPY (\S+) /opt/ml/model\nRUN python -c "(.*)"', dockerfile).groups()
    # The step's first half, offline: the model's other requirements are those of this environment.
    python_env = tmp_path / "image" / copied / "python_env.yaml"
    python_env.write_text(yaml.safe_dump(yaml.safe_load(python_env.read_text()) | {"build_dependencies": []}))
    step = step.replace("/opt/ml/model", str(tmp_path / "image" / copied))
    step = re.sub(
        r"_install_pyfunc_deps(.*)install_mlflow=\w+,", r"_install_model_dependencies_to_env\1", step
    )
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_DRY_RUN": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", step], cwd=tmp_path, env=environment(**offline), text=True
    )
    (wheel,) = model.glob("wheels/*.whl")
    assert f"Would install dissensus-{wheel.name.split('-')[1]}" in printed
    assert (
        "--find-links /opt/ml/model/wheels"
        in yaml.safe_load((model / "conda.yaml").read_text())["dependencies"][-1]["pip"]
    )
