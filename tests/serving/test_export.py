"""An exported encoder answers through `transformers.pipeline` as the served one does."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import transformers

import dissensus
from dissensus.api.loaded import LoadedModel
from dissensus.corpus.dataset import Dataset
from dissensus.corpus.simulated import CLASSES
from dissensus.models import model_class
from dissensus.models.base import Callback, Setup
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import Calibration
from dissensus.stats.decisions import DecisionRule, OperatingPoint

ODD = [
    "",
    "@cook #AwfulSoup &amp; 🙂 http://a.b/c",
    "[SEP] lovely",
    "lovely " + "the soup was " * 90 + "awful",
]


@pytest.fixture(autouse=True)
def own_module_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in [name for name in sys.modules if name.startswith("transformers_modules")]:
        monkeypatch.delitem(sys.modules, name)


def fitted(reviews, checkpoint, **setup):
    labels = reviews.votes.groupby("item_id")["label"].first().map(CLASSES.index).to_numpy()
    examples = Dataset.of(reviews.items, np.eye(3)[labels])
    settings = {"checkpoint": str(checkpoint), "epochs": 6, "learning_rate": 5e-3, "max_length": 24}
    model = model_class("encoder")(Setup(classes=CLASSES, **setup), settings | {"mixed_precision": False})
    model.fit(examples, examples, Callback())
    return model


@pytest.mark.parametrize(
    ("pooling", "pick", "setup"),
    [("first", "mode", {}), ("mean", "median", {"cleaning": "light", "long_texts": "ends"})],
)
def test_the_pipeline_gives_the_served_decisions_and_probabilities(
    reviews, tiny_encoder, tmp_path, pooling, pick, setup
):
    model, texts = fitted(reviews, tiny_encoder, **setup), [*ODD, *reviews.items["text"][:60]]
    model.pooling = model.network.body.pooling = pooling
    rule = DecisionRule(Calibration(1.7, (0.9, 0.0, -0.9)), pick)
    middle = float(
        np.quantile(Predictor(model, rule).decide(pd.DataFrame({"text": texts})).probabilities[:, 2], 0.7)
    )
    for name, point in {"plain": None, "point": OperatingPoint(CLASSES[2], "recall", 0.9, middle, 1)}.items():
        served = LoadedModel(Predictor(model, replace(rule, point=point)))
        served.export(tmp_path / name)
        pipeline = transformers.pipeline("text-classification", str(tmp_path / name), trust_remote_code=True)
        assert [answer["label"] for answer in pipeline(texts)] == served.predict(texts).tolist()
        scores = [{a["label"]: a["score"] for a in row} for row in pipeline(texts, top_k=None, batch_size=16)]
        assert pd.DataFrame(scores)[list(CLASSES)].to_numpy() == pytest.approx(
            served.predict_proba(texts), abs=1e-4
        )
    assert len(set(served.predict(texts))) > 1


def test_the_folder_needs_no_dissensus_and_replaces_nothing(reviews, tiny_encoder, tmp_path, predictor):
    served = LoadedModel(Predictor(fitted(reviews, tiny_encoder, cleaning="light")))
    served.export(out := tmp_path / "out")
    program = (
        "import json, sys; sys.modules['dissensus'] = None; import transformers;"
        "print(json.dumps(transformers.pipeline(model=sys.argv[1], trust_remote_code=True)(sys.argv[2])))"
    )
    printed = subprocess.run([sys.executable, "-c", program, out, ODD[1]], capture_output=True, check=True)
    assert [answer["label"] for answer in json.loads(printed.stdout)] == served.predict(ODD[1]).tolist()
    with pytest.raises(dissensus.InputError, match="no empty folder"):
        served.export(out)
    with pytest.raises(dissensus.InputError, match="no fine-tuned encoder"):
        LoadedModel(predictor).export(tmp_path / "other")
    with pytest.raises(dissensus.InputError, match="metadata"):
        LoadedModel(Predictor(fitted(reviews, tiny_encoder, columns={"channel": "category"}))).export(
            tmp_path / "other"
        )
    assert not (tmp_path / "other").exists()
