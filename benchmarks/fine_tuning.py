"""Fine-tuning speed and memory beside the Hugging Face Trainer with its defaults.

Both train the same checkpoint on the same seeded sample of a corpus, in batches of 32, each in a process of
its own. The Trainer pads each batch to its longest text. The first two steps of each are not timed.

    python benchmarks/fine_tuning.py --data dataset.json
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from dissensus import read_corpus
from dissensus.corpus.download import fetch
from dissensus.corpus.tally import tally
from dissensus.models import model_class
from dissensus.models.base import Examples, Setup, Watcher
from dissensus.studies.loading import load_study

BATCH = 32
UNTIMED = 2


class Stopwatch(Watcher):
    def __init__(self) -> None:
        self.times: list[float] = []

    def progress(self, done: int, total: int) -> None:
        self.times.append(time.perf_counter())

    def rate(self) -> float:
        return BATCH * (len(self.times) - UNTIMED) / (self.times[-1] - self.times[UNTIMED - 1])


def sample(data: str, steps: int) -> tuple[Examples, Setup]:
    corpus = read_corpus(Path(data) if data else fetch(load_study("ambiguity").corpus.download))
    items = corpus.items.sample(BATCH * (steps + UNTIMED), random_state=0)
    labels = tally(corpus.votes, items["item_id"], corpus.classes).counts.argmax(axis=1)
    return Examples(items, np.eye(len(corpus.classes))[labels]), Setup(classes=corpus.classes)


def with_dissensus(checkpoint: str, examples: Examples, setup: Setup, watch: Stopwatch, mixed: bool) -> str:
    settings = {"checkpoint": checkpoint, "epochs": 1, "batch_size": BATCH, "mixed_precision": mixed}
    model = model_class("encoder")(setup, settings)
    model.fit(examples, examples.take(np.arange(4)), watch)
    return model.device


def with_trainer(checkpoint: str, examples: Examples, setup: Setup, watch: Stopwatch) -> str:
    import transformers

    class Callback(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **_) -> None:
            watch.progress(state.global_step, state.max_steps)

    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        checkpoint, num_labels=len(setup.classes)
    )
    rows = [
        {**tokenizer(text, truncation=True, max_length=128), "labels": int(label)}
        for text, label in zip(examples.texts(setup.cleaning), examples.labels, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder, per_device_train_batch_size=BATCH, num_train_epochs=1, report_to=[]
        )
        transformers.Trainer(
            model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[Callback()]
        ).train()
    return f"{arguments.device.type} float32"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="", help="a corpus; HateXplain is downloaded if it is left out")
    parser.add_argument("--checkpoint", default="albert/albert-base-v2")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--only", choices=["trainer", "dissensus", "dissensus-fp32"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        watch = Stopwatch()
        given = options.checkpoint, *sample(options.data, options.steps), watch
        device = (
            with_trainer(*given)
            if options.only == "trainer"
            else with_dissensus(*given, options.only == "dissensus")
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print("\n" + json.dumps([device, watch.rate(), peak / 1e9]))
        return

    print("| Loop | Device | Posts per second | Against the Trainer | Peak memory |\n|---|---|---|---|---|")
    baseline = None
    for name in ("trainer", "dissensus", "dissensus-fp32"):
        output = subprocess.check_output([sys.executable, *sys.argv, "--only", name], text=True)
        device, rate, peak = json.loads(output.splitlines()[-1])
        baseline = baseline or rate
        print(f"| {name} | {device} | {rate:.1f} | {rate / baseline:.1f}x | {peak:.1f} GB |", flush=True)


if __name__ == "__main__":
    main()
