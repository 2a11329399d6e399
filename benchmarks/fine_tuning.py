"""Fine-tuning speed and memory beside the Hugging Face Trainer at its best.

The Trainer gets mixed precision, fused AdamW and length grouping. Its own sampler groups the whole corpus,
and the batches at evenly spaced quantiles of length stand for that epoch. Dissensus gets the same posts, and
draws its batches from them at random. Each loop has a process of its own and runs two epochs over these
posts, of which the last is timed.

With CUDA each runs three epochs, and two loops are added: the Trainer compiled with CUDA graphs, on posts
that are padded to one length, and Dissensus with the compiled layers of a long study. The ratios are to the
quickest Trainer. The whole fit includes loading and compiling, each from an empty compiler cache.

The limit is the speed at which 6 operations per token and layer weight would run at the median rate of a
large matrix product, which is measured before and after each encoder's loops.

    python benchmarks/fine_tuning.py --data dataset.json
"""

import os
import statistics
import tempfile
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import harness
from harness import BATCH, MAX_LENGTH, Machine, Posts, clock, in_own_process

STEPS = {"cpu": 10, "mps": 30, "cuda": 400}


class Timing(NamedTuple):
    last_epoch: float
    whole_fit: float
    memory: str


class Sample(NamedTuple):
    posts: Posts  # in the order of the Trainer's batches
    tokens: int
    operations: float


def draw_sample(checkpoint: str, posts: Posts, steps: int) -> Sample:
    import torch
    import transformers
    from transformers.trainer_pt_utils import LengthGroupedSampler

    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    lengths = [
        len(ids) for ids in tokenizer(posts.texts, truncation=True, max_length=MAX_LENGTH)["input_ids"]
    ]
    order = list(LengthGroupedSampler(BATCH, lengths=lengths, generator=torch.Generator().manual_seed(0)))
    batches = [order[start : start + BATCH] for start in range(0, len(order) - BATCH + 1, BATCH)]
    batches.sort(key=lambda rows: -max(lengths[row] for row in rows))
    rows = [row for step in range(steps) for row in batches[int((step + 0.5) / steps * len(batches))]]
    config = transformers.AutoConfig.from_pretrained(checkpoint)
    width = config.hidden_size
    weights = config.num_hidden_layers * (4 * width**2 + 2 * width * config.intermediate_size)
    tokens = sum(lengths[row] for row in rows)
    return Sample(posts.take(rows), tokens, 6 * weights * tokens)


def product_rates(machine: Machine) -> list[float]:
    """Operations per second, for each product in about a second of them."""
    import torch

    from dissensus.cores import claim_process
    from dissensus.models.neural.memory import keeping_freed_memory

    claim_process()
    size = 8192 if machine.device == "cuda" else 2048
    left, right = torch.randn(2, size, size, device=machine.device).to(getattr(torch, machine.dtype))
    times = []
    with keeping_freed_memory():  # page faults would lower the limit
        while len(times) < 8 or times[-1] - times[2] < 1:
            torch.nn.functional.linear(left, right)
            times.append(clock())
    return [2 * size**3 / (end - start) for start, end in pairwise(times[2:])]


def timed(loop: Callable[..., float], *arguments: object) -> Timing:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        start = clock()
        return Timing(loop(*arguments), clock() - start, harness.peak_memory())


def time_dissensus(checkpoint: str, posts: Posts, machine: Machine, epochs: int, compiled: bool) -> float:
    from dissensus.models.base import Callback

    class Stopwatch(Callback):
        def curve(self, step: int, **values: float) -> None:
            if step == epochs - 1 and "epoch_val_loss" in values:
                self.start = clock()

        def progress(self, done: int, total: int) -> None:
            if done == total:
                self.seconds = clock() - self.start

    watch = Stopwatch()
    harness.fit_dissensus(checkpoint, posts, epochs, watch, planned_fits=10**6 if compiled else 1)
    return watch.seconds


def time_trainer(checkpoint: str, posts: Posts, machine: Machine, epochs: int, compiled: bool) -> float:
    import transformers

    class Stopwatch(transformers.TrainerCallback):
        def on_epoch_begin(self, *_, **__) -> None:
            self.start = clock()

        def on_epoch_end(self, *_, **__) -> None:
            self.seconds = clock() - self.start

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        checkpoint, num_labels=len(posts.classes)
    )
    padding = "max_length" if compiled else False
    rows = [
        {**tokenizer(text, truncation=True, padding=padding, max_length=MAX_LENGTH), "labels": label}
        for text, label in zip(posts.texts, posts.labels, strict=True)
    ]
    watch = Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            per_device_train_batch_size=BATCH,
            num_train_epochs=epochs,
            learning_rate=2e-5,
            train_sampling_strategy="sequential",  # the posts come grouped
            optim="adamw_torch_fused",
            bf16=machine.dtype == "bfloat16",
            fp16=machine.dtype == "float16",
            use_cpu=machine.device == "cpu",
            logging_nan_inf_filter=False,  # it waits for the GPU in each step
            torch_compile_mode="reduce-overhead" if compiled else None,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(
            model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[watch]
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    return watch.seconds


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--steps", type=int, help="timed steps; by default 10 on a CPU and 400 with CUDA")
    options = parser.parse_args()
    posts, machine = in_own_process(harness.survey, options.data)
    steps = options.steps or STEPS[machine.device]
    epochs, modes = (3, [False, True]) if machine.device == "cuda" else (2, [False])
    print(f"{machine.name}, {machine.dtype}, {steps} steps of {BATCH} posts\n")
    harness.print_head(
        "Encoder",
        "Tokens per post",
        "Limit, GFLOP/s",
        "Loop",
        "Posts per second",
        "Against the `Trainer`",
        "Share of the limit",
        "Whole fit",
        "Peak memory",
    )
    after = in_own_process(product_rates, machine)
    for checkpoint in options.checkpoints.split(","):
        sample = in_own_process(draw_sample, checkpoint, posts, steps)
        before, count = after, len(sample.posts.texts)
        peers, ours = (
            {
                name + ", compiled" * compiled: in_own_process(
                    timed, loop, checkpoint, sample.posts, machine, epochs, compiled
                )
                for compiled in modes
            }
            for name, loop in (("`Trainer`", time_trainer), ("Dissensus", time_dissensus))
        )
        peer = min(timing.last_epoch for timing in peers.values())
        after = in_own_process(product_rates, machine)
        limit = statistics.median(before + after)
        for loop, (seconds, whole, memory) in (peers | ours).items():
            harness.print_row(
                f"`{checkpoint}`",
                f"{sample.tokens / count:.1f}",
                f"{limit / 1e9:,.0f}",
                loop,
                f"{count / seconds:.1f}",
                f"{peer / seconds:.2f}x",
                f"{sample.operations / seconds / limit:.0%}",
                f"{whole:.0f} s",
                memory,
            )


if __name__ == "__main__":
    main()
