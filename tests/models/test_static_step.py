"""The GPU's step. On a CPU a traced graph stands for the CUDA graph, and replays on the same tensors."""

import platform
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

from dissensus import cores
from dissensus.corpus.dataset import Dataset
from dissensus.models import model_class
from dissensus.models.base import Callback, Setup
from dissensus.models.neural import memory, shared_rows, static_step, training
from dissensus.models.neural.encoder_body import EncoderBody
from dissensus.models.neural.hardware import Hardware
from dissensus.models.neural.rows import EMPTY, Rows, lay_out
from dissensus.models.neural.static_step import StaticStep
from tests.models.test_neural import LENGTHS, draw_sequences, new_encoder, padded

ON_A_GPU = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"),
]
DEVICES = ["cpu", pytest.param("cuda", marks=ON_A_GPU)]
SIZES = {
    "albert": {"intermediate_size": 48, "embedding_size": 16},
    "distilbert": {"hidden_dim": 48},
    "modernbert": {"intermediate_size": 48, "local_attention": 8, "pad_token_id": 0},
}
HOST_READS = ("_local_scalar_dense", "nonzero", "masked_select", "unique", "equal", "lift_fresh")


class HostReads(TorchDispatchMode):
    """Notes the operations that would make a GPU wait: those that read a value, or make a tensor of one."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.__name__
        masked = name.startswith("index.") and any(
            i is not None and i.dtype == torch.bool for i in arguments[1]
        )
        self.found += [name] * (masked or name.startswith(HOST_READS))
        return operation(*arguments, **options or {})


class TracedGraphs:
    def run(self, work):
        work()

    def record(self, work):
        return make_fx(work)()


class Losses(Callback, list):
    def curve(self, step, **values):
        self.extend(value for name, value in values.items() if name == "train_loss")


@pytest.fixture
def steps(monkeypatch):
    """The static steps of this test's fits, each with the most replays that it had."""
    made = []

    class Watched(StaticStep):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.graphs, self.replays = self.graphs or TracedGraphs(), 0
            made.append(self)

        def close(self):
            self.replays = max(self.replays, len(self._replays))
            super().close()

    monkeypatch.setattr(training, "StaticStep", Watched)
    monkeypatch.setattr(static_step, "_failed_compiled", set())
    static_step._explain.cache_clear()
    return made


@pytest.fixture
def fit(tiny_encoder, tmp_path):
    """With soft targets or heads, metadata, rationales, class weights, and batches of two sizes."""
    import transformers

    transformers.AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(tmp_path)
    plain = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "num_hidden_layers": 2}
    transformers.AutoModel.from_pretrained(tiny_encoder, **plain).save_pretrained(tmp_path)
    random, words = np.random.default_rng(0), ["lovely", "soup", "the", "awful"]
    texts = [" ".join(random.choice(words, size)) for size in random.integers(1, 30, 45)]
    table = pd.DataFrame(
        {"text": texts, "likes": random.normal(size=45), "site": random.choice(["a", "b"], 45)}
    )
    marks = [np.array([word == "awful" for word in text.split()], int) for text in texts]
    targets, votes = random.dirichlet([3, 1, 1], 45), csr_array(random.choice(4, (45, 2)))

    def fit(family, static, device="cpu", dtype=torch.float32, heads=False, **settings):
        examples = Dataset.of(table, targets, rationale_masks=marks, annotator_votes=votes if heads else None)
        columns = {"likes": "number", "site": "category"}
        setup = Setup(
            classes=("a", "b", "c"), columns=columns, annotators=("x", "y") * heads, long_texts="ends"
        )
        own = {"hidden_size": 8, "embedding_size": 8} if family == "gru" else {"checkpoint": str(tmp_path)}
        common = {
            "dropout": 0,
            "epochs": 2,
            "batch_size": 12,
            "learning_rate": 1e-3,
            "class_weight": "balanced",
        }
        model, losses = model_class(family)(setup, own | common | settings), Losses()
        model.hardware = Hardware(torch.device(device), dtype, static)
        model.fit(examples, examples, losses)
        return np.concatenate([losses, model.predict_heads(examples).ravel()])

    return fit


