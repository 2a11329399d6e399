"""The GPU's out-of-memory error, raised on the CPU by a body that has room for few items."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

from dissensus.corpus.dataset import Dataset
from dissensus.errors import InputError
from dissensus.models.base import Callback, Setup
from dissensus.models.gru import GruBody, GruModel
from dissensus.models.neural.hardware import Hardware

SETTINGS = {"hidden_size": 8, "embedding_size": 8, "dropout": 0, "epochs": 2, "batch_size": 15}


class Room:
    def __init__(self, monkeypatch):
        self.items, self.fails_backwards, self.refused = np.inf, False, []
        forward = GruBody.forward

        def limited(body, sequences):
            def refuse(*_):
                self.refused.append(len(sequences))
                raise torch.OutOfMemoryError("CUDA out of memory")

            vectors = forward(body, sequences)
            if len(sequences) > self.items:
                # By the time of this hook, the head has its gradient already.
                vectors.register_hook(refuse) if self.fails_backwards and body.training else refuse()
            return vectors

        monkeypatch.setattr(GruBody, "forward", limited)


@pytest.fixture
def room(monkeypatch):
    return Room(monkeypatch)


@pytest.fixture
def examples():
    random, words = np.random.default_rng(0), ["lovely", "soup", "the", "awful"]
    texts = [" ".join(random.choice(words, size)) for size in random.integers(1, 9, 30)]
    table = pd.DataFrame({"text": texts, "likes": random.normal(size=30)})
    return Dataset.of(table, random.dirichlet([3, 1, 1], 30))


def fit(examples, dtype=torch.float32, **settings):
    """The model, each step's gradient as it reaches the clipping, and the losses."""
    annotators = () if examples.annotator_votes is None else ("x", "y", "z")
    setup = Setup(classes=("a", "b", "c"), annotators=annotators, columns={"likes": "number"})
    model, gradients, losses = GruModel(setup, SETTINGS | settings), [], []
    model.hardware = Hardware(torch.device("cpu"), dtype)
    clip = torch.nn.utils.clip_grad_norm_

    def record(parameters, limit):
        parameters = list(parameters)
        gradients.append(torch.cat([weights.grad.flatten() for weights in parameters]))
        return clip(parameters, limit)

    class Losses(Callback):
        def curve(self, step, **values):
            losses.append(values.get("train_loss", 0))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.nn.utils, "clip_grad_norm_", record)
        model.fit(examples, examples.take(np.arange(1)), Losses())
    return model, torch.stack(gradients), losses


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("heads", [False, True])
@pytest.mark.parametrize(("items", "refused"), [(5, [15, 8]), (1, [15, 8, 4, 2])])
def test_micro_batches_give_the_whole_batchs_gradients(room, examples, heads, backwards, items, refused):
    if heads:  # from none to three votes an item
        votes = np.random.default_rng(0).choice(4, (30, 3), p=[0.55, 0.15, 0.15, 0.15])
        examples.annotator_votes = csr_array(votes)
    whole, expected, expected_losses = fit(examples, class_weight="balanced")
    room.items, room.fails_backwards = items, backwards
    split, gradients, losses = fit(examples, class_weight="balanced")
    assert room.refused == refused  # only in the first step
    torch.testing.assert_close(gradients, expected, atol=1e-6, rtol=1e-4)
    torch.testing.assert_close(split.network.state_dict(), whole.network.state_dict(), atol=1e-4, rtol=0)
    assert losses == pytest.approx(expected_losses, abs=1e-6)


def test_micro_batches_work_with_a_scaled_loss(room, examples):
    expected = fit(examples, torch.float16)[1]
    room.items, room.fails_backwards = 4, True
    gradients = fit(examples, torch.float16)[1]
    assert room.refused
    assert (gradients - expected).norm() < 0.01 * expected.norm()


def test_scoring_halves_its_batches_and_keeps_the_size(room, examples):
    model = fit(examples)[0]
    expected = model.predict_proba(examples)
    room.items = 3
    assert model.predict_proba(examples) == pytest.approx(expected, abs=1e-6)
    assert room.refused[0] == 30
    room.refused.clear()
    assert model.predict_proba(examples) == pytest.approx(expected, abs=1e-6)
    assert not room.refused


def test_an_item_that_does_not_fit_is_a_clear_error(room, examples):
    model = fit(examples)[0]
    room.items = 0
    for work in (model.predict_proba, fit):
        with pytest.raises(InputError, match=r"even with one item.*max_length"):
            work(examples)
        assert room.refused[-1] == 1


def test_an_optimiser_that_does_not_fit_is_a_clear_error(monkeypatch, examples):
    def step(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(torch.optim.AdamW, "step", step)
    with pytest.raises(InputError, match="smaller model"):
        fit(examples)
