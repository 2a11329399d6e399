"""Time and memory of sampling a generated file with the size and layout of Jigsaw's 2019 train.csv.

python benchmarks/jigsaw_scale.py [--rows 1800000]
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import dissensus

FULL_ROWS = 1_800_000
FULL_SAMPLE = {"non-toxic": 34_283, "toxic": 5_717}
BATCH_ROWS = 50_000
SUBTYPES = ("severe_toxicity", "obscene", "identity_attack", "insult", "threat", "sexual_explicit")
REACTIONS = ("funny", "wow", "sad", "likes", "disagree")
IDENTITIES = 24
WORDS = (
    "the",
    "council",
    "voted",
    "on",
    "a",
    "new",
    "bridge,",
    "and",
    '"nobody"',
    "expected",
    "rain\n",
    "café",
)


def generate(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    # About 300 characters a comment, with commas, quotes and line breaks.
    texts = pa.array([" ".join(random.choice(WORDS, random.integers(5, 105))) for _ in range(5_000)])
    with path.open("wb") as file:
        for start in range(0, rows, BATCH_ROWS):
            size = min(BATCH_ROWS, rows - start)
            voters = random.choice([4, 5, 6, 10, 70], size)
            unrated = random.random(size) < 0.78
            columns = {
                "id": np.arange(start, start + size),
                "target": random.binomial(voters, random.beta(0.3, 2.5, size)) / voters,
                "comment_text": texts.take(random.integers(0, len(texts), size)),
                **{name: random.binomial(voters, 0.02) / voters for name in SUBTYPES},
                **{f"identity_{n}": pa.array(np.zeros(size), mask=unrated) for n in range(IDENTITIES)},
                "created_date": ["2016-01-01 10:50:41.987077+00"] * size,
                "publication_id": random.integers(1, 100, size),
                "parent_id": pa.array(random.integers(0, rows, size), mask=random.random(size) < 0.4),
                "article_id": random.integers(0, rows // 25 + 1, size),
                "rating": random.choice(["approved", "rejected"], size),
                **{name: random.poisson(1, size) for name in REACTIONS},
                "identity_annotator_count": np.where(unrated, 0, 4),
                "toxicity_annotator_count": voters,
            }
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=start == 0))


def measure(path: Path, sample: dict[str, int]) -> dict[str, float]:
    start = time.perf_counter()
    corpus = dissensus.read_corpus(path, layout="jigsaw", sample=sample)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "items": len(corpus.items),
        "seconds": round(time.perf_counter() - start, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=FULL_ROWS)
    rows = parser.parse_args().rows
    sample = {name: max(1, size * rows // FULL_ROWS) for name, size in FULL_SAMPLE.items()}
    # A fresh process for each step, so that the peak is the reader's alone.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        path = Path(folder) / "train.csv"
        pool.submit(generate, path, rows).result()
        figures = pool.submit(measure, path, sample).result()
        print(json.dumps({"rows": rows, "file_mb": round(path.stat().st_size / 2**20), **figures}))


if __name__ == "__main__":
    main()
