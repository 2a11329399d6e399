import numpy as np
import pytest

from dissensus.corpus.dataset import Dataset
from dissensus.corpus.simulated import CLASSES, simulate_corpus
from dissensus.corpus.text import common_words
from dissensus.models import model_class
from dissensus.models.base import Callback, Setup
from dissensus.serving.packaging import write_mlflow_model
from dissensus.serving.predictor import Predictor
from dissensus.stats.calibration import Calibration
from dissensus.stats.decisions import DecisionRule
from dissensus.stats.metric import Scored
from dissensus.stats.review import Abstention, ReviewSpec


@pytest.fixture(scope="session")
def reviews():
    return simulate_corpus(300)


@pytest.fixture(scope="session")
def fit_predictor(reviews):
    def fit(**setup):
        labels = reviews.votes.groupby("item_id")["label"].first().map(CLASSES.index).to_numpy()
        examples = Dataset.of(reviews.items, np.eye(3)[labels])
        model = model_class("lr")(Setup(classes=CLASSES, **setup), {"C": 10, "ngrams": 1})
        model.fit(examples, examples, Callback())
        rule = DecisionRule(Calibration(1.3))
        known = Scored(examples.truth, Predictor(model, rule).decide(reviews.items))
        return Predictor(
            model,
            rule,
            Abstention(ReviewSpec(), known),
            common_words(reviews.items["text"]),
        )

    return fit


@pytest.fixture(scope="session")
def predictor(fit_predictor):
    return fit_predictor()


@pytest.fixture(scope="session")
def model_folder(predictor, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored") / "model"
    write_mlflow_model(predictor, folder, {})
    return folder
