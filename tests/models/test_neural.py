import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from dissensus.models import load_model, save_model
from dissensus.models.base import Examples, Inputs, Setup, Watcher
from dissensus.models.encoder import EncoderBody, EncoderModel
from dissensus.models.gru import GruModel
from dissensus.models.neural import packed_encoder
from dissensus.models.neural.hardware import Hardware, choose_hardware
from dissensus.models.neural.packing import pack
from dissensus.models.neural.training import DivergedError, divergence

SIZES = {
    "hidden_size": 32,
    "num_attention_heads": 4,
    "num_hidden_layers": 4,
    "vocab_size": 50,
    "initializer_range": 0.2,
}
SETUP = Setup(classes=("a", "b"))
EXAMPLES = Examples(pd.DataFrame({"text": ["lovely soup", "the awful soup"] * 16}), np.eye(2)[[0, 1] * 16])


@pytest.mark.parametrize(
    ("kind", "options", "packed"),
    [
        ("bert", {"intermediate_size": 48}, True),
        ("albert", {"intermediate_size": 48, "embedding_size": 16}, True),
        ("albert", {"intermediate_size": 48, "num_hidden_groups": 2, "inner_group_num": 2}, True),
        ("roberta", {"intermediate_size": 48}, True),
        ("xlm-roberta", {"intermediate_size": 48}, True),
        ("camembert", {"intermediate_size": 48}, True),
        ("bert", {"intermediate_size": 48, "hidden_act": "relu"}, False),
        ("distilbert", {"hidden_dim": 48}, False),
    ],
)
def test_outputs_and_gradients_equal_the_plain_padded_models(kind, options, packed):
    torch.manual_seed(0)
    encoder = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, **SIZES, **options)
    ).eval()
    assert packed_encoder.supports(encoder.config) == packed
    random = np.random.default_rng(0)
    sequences = [random.integers(3, 50, length) for length in (1, 70, 5, 12, 33, 12, 2, 40)]
    pad = encoder.config.pad_token_id
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, sequences)), True, pad)
    output = encoder(input_ids=ids, attention_mask=(ids != pad).long())
    plain = output.get("pooler_output", output.last_hidden_state[:, 0])
    ours = EncoderBody(encoder)(sequences)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=0)
    direction, parameters = torch.randn_like(plain), list(encoder.parameters())
    gradients = [torch.autograd.grad(vector, parameters, direction) for vector in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)
    with torch.no_grad():
        torch.testing.assert_close(EncoderBody(encoder)(sequences), plain, atol=1e-4, rtol=0)


@given(st.lists(st.integers(1, 130), min_size=1, max_size=40))
def test_packing_keeps_every_sequence_whole(lengths):
    sequences = [np.arange(length) + 1000 * (index + 1) for index, length in enumerate(lengths)]
    packed = pack(sequences, 0)
    for index, sequence in enumerate(sequences):
        assert packed.ids[packed.owners == index].tolist() == sequence.tolist()
        assert packed.positions[packed.owners == index].tolist() == list(range(len(sequence)))
        assert packed.ids[packed.rows[index], packed.columns[index]] == sequence[0]


def test_packing_wastes_little():
    batches = np.random.default_rng(0).integers(5, 65, (50, 32))
    slots = sum(pack([np.ones(length) for length in batch], 0).ids.size for batch in batches)
    assert batches.sum() / slots > 0.93


def test_dropout_has_the_rate_and_the_mean_of_torchs():
    torch.manual_seed(0)
    dropped = packed_encoder.dropout(torch.ones(99_999, 4), 0.1)
    assert (dropped == 0).float().mean(dim=0).tolist() == pytest.approx([0.1] * 4, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)


def test_the_loss_is_cross_entropy_for_hard_targets_and_kl_for_soft_ones():
    torch.manual_seed(0)
    logits, labels, soft = torch.randn(9, 3), torch.arange(9) % 3, torch.randn(9, 3).softmax(-1)
    weights, functional = torch.tensor([0.5, 1, 1.5]), torch.nn.functional
    hard = divergence(logits[:, None], torch.eye(3)[labels][:, None], weights)
    torch.testing.assert_close(hard, functional.cross_entropy(logits, labels, weights))
    expected = functional.kl_div(logits.log_softmax(-1), soft, reduction="batchmean")
    torch.testing.assert_close(divergence(logits[:, None], soft[:, None], torch.ones(3)), expected)


@pytest.mark.parametrize(
    ("cuda", "native_bf16", "mps", "cpu_bf16", "expected"),
    [
        (True, True, False, False, "cuda bfloat16"),
        (True, False, False, True, "cuda float16"),
        (False, False, True, False, "mps float32"),
        (False, False, False, True, "cpu bfloat16"),
        (False, False, False, False, "cpu float32"),
    ],
)
def test_the_choice_of_hardware(monkeypatch, cuda, native_bf16, mps, cpu_bf16, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: including_emulation or native_bf16
    )
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": cpu_bf16})
    assert str(choose_hardware(True)) == expected
    assert choose_hardware(False).dtype == torch.float32


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_learns_and_stays_close_to_full_precision(tiny_encoder, dtype):
    settings = {
        "checkpoint": str(tiny_encoder),
        "learning_rate": 0.003,
        "epochs": 10,
        "batch_size": 8,
        "patience": None,
    }
    model = EncoderModel(SETUP, settings)
    model.hardware = Hardware(torch.device("cpu"), dtype)
    assert model.hardware.scaler().is_enabled() == (dtype == torch.float16)
    model.fit(EXAMPLES, EXAMPLES, Watcher())
    mixed = model.predict(EXAMPLES)
    assert mixed.argmax(axis=1).tolist() == EXAMPLES.labels.tolist()
    model.hardware = Hardware(torch.device("cpu"), torch.float32)
    assert model.predict(EXAMPLES) == pytest.approx(mixed, abs=0.02)


def test_early_stopping_returns_to_the_best_epoch(monkeypatch):
    scripted, seen = iter([0.5, 0.9, 0.7, 0.8, 1.0]), []

    def score(labels, probabilities):
        seen.append(probabilities)
        return next(scripted)

    monkeypatch.setattr("dissensus.models.neural.model.f1_weighted", score)
    model = GruModel(SETUP, {"hidden_size": 8, "epochs": 9, "patience": 2})
    model.fit(EXAMPLES, EXAMPLES, Watcher())
    assert len(seen) == 4
    assert np.array_equal(model.predict(Inputs(EXAMPLES.table)), seen[1])
    assert not np.array_equal(seen[1], seen[3])


def test_divergence_is_an_error():
    with pytest.raises(DivergedError, match="lower the learning rate"):
        GruModel(SETUP, {"hidden_size": 8, "learning_rate": 1e30, "batch_size": 4}).fit(
            EXAMPLES, EXAMPLES, Watcher()
        )


def test_a_gru_is_saved_when_its_weights_share_one_buffer_as_on_cuda(tmp_path):
    model = GruModel(SETUP, {"hidden_size": 8, "epochs": 1})
    model.fit(EXAMPLES, EXAMPLES, Watcher())
    weights = list(model.network.body.gru.parameters())
    torch.nn.utils.vector_to_parameters(torch.nn.utils.parameters_to_vector(weights), weights)
    save_model(model, tmp_path)
    assert load_model(tmp_path).predict(EXAMPLES) == pytest.approx(model.predict(EXAMPLES))
