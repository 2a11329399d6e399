"""Several text fields, segment ids and mean pooling, against Hugging Face's own pairs and padded models."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from dissensus.corpus.dataset import Dataset
from dissensus.models import load_model, model_class, save_model
from dissensus.models.base import Callback, Setup
from dissensus.models.neural.encoder_body import EncoderBody
from dissensus.models.neural.pairs import JUDGED, PairTemplate
from dissensus.models.neural.rows import Rows, lay_out
from tests.models.test_neural import LENGTHS, draw_sequences, new_encoder
from tests.models.test_static_step import SIZES, HostReads

FIELDS = ("context", "reply")


@pytest.mark.parametrize("pooling", ["first", "mean"])
@pytest.mark.parametrize("kind", ["bert", "albert", "mpnet", "distilbert"])
def test_every_layout_gives_the_padded_models_vectors_and_gradients(kind, pooling):
    encoder, plain = new_encoder(kind, **SIZES.get(kind, {"intermediate_size": 48})), draw_sequences(LENGTHS)
    segments = [(np.arange(len(ids)) > len(ids) // 3).astype(int) for ids in plain]
    sequences = [ids + JUDGED * own for ids, own in zip(plain, segments, strict=True)]
    expected = []
    for ids, own in zip(plain, segments, strict=True):
        more = {"token_type_ids": torch.tensor(own)[None]} if kind in ("bert", "albert") else {}
        output = encoder(input_ids=torch.tensor(ids)[None], **more)
        first = output.get("pooler_output", output.last_hidden_state[:, 0])
        expected.append(first if pooling == "first" else output.last_hidden_state.mean(dim=1))
    expected, body = torch.cat(expected), EncoderBody(encoder, pooling).eval()
    direction, weights = (
        torch.randn_like(expected),
        [w for n, w in encoder.named_parameters() if "pooler" not in n],
    )
    rows = Rows(*map(torch.as_tensor, lay_out(sequences, True, body.pad_id)))
    with HostReads() as reads:
        on_rows = body.on_rows(rows, with_tokens=False)[0]
    assert body.takes_rows
    assert not reads.found
    gradients = torch.autograd.grad(expected, weights, direction)
    for ours in (body(sequences), on_rows):
        torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0)
        torch.testing.assert_close(
            torch.autograd.grad(ours, weights, direction), gradients, atol=2e-3, rtol=1e-3
        )


def test_a_pair_is_the_tokenisers_own_and_loses_its_context_first(tiny_encoder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    template, texts = PairTemplate.of(tokenizer), ["we came on monday", "the soup was awful"]
    ids = template.join(tokenizer(texts, add_special_tokens=False)["input_ids"])
    theirs = tokenizer(*texts, return_token_type_ids=True)
    assert [(ids % JUDGED).tolist(), (ids // JUDGED).tolist()] == [
        theirs["input_ids"],
        theirs["token_type_ids"],
    ]
    for length, context in {11: "we came on monday ", 9: "on monday ", 7: "", 5: ""}.items():
        kept = tokenizer.convert_ids_to_tokens((template.spare_judged(ids, length) % JUDGED).tolist())
        assert " ".join(kept) == f"[CLS] {context}[SEP] the soup was awful [SEP]"


@pytest.mark.parametrize("family", ["lr", "encoder"])
def test_a_word_counts_by_its_field_however_long_the_context(family, tiny_encoder, tmp_path):
    random, labels = np.random.default_rng(0), np.arange(200) % 2
    cues, filler = np.array(["lovely", "awful"]), ["the soup was " * n for n in random.integers(0, 30, 200)]
    table = pd.DataFrame({"context": np.char.add(filler, cues[1 - labels]), "reply": cues[labels]})
    items = Dataset.of(table, np.eye(2)[labels], text_fields=FIELDS)
    settings = {"checkpoint": str(tiny_encoder), "learning_rate": 5e-3, "epochs": 8, "max_length": 12}
    setup = Setup(classes=("0", "1"), text_fields=FIELDS, objective="log_loss")
    model = model_class(family)(setup, settings if family == "encoder" else {"ngrams": 1})
    model.fit(items, items, Callback())
    save_model(model, tmp_path)
    assert (load_model(tmp_path).predict_proba(items).argmax(axis=1) == labels).all()


@pytest.mark.parametrize(
    ("asked", "mode", "used"),
    [("trained", "mean", "mean"), ("trained", "cls", "first"), ("first", "mean", "first")],
)
def test_the_mean_is_pooled_where_the_checkpoint_was_trained_for_it(
    asked, mode, used, tiny_encoder, tmp_path
):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(f'{{"pooling_mode": "{mode}"}}')
    items = Dataset.of(pd.DataFrame({"text": ["lovely", "awful"]}), np.eye(2))
    model = model_class("encoder")(
        Setup(classes=("0", "1"), pooling=asked), {"checkpoint": str(folder), "epochs": 1}
    )
    model.fit(items, items, Callback())
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model").network.body.pooling == used
