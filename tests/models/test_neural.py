import pickle

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.models import load_model, save_model
from dissensus.models.base import Callback, Setup
from dissensus.models.encoder import EncoderModel
from dissensus.models.gru import GruModel
from dissensus.models.neural import kernels, packed_encoder
from dissensus.models.neural.encoder_body import EncoderBody
from dissensus.models.neural.hardware import Hardware, choose_hardware
from dissensus.models.neural.losses import divergence
from dissensus.models.neural.packing import pack
from dissensus.models.neural.training import DivergedError

SIZES = {
    "hidden_size": 32,
    "num_attention_heads": 4,
    "num_hidden_layers": 4,
    "vocab_size": 50,
    "initializer_range": 0.2,
}
SETUP = Setup(classes=("a", "b"))
EXAMPLES = Dataset.of(pd.DataFrame({"text": ["lovely soup", "the awful soup"] * 16}), np.eye(2)[[0, 1] * 16])
LENGTHS = (1, 70, 5, 12, 33, 12, 2, 40)


def new_encoder(kind, **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES | options)
    encoder = transformers.AutoModel.from_config(config).eval()
    for name, weights in encoder.named_parameters():
        if name.endswith("bias"):  # they start at zero, which would hide a lost one
            torch.nn.init.normal_(weights, std=0.1)
    return encoder


def draw_sequences(lengths):
    random = np.random.default_rng(0)
    return [random.integers(3, 50, length) for length in lengths]


def padded(encoder, sequences):
    pad = encoder.config.pad_token_id
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, sequences)), True, pad)
    output = encoder(input_ids=ids, attention_mask=(ids != pad).long())
    return output.get("pooler_output", output.last_hidden_state[:, 0])


@pytest.mark.parametrize(
    ("kind", "options", "packed"),
    [
        ("bert", {"intermediate_size": 48}, True),
        ("albert", {"intermediate_size": 48, "embedding_size": 16}, True),
        ("albert", {"intermediate_size": 48, "num_hidden_groups": 2, "inner_group_num": 2}, True),
        ("roberta", {"intermediate_size": 48}, True),
        ("xlm-roberta", {"intermediate_size": 48}, True),
        ("camembert", {"intermediate_size": 48}, True),
        ("mpnet", {"intermediate_size": 48}, True),
        ("bert", {"intermediate_size": 48, "hidden_act": "relu"}, False),
        ("distilbert", {"hidden_dim": 48}, False),
    ],
)
@pytest.mark.parametrize("lengths", [LENGTHS, (48,), (64,) * 5], ids=["mixed", "one", "full rows"])
def test_outputs_and_gradients_equal_the_plain_padded_models(kind, options, packed, lengths):
    encoder, sequences = new_encoder(kind, **options), draw_sequences(lengths)
    assert packed_encoder.supports(encoder.config) == packed
    plain, ours = padded(encoder, sequences), EncoderBody(encoder)(sequences)
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=0)
    direction, parameters = torch.randn_like(plain), list(encoder.parameters())
    gradients = [torch.autograd.grad(vector, parameters, direction) for vector in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)
    with torch.no_grad():
        torch.testing.assert_close(EncoderBody(encoder)(sequences), plain, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["bert", "albert", "mpnet"])
def test_bf16_stays_close_to_the_plain_padded_model_in_fp32(kind):
    encoder = new_encoder(kind, intermediate_size=48, initializer_range=0.1)
    body, sequences = EncoderBody(encoder).eval(), draw_sequences(LENGTHS)
    plain = padded(encoder, sequences)
    with torch.autocast("cpu", torch.bfloat16):
        ours = body(sequences)
        with torch.no_grad():
            scored = body(sequences)
    assert not torch.equal(ours, plain)
    torch.testing.assert_close(ours, plain, atol=0.02, rtol=0)
    torch.testing.assert_close(scored, plain, atol=0.02, rtol=0)
    direction, parameters = torch.randn_like(plain), list(encoder.parameters())
    gradients = [torch.autograd.grad(vector, parameters, direction) for vector in (ours, plain)]
    for found, expected in zip(*gradients, strict=True):
        assert (found - expected).norm() < 0.03 * expected.norm() + 0.01  # the keys' bias has no gradient


