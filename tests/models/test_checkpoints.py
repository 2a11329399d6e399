"""Tiny untrained models of the kinds that differ from BERT, and folders that are not whole."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import sentencepiece
import torch
import transformers
from safetensors.torch import load_file, save_file

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.errors import InputError
from dissensus.models import load_model, save_model
from dissensus.models.base import Callback, Setup
from dissensus.models.encoder import EncoderModel
from dissensus.models.neural.checkpoints import resolve_revision
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from tests.models.test_families import CLASSES, NEURAL, planted

WORDS = ["the", "soup", "was", "coffee", "lovely", "plain", "awful"]
SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
BERT_LIKE = {"intermediate_size": 32, "initializer_range": 0.1, "max_position_embeddings": 130}


def write_pieces(path, **options):
    """A SentencePiece model, which is all that some checkpoints have for a tokeniser."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*planted(0).table["text"], "<a/> mask pad"]),
        model_writer=model,
        vocab_size=60,
        hard_vocab_limit=False,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())


def write_checkpoint(kind, folder):
    if kind == "gpt2":
        tokenizer = transformers.GPT2Tokenizer().train_new_from_iterator(planted(0).table["text"], 300)
        tokenizer.save_pretrained(folder)
        options = {}
    elif kind == "xlnet":
        write_pieces(folder / "spiece.model", control_symbols=["<cls>", "<sep>", "<pad>", "<mask>"])
        options = {"d_inner": 32, "d_head": 16}
    elif kind == "t5":
        write_pieces(folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
        options = {"d_ff": 32, "d_kv": 16, "num_decoder_layers": 1}
    elif kind == "deberta-v2":  # which DeBERTa-v3 is
        special = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
        write_pieces(folder / "spm.model", pad_id=0, bos_id=1, eos_id=2, unk_id=3, **special)
        options = BERT_LIKE | {
            "relative_attention": True,
            "position_buckets": 16,
            "pos_att_type": ["p2c", "c2p"],
        }
    elif kind == "xlm-roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *(f"▁{word}" for word in WORDS), *"▁<>/aspdmk", "<mask>"]
        vocabulary = [(piece, 0.0 if len(piece) > 2 and piece[0] == "<" else -5.0) for piece in pieces]
        transformers.XLMRobertaTokenizer(vocab=vocabulary).save_pretrained(folder)
        options = BERT_LIKE
    else:
        merges = [f"{w[:n]} {w[n]}{'</w>' * (n == len(w) - 1)} 9\n" for w in WORDS for n in range(1, len(w))]
        (folder / "bpe.codes").write_text("".join(merges))
        (folder / "vocab.txt").write_text("".join(f"{word} 9\n" for word in WORDS))
        kind, options = "roberta", BERT_LIKE | {"tokenizer_class": "BertweetTokenizer"}
    config = transformers.AutoConfig.for_model(kind, **SIZES | options)
    config.save_pretrained(folder)
    config.vocab_size = len(transformers.AutoTokenizer.from_pretrained(folder))
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def new_model(folder, **settings):
    setup = Setup(classes=CLASSES, cleaning="light", long_texts="ends")
    return EncoderModel(setup, NEURAL | {"checkpoint": str(folder), "learning_rate": 0.005} | settings)


def asked(*texts):
    return Inputs(pd.DataFrame({"text": texts}))


@pytest.mark.parametrize(
    ("kind", "pooling"),
    [
        ("gpt2", "last"),
        ("xlnet", "last"),
        ("t5", "mean"),
        ("bertweet", "first"),
        ("deberta-v2", "first"),
        ("xlm-roberta", "first"),
    ],
)
def test_each_kind_learns_a_last_word_with_rationales_and_is_stored(tmp_path, kind, pooling):
    plain, test = planted(0), planted(1, 60)
    marks = [np.array([word == "awful" for word in text.split(" ")], int) for text in plain.table["text"]]
    train = Dataset.of(plain.table, plain.targets, rationale_masks=marks)
    model = new_model(write_checkpoint(kind, tmp_path), epochs=12)
    model.prepare()
    model.fit(train, test, Callback())
    assert model.pooling == pooling
    assert (model.predict_proba(test).argmax(axis=1) == test.labels).mean() > 0.95
    pairs = zip(model.tokenize(train), model.rationale_masks(train), strict=True)
    assert {model.tokenizer.decode(ids[mask == 1]).strip() for ids, mask in pairs} == {"", "awful"}

    special = set(model.tokenizer.all_special_ids) - {model.tokenizer.unk_token_id}
    spelt, empty = model.tokenize(asked(" ".join(model.tokenizer.all_special_tokens[:9]), "soup"))
    assert [token for token in spelt if token in special] == [token for token in empty if token in special]

    texts = [*test.table["text"], "", "soup " * 2000, "</s> <pad>"]
    save_model(model, tmp_path / "stored")
    alone = [load_model(tmp_path / "stored").predict_proba(asked(*part)) for part in (texts[:1], texts[1:])]
    assert np.concatenate(alone) == pytest.approx(model.predict_proba(asked(*texts)), abs=1e-4)


def rewrite_weights(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


def rewrite_config(folder, **changes):
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | changes)
    )


