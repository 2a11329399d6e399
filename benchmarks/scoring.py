"""Scoring speed and memory beside `transformers.pipeline`, batched, with its defaults otherwise.

Both score the same seeded sample of a corpus from raw text, cut at the same length. Each has a process of its
own, and warms up on other posts. The last column is the median time of a call with one post.

    python benchmarks/scoring.py --data dataset.json
"""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import harness
from harness import BATCH, MAX_LENGTH, Posts, clock, in_own_process

POSTS = {"cpu": 384, "mps": 2_048, "cuda": 16_384}
SINGLE_POSTS = 20


class Timing(NamedTuple):
    posts_per_second: float
    memory: str
    single_seconds: float


def measure(score: Callable[[list[str]], object], warm_up: list[str], texts: list[str]) -> Timing:
    def seconds(batch: list[str]) -> float:
        start = clock()
        score(batch)
        return clock() - start

    score(warm_up)
    rate = len(texts) / seconds(texts)
    single = statistics.median(seconds([text]) for text in texts[:SINGLE_POSTS])
    return Timing(rate, harness.peak_memory(), single)


def store_model(checkpoint: str, posts: Posts, folder: Path) -> None:
    """One step of training: what the weights are has no bearing on the speed."""
    from dissensus.models import save_model

    save_model(harness.fit_dissensus(checkpoint, posts, epochs=1), folder)


def time_dissensus(folder: Path, warm_up: list[str], texts: list[str]) -> Timing:
    import pandas as pd

    from dissensus.cores import claim_process
    from dissensus.corpus.dataset import Inputs
    from dissensus.models import load_model

    claim_process()  # as `dissensus predict` does
    model = load_model(folder)
    return measure(lambda batch: model.predict_proba(Inputs(pd.DataFrame({"text": batch}))), warm_up, texts)


def time_pipeline(checkpoint: str, warm_up: list[str], texts: list[str]) -> Timing:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    classify = transformers.pipeline(
        "text-classification", checkpoint, batch_size=BATCH, truncation=True, max_length=MAX_LENGTH
    )
    return measure(classify, warm_up, texts)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--posts", type=int, help="timed posts; by default 384 on a CPU and 16,384 with CUDA")
    options = parser.parse_args()
    posts, machine = in_own_process(harness.survey, options.data)
    texts = posts.texts[: options.posts or POSTS[machine.device]]
    warm_up = posts.texts[-min(len(texts), 2 * BATCH) :]
    print(f"{machine.name}, {len(texts):,} posts; Dissensus in {machine.dtype}\n")
    harness.print_head(
        "Encoder", "Scorer", "Posts per second", "Against the pipeline", "Peak memory", "One post"
    )
    for checkpoint in options.checkpoints.split(","):
        peer = in_own_process(time_pipeline, checkpoint, warm_up, texts)
        with tempfile.TemporaryDirectory() as folder:
            in_own_process(store_model, checkpoint, posts.take([0, 1]), Path(folder))
            ours = in_own_process(time_dissensus, Path(folder), warm_up, texts)
        for scorer, timing in {"`pipeline`": peer, "Dissensus": ours}.items():
            harness.print_row(
                f"`{checkpoint}`",
                scorer,
                f"{timing.posts_per_second:.1f}",
                f"{timing.posts_per_second / peer.posts_per_second:.2f}x",
                timing.memory,
                f"{timing.single_seconds * 1000:.0f} ms",
            )


if __name__ == "__main__":
    main()