def test_gradients_with_dropout_are_those_of_the_function_computed():
    encoder = new_encoder("bert", intermediate_size=48, num_hidden_layers=2)
    body, sequences = EncoderBody(encoder).train(), draw_sequences(LENGTHS)
    weights = encoder.encoder.layer[0].attention.self.value.weight

    def total():
        torch.manual_seed(1)
        return body(sequences).sum()

    (gradient,) = torch.autograd.grad(total(), weights)
    step = 0.01 * gradient / gradient.norm()
    with torch.no_grad():
        weights += step
        above = total()
        weights -= 2 * step
        assert (above - total()).item() / 0.02 == pytest.approx(gradient.norm().item(), rel=0.01)


@pytest.mark.parametrize("change", ["training", "loading"])
def test_scoring_follows_a_change_of_the_weights(change):
    body, sequences = EncoderBody(new_encoder("bert", intermediate_size=48)).eval(), draw_sequences(LENGTHS)

    @torch.no_grad()
    def score(body):
        with torch.autocast("cpu", torch.bfloat16):
            return body.eval()(sequences)

    before = score(body)
    if change == "training":
        body.train()(sequences).sum().backward()
        torch.optim.AdamW(body.parameters(), 0.1, fused=True).step()
    else:
        body.load_state_dict({name: value * 2 for name, value in body.state_dict().items()})
    assert torch.equal(score(body), score(EncoderBody(body.encoder)))
    assert torch.equal(score(body), score(pickle.loads(pickle.dumps(body))))
    assert not torch.equal(score(body), before)


@given(st.lists(st.integers(1, 130), min_size=1, max_size=40))
def test_packing_keeps_every_sequence_whole(lengths):
    sequences = [np.arange(length) + 1000 * (index + 1) for index, length in enumerate(lengths)]
    packed, real = pack(sequences, 0), sum(lengths)
    for index, sequence in enumerate(sequences):
        tokens = packed.tokens[packed.owners == index]
        assert packed.ids[tokens].tolist() == sequence.tolist()
        assert packed.positions[tokens].tolist() == list(range(len(sequence)))
        assert packed.starts[index] == tokens[0]
        assert packed.columns[tokens[0]] % 2 == 0
    assert packed.tokens[packed.rows, packed.columns][:real].tolist() == list(range(real))
    assert set(packed.owners[packed.rows, packed.columns][real:]) == {-1}
    assert set(packed.tokens[packed.owners == -1]) == {real}


def test_packing_wastes_little():
    batches = np.random.default_rng(0).integers(5, 65, (50, 32))
    packs = [pack([np.ones(length) for length in batch], 0) for batch in batches]
    assert batches.sum() / sum(packed.ids.size for packed in packs) > 0.98
    assert batches.sum() / sum(packed.tokens.size for packed in packs) > 0.9


def test_dropout_has_the_rate_and_the_mean_of_torchs():
    torch.manual_seed(0)
    dropped = kernels.dropout(torch.ones(99_999, 4), 0.1)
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
    model.fit(EXAMPLES, EXAMPLES, Callback())
    mixed = model.predict_proba(EXAMPLES)
    assert mixed.argmax(axis=1).tolist() == EXAMPLES.labels.tolist()
    model.hardware = Hardware(torch.device("cpu"), torch.float32)
    assert model.predict_proba(EXAMPLES) == pytest.approx(mixed, abs=0.02)