def foreign_tokenizer(folder):
    transformers.BertTokenizer(vocab={"[UNK]": 0} | {f"w{n}": n for n in range(1, 9_000)}).save_pretrained(
        folder
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: [file.unlink() for file in folder.glob("tokenizer*")], "tokeniser files are missing"),
        (foreign_tokenizer, "tokeniser is another model's"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), "tokeniser could not be loaded"),
        (
            lambda folder: rewrite_weights(folder, lambda all_: {f"net.{k}": v for k, v in all_.items()}),
            "lack 37 of the 37 weights.*'net.embeddings",
        ),
        (lambda folder: rewrite_config(folder, num_hidden_layers=3), "lack 16 of the 53 weights"),
        (lambda folder: rewrite_config(folder, num_hidden_layers=1), "does not describe.*layer.1"),
        (lambda folder: rewrite_config(folder, intermediate_size=8), "does not describe.*intermediate"),
        (lambda folder: (folder / "model.safetensors").write_text("cut short"), "model could not be loaded"),
        (lambda folder: (folder / "model.safetensors").unlink(), "model could not be loaded"),
    ],
)
def test_a_folder_that_is_not_whole_is_refused_with_its_cause(tiny_encoder, tmp_path, damage, cause):
    damage(shutil.copytree(tiny_encoder, tmp_path, dirs_exist_ok=True))
    with pytest.raises(InputError, match=cause):
        new_model(tmp_path).prepare()


def test_a_checkpoint_with_a_pretraining_head_and_no_pooler_is_whole(tiny_encoder, tmp_path):
    shutil.copytree(tiny_encoder, tmp_path, dirs_exist_ok=True)
    pretrained = transformers.BertForMaskedLM.from_pretrained(tiny_encoder)
    pretrained.save_pretrained(tmp_path)
    encoder = new_model(tmp_path).new_body(planted(0)).encoder
    torch.testing.assert_close(encoder.encoder.state_dict(), pretrained.bert.encoder.state_dict())


def test_a_search_stays_at_its_revision_when_another_is_published(
    tiny_encoder, tmp_path, write_study, runs_of, monkeypatch
):
    repository, first, second = tmp_path / "hub" / "models--someone--tiny", "1" * 40, "2" * 40
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def tune_after_publishing(commit, epsilon, **options):
        rewrite_config(
            shutil.copytree(tiny_encoder, repository / "snapshots" / commit), layer_norm_eps=epsilon
        )
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        resolve_revision.cache_clear()  # as in a new command
        run_steps(make_plan(path, **options), tmp_path, ("curate", "tune"))

    tiny = {"family": "encoder", "settings": {"checkpoint": "someone/tiny", "epochs": 1}}
    path = write_study(tmp_path, models={"tiny": tiny | {"random": {"dropout": [0, 0.1]}}, "new": tiny})
    tune_after_publishing(first, 1e-6, models="tiny", trials=1)
    tune_after_publishing(second, 1e-7, models="tiny,new", trials=2)
    trials = runs_of(tmp_path, "trial")
    assert [run.data.params["revision"] for run in trials] == [first, first, second]
    configs = [next(tmp_path.glob(f"**/{run.info.run_id}/**/encoder/config.json")) for run in trials]
    assert [json.loads(file.read_text())["layer_norm_eps"] for file in configs] == [1e-6, 1e-6, 1e-7]

    shutil.rmtree(repository / "snapshots" / first)
    with pytest.raises(InputError, match=f"at the revision {first}"):
        tune_after_publishing("3" * 40, 1e-8, models="tiny", trials=3)
