"""Time and memory of `dissensus predict` on simulated reviews, with a logistic regression.

python benchmarks/predict_scale.py [--rows 100000 1000000] [--format csv]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

DISTINCT_REVIEWS = 5_000


def prepare(folder: Path, files: dict[Path, int]) -> None:
    import numpy as np

    from dissensus.corpus.dataset import Dataset
    from dissensus.corpus.simulated import CLASSES, simulate_corpus
    from dissensus.corpus.text import common_words
    from dissensus.models import model_class
    from dissensus.models.base import Callback, Setup
    from dissensus.serving.packaging import write_mlflow_model
    from dissensus.serving.predictor import Predictor
    from dissensus.stats.metric import Scored
    from dissensus.stats.review import Abstention, ReviewSpec

    corpus = simulate_corpus(DISTINCT_REVIEWS)
    labels = corpus.votes.groupby("item_id")["label"].first().map(CLASSES.index).to_numpy()
    examples = Dataset.of(corpus.items, np.eye(len(CLASSES))[labels])
    model = model_class("lr")(Setup(classes=CLASSES), {})
    model.fit(examples, examples, Callback())
    review = Abstention(ReviewSpec(), Scored(examples.truth, Predictor(model).predictions(examples)))
    write_mlflow_model(
        Predictor(model, review=review, known_words=common_words(corpus.items["text"])), folder / "model", {}
    )

    for path, rows in files.items():
        posts = corpus.items[["text"]].sample(rows, replace=True, random_state=0, ignore_index=True)
        posts.insert(0, "id", posts.index.astype("str").str.zfill(9))
        posts["text"] += " Visit " + posts["id"]  # no two alike, so that no cache and no compression helps
        if path.suffix == ".csv":
            posts.to_csv(path, index=False)
        elif path.suffix == ".jsonl":
            posts.to_json(path, orient="records", lines=True)
        else:
            posts.to_parquet(path, row_group_size=rows)


def measure(model: Path, path: Path) -> dict[str, float]:
    out = path.with_stem("answers")
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "dissensus", "predict", model, path, "--out", out])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("dissensus predict failed")
    return {
        "file_mb": round(path.stat().st_size / 2**20),
        "seconds": round(time.perf_counter() - start, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--format", choices=["csv", "jsonl", "parquet"], default="csv")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {folder / f"{rows}.{options.format}": rows for rows in options.rows}
        # A child's peak counts the size of its parent, so this process stays small.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(prepare, folder, files).result()
        for path, rows in files.items():
            print(json.dumps({"rows": rows, **measure(folder / "model", path)}), flush=True)


if __name__ == "__main__":
    main()
