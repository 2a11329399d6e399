"""What the encoder benchmarks share.

Nothing heavy is imported at the top of these scripts: Dissensus sets variables for OpenMP and oneDNN when it
is imported, and the peer must run without them.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")

BATCH = 32
MAX_LENGTH = 128
CHECKPOINTS = "albert/albert-base-v2,google-bert/bert-base-uncased"


class Posts(NamedTuple):
    texts: list[str]
    labels: list[int]
    classes: tuple[str, ...]

    def take(self, rows: list[int]) -> "Posts":
        return Posts([self.texts[row] for row in rows], [self.labels[row] for row in rows], self.classes)


class Machine(NamedTuple):
    device: str
    dtype: str  # the quickest number format that it has
    name: str


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--data", default="", help="a corpus; HateXplain is downloaded if it is left out")
    options.add_argument("--checkpoints", default=CHECKPOINTS, help="encoders, with commas between them")
    return options


def in_own_process(work: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def survey(data: str) -> tuple[Posts, Machine]:
    """The corpus in a seeded random order, and the hardware that Dissensus would choose."""
    import torch

    from dissensus import read_corpus
    from dissensus.corpus.download import fetch
    from dissensus.corpus.tally import tally
    from dissensus.models.neural.hardware import choose_hardware
    from dissensus.studies.loading import load_study

    corpus = read_corpus(Path(data) if data else fetch(load_study("ambiguity").corpus.download))
    items = corpus.items.sample(frac=1, random_state=0)
    labels = tally(corpus.votes, items["item_id"], corpus.classes).counts.argmax(axis=1)
    device, dtype = str(choose_hardware(mixed_precision=True)).split()
    name = (
        torch.cuda.get_device_name() if device == "cuda" else f"{device}, {torch.get_num_threads()} threads"
    )
    return Posts(items["text"].tolist(), labels.tolist(), corpus.classes), Machine(device, dtype, name)


def fit_dissensus(checkpoint: str, posts: Posts, epochs: int, callback=None, planned_fits: int = 1):
    """Texts are not cleaned, so that both sides get the same tokens."""
    import numpy as np
    import pandas as pd

    from dissensus.cores import claim_process
    from dissensus.corpus.dataset import Dataset
    from dissensus.models.base import Callback, Setup
    from dissensus.models.encoder import EncoderModel

    claim_process()  # as the command does
    examples = Dataset.of(pd.DataFrame({"text": posts.texts}), np.eye(len(posts.classes))[posts.labels])
    settings = {"epochs": epochs, "patience": None, "batch_size": BATCH, "max_length": MAX_LENGTH}
    model = EncoderModel(
        Setup(classes=posts.classes, cleaning="none"), {"checkpoint": checkpoint, **settings}
    )
    model.planned_fits = planned_fits
    model.fit(examples, examples.take(np.arange(2)), callback or Callback())
    return model


def clock() -> float:
    """The time at which the GPU, if there is one, has done all that it was asked to."""
    import torch

    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


def peak_memory() -> str:
    import torch

    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    gpu = f", GPU {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" if torch.cuda.is_available() else ""
    return f"{resident / 1e9:.1f} GB{gpu}"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|", flush=True)