@pytest.mark.parametrize("kind", shared_rows.KINDS)
def test_shared_rows_give_the_padded_models_vectors_and_gradients_and_read_nothing_back(kind):
    encoder, sequences = (
        new_encoder(kind, **SIZES.get(kind, {"intermediate_size": 48})),
        draw_sequences(LENGTHS),
    )
    body, parameters = EncoderBody(encoder).eval(), list(encoder.parameters())
    assert body.takes_rows
    assert body.layers
    rows, plain = (
        Rows(*map(torch.as_tensor, lay_out(sequences, True, body.pad_id))),
        padded(encoder, sequences),
    )
    direction = torch.randn_like(plain)
    with HostReads() as reads:
        ours, states = body.on_rows(rows, with_tokens=True)
        gradients = torch.autograd.grad(ours, parameters, direction)
    assert not reads.found
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=0)
    torch.testing.assert_close(
        gradients, torch.autograd.grad(plain, parameters, direction), atol=2e-3, rtol=1e-3
    )
    cells = np.concatenate(
        [start + np.arange(n) for start, n in zip(rows.starts.numpy(), LENGTHS, strict=True)]
    )
    torch.testing.assert_close(states[cells], body.with_tokens(sequences)[1], atol=1e-3, rtol=0)


def test_a_model_whose_texts_would_see_each_other_is_padded(monkeypatch):
    encoder = new_encoder("bert", intermediate_size=48)
    monkeypatch.setattr(shared_rows, "_as_mask", lambda visible, config: torch.ones_like(visible))
    assert not EncoderBody(encoder).takes_rows


@given(st.lists(st.integers(1, 300), min_size=1, max_size=40), st.booleans())
def test_rows_keep_every_sequence_whole(lengths, shared):
    sequences = [np.arange(length) + 1000 * (index + 1) for index, length in enumerate(lengths)]
    rows = lay_out(sequences, shared, 7)
    for index, (sequence, start) in enumerate(zip(sequences, rows.starts, strict=True)):
        assert rows.ids[rows.owners == index].tolist() == sequence.tolist()
        assert rows.positions[rows.owners == index].tolist() == list(range(len(sequence)))
        assert rows.ids.flat[start] == sequence[0]
        assert (rows.owners == index).any(axis=1).sum() == 1
    assert set(rows.ids[rows.owners == EMPTY]) <= {7}


@pytest.mark.parametrize(("typical", "limit", "most"), [(27, 128, 10), (60, 512, 32)])
@pytest.mark.parametrize("shared", [True, False])
def test_an_epoch_has_few_shapes(typical, limit, most, shared):
    batches = np.random.default_rng(0).lognormal(np.log(typical), 0.6, (400, 32)).clip(3, limit).astype(int)
    layouts = [lay_out([np.ones(length) for length in batch], shared, 0).ids for batch in batches]
    assert len({ids.shape for ids in layouts}) <= most
    assert not shared or batches.sum() / sum(ids.size for ids in layouts) > 0.88


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("heads", [False, True])
@pytest.mark.parametrize("family", ["gru", "encoder"])
def test_replayed_steps_train_the_eager_steps_model(fit, steps, capsys, family, heads, device):
    expected = fit(family, False, device, heads=heads)
    assert fit(family, True, device, heads=heads) == pytest.approx(
        expected, abs=1e-4 if device == "cpu" else 1e-2
    )
    assert steps[0].replays
    assert "goes on" not in capsys.readouterr().err


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_replayed_steps_work_in_mixed_precision_with_a_scaled_loss(fit, steps, capsys, dtype, device):
    assert fit("encoder", True, device, dtype) == pytest.approx(fit("encoder", False, device), abs=0.02)
    assert steps[0].replays
    assert "goes on" not in capsys.readouterr().err


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("family", ["gru", "encoder"])
def test_recording_leaves_the_draws_of_dropout_alone(fit, steps, monkeypatch, family, device):
    replayed = fit(family, True, device, dropout=0.3)
    monkeypatch.setattr(static_step, "_MOST_GRAPHS", 0)
    assert fit(family, True, device, dropout=0.3) == pytest.approx(
        replayed, abs=1e-6 if device == "cpu" else 1e-3
    )
    assert [bool(step.replays) for step in steps] == [True, False]


