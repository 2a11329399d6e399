"""Load a pretrained encoder whole, or say why it cannot be."""

import inspect
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

import torch
import transformers

from dissensus.errors import InputError, first_line
from dissensus.models.family import POOLING_FILE
from dissensus.models.neural.tokenizing import save_tokenizer

# Loading a pretrained model without its pretraining head is the point here, and no cause for a warning.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

Pooling = Literal["first", "last", "mean"]
_SAMPLE = "The soup was lovely, but the waiter's coffee tasted awful."


class Checkpoint(NamedTuple):
    """What is known of an encoder that loads whole and runs."""

    parameters: int
    pooling: Pooling


@cache
def resolve_revision(name: str, revision: str | None) -> str | None:
    """The commit that a name and a branch stand for, once for a command. A folder has none."""
    if Path(name).is_dir():
        return None
    with _fetching(name, revision):
        return Path(transformers.utils.cached_file(name, "config.json", revision=revision)).parent.name


def load_checkpoint(name: str, revision: str | None) -> tuple[Any, Any]:
    """The tokeniser, and the part of the model that reads a text."""
    options = {"revision": revision, "trust_remote_code": False}
    with _fetching(name, revision):
        transformers.utils.cached_file(name, "config.json", revision=revision)
    with _refusing(name, "its model could not be loaded"):
        model, report = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True, **options
        )
    with _refusing(name, "its tokeniser could not be loaded"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    if fault := _fault_of_weights(model, report) or _fault_of_tokenizer(tokenizer, model.config):
        raise InputError(f"the encoder '{name}' cannot be used: {fault}")
    return tokenizer, without_decoder(model)


def trained_for_mean(name: str, revision: str | None) -> bool:
    """Whether sentence-transformers has left word that the checkpoint was trained on its states' mean."""
    with suppress(OSError, ValueError):  # most checkpoints have no such file
        stored = json.loads(
            Path(transformers.utils.cached_file(name, POOLING_FILE, revision=revision)).read_text()
        )
        return bool(stored.get("pooling_mode_mean_tokens")) or stored.get("pooling_mode") == "mean"
    return False


def without_decoder(model: Any) -> Any:
    takes_two_texts = "decoder_input_ids" in inspect.signature(model.forward).parameters
    return model.get_encoder() if takes_two_texts else model


def examine(name: str, revision: str | None) -> Checkpoint:
    """Load it, run it, and store its tokeniser, as a fit will. This draws no random numbers."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    return _examine(name, revision, tuple((file, file.stat().st_mtime_ns) for file in files if file.exists()))


@cache
def _examine(name: str, revision: str | None, _files: tuple) -> Checkpoint:
    with torch.random.fork_rng(devices=[]):
        tokenizer, encoder = load_checkpoint(name, revision)
    with _refusing(name, "it does not turn a text's tokens into vectors"):
        pooling = _pooling(tokenizer, encoder)
    with _refusing(name, "its tokeniser cannot be stored"), TemporaryDirectory() as folder:
        save_tokenizer(tokenizer, Path(folder))
        stored = transformers.AutoTokenizer.from_pretrained(folder)
        if stored(_SAMPLE)["input_ids"] != tokenizer(_SAMPLE)["input_ids"]:
            raise ValueError("the stored copy splits a text differently")
    return Checkpoint(encoder.num_parameters(), pooling)


@torch.no_grad()
def _pooling(tokenizer: Any, encoder: Any) -> Pooling:
    """Which states stand for a text: those that have seen all of it, and were pretrained for that."""
    ids = tokenizer(_SAMPLE)["input_ids"]
    pair = torch.tensor([ids, [*ids[:-1], int(not ids[-1])]])
    states = encoder(input_ids=pair, attention_mask=torch.ones_like(pair)).last_hidden_state
    if states.shape[1:] != (len(ids), encoder.config.hidden_size):
        raise ValueError(f"{len(ids)} tokens gave states of the shape {tuple(states.shape[1:])}")
    if torch.allclose(states[0, :-1], states[1, :-1], rtol=1e-5, atol=1e-6):  # a decoder never looks ahead
        return "last"
    if ids[0] in tokenizer.all_special_ids and tokenizer("")["input_ids"][:1] == ids[:1]:
        return "first"
    return "last" if ids[-1] == tokenizer.cls_token_id else "mean"


def _fault_of_weights(model: Any, report: dict[str, Any]) -> str:
    """transformers fills what a file lacks with random numbers, and only logs that."""
    used = {id(weights) for weights in without_decoder(model).parameters()}
    names = {name for name, weights in model.named_parameters() if id(weights) in used}
    # Many checkpoints come without the pooler, which is then learnt like the head.
    needed = {name for name in names if not name.startswith("pooler.")}
    if missing := sorted(needed & set(report["missing_keys"])):
        others = sorted(report["unexpected_keys"])
        return (
            f"its files lack {len(missing)} of the {len(needed)} weights of a {type(model).__name__}, "
            f"such as '{missing[0]}'{f', and hold others, such as {others[0]!r}' if others else ''}. "
            "Save the encoder itself with save_pretrained, without a wrapper."
        )
    kinds = {re.sub(r"\d+", "", name) for name in needed}
    spare = [
        name
        for name in report["unexpected_keys"]
        if re.sub(r"\d+", "", name.removeprefix(f"{model.base_model_prefix}.")) in kinds
    ]
    if unfit := sorted([*spare, *(name for name, *_ in report["mismatched_keys"] if name in names)]):
        return f"its config.json does not describe its weights, such as '{unfit[0]}'. Use its own."
    return ""


def _fault_of_tokenizer(tokenizer: Any, config: Any) -> str:
    """Without its files, transformers makes a tokeniser that knows the special tokens alone."""
    if not (size := getattr(config, "vocab_size", None)):
        return ""
    ids = set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids)
    if len(tokenizer) < size / 2 or len(ids) < 2:
        cause = f"its tokeniser files are missing or another model's: they give {len(tokenizer):,} tokens"
    elif max(ids) >= size:
        cause = f"its tokeniser is another model's: it has {len(tokenizer):,} tokens"
    else:
        return ""
    return f"{cause}, and the model has {size:,}. Save the model's own tokeniser there with save_pretrained."


@contextmanager
def _fetching(name: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        advice = (
            "Give the folder that save_pretrained wrote."
            if Path(name).is_dir()
            else "Check the path, or the name on huggingface.co. Without a network, download it elsewhere "
            "and give its folder as 'checkpoint'."
        )
        at = f" at the revision {revision}" if revision else ""
        raise InputError(
            f"the encoder '{name}'{at} could not be loaded: {first_line(error)}. {advice}"
        ) from None


@contextmanager
def _refusing(name: str, cause: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library on the way has errors of its own
        details = " ".join(str(error).split())[:300]
        raise InputError(f"the encoder '{name}' cannot be used: {cause} ({details})") from None
