import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.dataset import Dataset
from dissensus.corpus.rationales import training_masks
from dissensus.corpus.text import clean
from dissensus.errors import InputError
from dissensus.models import load_model, model_class, save_model
from dissensus.models.base import Callback, Setup
from dissensus.models.features.token_masks import token_masks
from dissensus.models.neural.encoder_body import EncoderBody
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from tests.models.test_families import CLASSES, planted


def test_only_training_items_get_marks_and_an_unexplained_class_gets_zeros():
    rows = pd.DataFrame(
        {
            "item_id": list("abcde"),
            "split": ["train"] * 4 + ["test"],
            "label": ["bad", "bad", "good", None, "bad"],
        }
    )
    masks = {"a": [[1, 0], [1, 1], [0, 0]], "e": [[1, 1]]}
    corpus = Corpus(
        "made up", rows.assign(text="two words"), pd.DataFrame(), ("good", "bad"), rationales=masks
    )
    assert training_masks(corpus, rows) == [[1, 0], [], [0, 0], [], []]
    with pytest.raises(InputError, match="no training item"):
        training_masks(corpus, rows[1:])


def test_marks_follow_their_words_through_cleaning_and_word_pieces():
    offsets = [(0, 0), (0, 6), (7, 10), (10, 12), (13, 17), (0, 0)]  # of "<user> awful soup"
    assert token_masks("@cook !! AWFUL soup", np.array([0, 0, 1, 0]), clean, offsets).tolist() == [
        -1,
        0,
        1,
        1,
        0,
        -1,
    ]
    assert set(token_masks("@cook !! AWFUL soup", np.array([]), clean, offsets)) == {-1}


@pytest.mark.parametrize(("kind", "layer"), [("bert", -2), ("electra", -1)])
def test_token_states_are_the_padded_models(kind, layer):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, vocab_size=9, **sizes)
    )
    sequences = [np.array([2, 5, 3]), np.array([2, 6, 7, 8, 3])]
    _, states = EncoderBody(encoder).eval().with_tokens(sequences)
    alone = [
        encoder(torch.as_tensor(ids[None]), output_hidden_states=True).hidden_states[layer][0]
        for ids in sequences
    ]
    torch.testing.assert_close(states, torch.cat(alone), atol=1e-5, rtol=0)


def test_the_second_head_learns_planted_marks_and_is_not_stored(tiny_encoder, tmp_path):
    class Losses(Callback, list):
        def curve(self, step, **values):
            self.extend(value for name, value in values.items() if name == "train_loss")

    plain = planted(0)
    marks = [np.array([word == "awful" for word in text.split(" ")], int) for text in plain.table["text"]]
    settings = {"checkpoint": str(tiny_encoder), "learning_rate": 0.005, "epochs": 6, "batch_size": 16}
    model, losses = (
        model_class("encoder")(Setup(classes=CLASSES), settings | {"rationale_weight": 10}),
        Losses(),
    )
    model.fit(Dataset.of(plain.table, plain.targets, rationale_masks=marks), plain, losses)
    assert losses[0] > 2 > 0.5 > losses[-1]
    save_model(model, tmp_path)
    assert load_model(tmp_path).predict_proba(plain) == pytest.approx(model.predict_proba(plain))


def test_a_study_trains_on_rationales_and_again_when_they_change(tiny_encoder, tmp_path, runs_of):
    def tune(mask):
        posts = {
            f"{number}_simulated": {
                "post_tokens": ["soup", "awful" if number % 2 else "lovely", str(number)],
                "annotators": [{"label": "offensive" if number % 2 else "normal", "annotator_id": 1}],
                "rationales": [mask] * (number % 2),
            }
            for number in range(40)
        }
        (tmp_path / "posts.json").write_text(json.dumps(posts))
        run_steps(make_plan(tmp_path / "study.yaml", models="tiny"), tmp_path, ("curate", "tune"))

    tiny = {"family": "encoder", "settings": {"checkpoint": str(tiny_encoder), "epochs": 1}}
    study = {
        "name": "small",
        "corpus": {"path": "posts.json", "simulated": True, "classes": ["normal", "offensive"]},
        "conditions": {"plain": {}, "explained": {"rationales": True}},
        "models": {"tiny": tiny},
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    tune([0, 1, 0])
    tune([1, 1, 0])
    runs = runs_of(tmp_path, "trial")
    assert [run.data.tags["condition"] for run in runs] == ["plain", "explained", "explained"]
    assert runs[1].data.metrics["train_loss"] > runs[0].data.metrics["train_loss"] + 0.3