def test_an_encoder_that_is_not_packed_learns(tiny_encoder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"vocab_size": len(tokenizer), "hidden_dim": 48, "num_hidden_layers": 1}
    new_encoder("distilbert", **sizes).save_pretrained(tmp_path)
    settings = {"checkpoint": str(tmp_path), "learning_rate": 0.01, "epochs": 6, "batch_size": 8}
    model = EncoderModel(SETUP, settings | {"patience": None})
    model.fit(EXAMPLES, EXAMPLES, Callback())
    assert model.predict_proba(EXAMPLES)[np.arange(32), EXAMPLES.labels].min() > 0.9


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.02)])
def test_probabilities_depend_on_neither_batch_nor_order(tiny_encoder, dtype, tolerance):
    settings = {"learning_rate": 0.003, "epochs": 10, "batch_size": 8, "patience": None}
    model = EncoderModel(SETUP, {"checkpoint": str(tiny_encoder), **settings})
    model.hardware = Hardware(torch.device("cpu"), dtype)
    model.fit(EXAMPLES, EXAMPLES, Callback())
    random, words = np.random.default_rng(0), ["lovely", "soup", "the", "awful"]
    table = pd.DataFrame(
        {"text": [" ".join(random.choice(words, size)) for size in random.integers(0, 70, 99)]}
    )
    together = model.predict_proba(Inputs(table))
    assert together[:, 0].std() > 0.05
    assert model.predict_proba(Inputs(table[::-1]))[::-1] == pytest.approx(together, abs=tolerance)
    alone = np.concatenate([model.predict_proba(Inputs(table[row : row + 1])) for row in range(20)])
    assert alone == pytest.approx(together[:20], abs=tolerance)


def test_variants_of_the_metadata_are_tokenised_once(monkeypatch):
    model = GruModel(SETUP, {"hidden_size": 8, "epochs": 1})
    model.fit(EXAMPLES, EXAMPLES, Callback())
    tokenize, calls = model.tokenize, []
    monkeypatch.setattr(model, "tokenize", lambda inputs: calls.append(inputs) or tokenize(inputs))
    model.predict_variants([Inputs(EXAMPLES.table) for _ in range(3)])
    assert len(calls) == 1


def test_the_stored_size_is_foreseen(tiny_encoder, tmp_path):
    texts = [f"w{row} w{row + 1} x{row} x{row + 1}" for row in range(64)]
    examples = Dataset.of(pd.DataFrame({"text": texts}), np.eye(2)[[0, 1] * 32])
    gru = GruModel(SETUP, {"epochs": 1})
    encoder = EncoderModel(SETUP, {"checkpoint": str(tiny_encoder), "epochs": 1})
    for model, allowed in ((gru, 20_000), (encoder, 4_000_000)):
        model.prepare()
        foreseen = model.stored_bytes(len(examples))
        model.fit(examples, examples, Callback())
        save_model(model, tmp_path / type(model).__name__)
        stored = sum(
            path.stat().st_size for path in (tmp_path / type(model).__name__).rglob("*") if path.is_file()
        )
        assert foreseen == pytest.approx(stored, abs=allowed)
    assert gru.stored_bytes(10**9) == gru.stored_bytes(10**6) > gru.stored_bytes(64)


def test_early_stopping_returns_to_the_best_epoch(monkeypatch):
    scripted, seen = iter([0.5, 0.9, 0.7, 0.8, 1.0]), []

    def score(objective, truth, probabilities, views):
        seen.append(probabilities)
        return next(scripted)

    monkeypatch.setattr("dissensus.models.neural.model.as_objective", score)
    model = GruModel(SETUP, {"hidden_size": 8, "epochs": 9, "patience": 2})
    model.fit(EXAMPLES, EXAMPLES, Callback())
    assert len(seen) == 4
    assert np.array_equal(model.predict_proba(Inputs(EXAMPLES.table)), seen[1])
    assert not np.array_equal(seen[1], seen[3])


def test_divergence_is_an_error():
    with pytest.raises(DivergedError, match="lower the learning rate"):
        GruModel(SETUP, {"hidden_size": 8, "learning_rate": 1e30, "batch_size": 4}).fit(
            EXAMPLES, EXAMPLES, Callback()
        )


def test_a_gru_is_saved_when_its_weights_share_one_buffer_as_on_cuda(tmp_path):
    model = GruModel(SETUP, {"hidden_size": 8, "epochs": 1})
    model.fit(EXAMPLES, EXAMPLES, Callback())
    weights = list(model.network.body.gru.parameters())
    torch.nn.utils.vector_to_parameters(torch.nn.utils.parameters_to_vector(weights), weights)
    save_model(model, tmp_path)
    assert load_model(tmp_path).predict_proba(EXAMPLES) == pytest.approx(model.predict_proba(EXAMPLES))