@pytest.mark.parametrize("family", ["gru", "encoder"])
def test_a_step_reads_no_value_back_to_the_host(fit, monkeypatch, family):
    step, found = StaticStep._step, []

    def watched(self, batch):
        with HostReads() as reads:
            step(self, batch)
        found.append(reads.found)

    monkeypatch.setattr(StaticStep, "_step", watched)
    fit(family, True, heads=True, dropout=0.1)
    assert found == [[]] * 8


def test_no_step_runs_outside_the_stream_of_the_captures(fit, steps, monkeypatch):
    step, callers = StaticStep._step, set()

    def watched(self, batch):
        callers.add(Path(sys._getframe(1).f_code.co_filename).name)
        step(self, batch)

    monkeypatch.setattr(StaticStep, "_step", watched)
    monkeypatch.setattr(static_step, "_MOST_GRAPHS", 1)
    fit("encoder", True)
    assert callers
    assert "static_step.py" not in callers


def fail(*_, **__):
    raise RuntimeError("operation not permitted\nand more")


def exhausted(self, work):
    raise torch.OutOfMemoryError("CUDA out of memory")


@pytest.mark.parametrize(
    ("owner", "name", "fault", "line"),
    [
        (TracedGraphs, "record", fail, "without CUDA graphs: operation not permitted."),
        (TracedGraphs, "record", lambda *_: lambda: None, "without CUDA graphs: a replayed step differs"),
        (TracedGraphs, "record", exhausted, "short of memory"),
        (torch, "compile", lambda *_, **__: fail, "without compiled layers: operation not permitted."),
        (StaticStep, "_step", fail, "without fixed shapes"),
    ],
)
def test_a_failure_costs_one_line_and_no_accuracy(fit, steps, monkeypatch, capsys, owner, name, fault, line):
    expected = fit("encoder", False)
    monkeypatch.setattr(owner, name, fault)
    monkeypatch.setattr(training, "_WORTH_COMPILING", 0 if name == "compile" else np.inf)
    for _ in range(2):
        assert fit("encoder", True) == pytest.approx(expected, abs=1e-4)
    said = " ".join(capsys.readouterr().err.split())
    assert line in said
    assert said.count("goes on") == 1


def test_a_failed_capture_leaves_the_draws_of_dropout_alone(fit, steps, monkeypatch):
    expected = fit("gru", True, dropout=0.3)
    monkeypatch.setattr(TracedGraphs, "record", lambda _, work: fail(work()))
    assert fit("gru", True, dropout=0.3) == pytest.approx(expected, abs=1e-6)


def test_layers_that_failed_to_compile_are_not_tried_again(fit, steps, monkeypatch):
    attempts = []
    monkeypatch.setattr(torch, "compile", lambda *_, **__: fail(attempts.append(len(steps))))
    monkeypatch.setattr(training, "_WORTH_COMPILING", 0)
    for _ in range(2):
        fit("encoder", True, epochs=1)
    assert attempts == [1]


@pytest.mark.parametrize("device", DEVICES)
def test_layers_are_compiled_once_for_all_fits(fit, steps, monkeypatch, capsys, device):
    compile_, graphs = torch.compile, []

    def count(graph, _inputs):
        graphs.append(graph)
        return graph

    if device == "cpu":  # generating C++ would take a minute
        monkeypatch.setattr(
            torch, "compile", lambda work, **options: compile_(work, backend=count, **options)
        )
        monkeypatch.setattr(static_step, "_MOST_GRAPHS", 0)
    expected = fit("encoder", True, device)
    assert not graphs
    monkeypatch.setattr(training, "_WORTH_COMPILING", 0)
    for _ in range(2):
        assert fit("encoder", True, device) == pytest.approx(expected, abs=1e-3)
    assert len(graphs) == (device == "cpu")
    assert "goes on" not in capsys.readouterr().err


def test_the_plain_error_of_mps_counts_as_lack_of_memory():
    def allocate():
        raise RuntimeError("MPS backend out of memory (MPS allocated: 17 GB)")

    assert memory.if_it_fits(allocate) is None
    with pytest.raises(RuntimeError, match="not permitted"):
        memory.if_it_fits(fail)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's malloc is tuned")
@pytest.mark.parametrize("ours", [False, True])
def test_malloc_is_tuned_in_our_own_processes_alone(monkeypatch, ours):
    monkeypatch.setattr(cores, "_claimed", ours)
    with memory.keeping_freed_memory():
        assert memory._keeping.locked() == ours
