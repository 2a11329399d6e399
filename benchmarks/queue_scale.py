"""Time `queue votes` on simulated votes, and `queue new` on simulated reviews. The time is CPU time."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import print_head, print_row

from dissensus.corpus.simulated import simulate_corpus


def timed(folder: Path, *arguments: str) -> str:
    process = subprocess.Popen(
        [sys.executable, "-m", "dissensus", *arguments], cwd=folder, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def write_votes(path: Path, size: int, each: int) -> None:
    random = np.random.default_rng(0)
    item = np.arange(size) // each
    shares = random.dirichlet([1, 0.5, 0.3], item[-1] + 1).cumsum(axis=1)[item]
    votes = {
        "id": item,
        "text": "simulated text " + pd.Series(item).astype("str"),
        "worker": (random.integers(2000, size=len(shares))[item] + np.arange(size) % each) % 2000,
        "label": np.array(["a", "b", "c"])[(random.random((size, 1)) > shares[:, :2]).sum(axis=1)],
    }
    pd.DataFrame(votes).to_csv(path, index=False)


def write_texts(path: Path, size: int) -> None:
    random = np.random.default_rng(0)
    reviews = simulate_corpus(20_000, seed=1).items["text"].sample(size, replace=True, random_state=random)
    names = pd.Series(random.integers(100_000, size=size)).astype("str")
    (reviews.reset_index(drop=True) + " Guest g" + names).rename("text").to_csv(path, index=False)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    sizes = options.parse_args().rows
    columns = "--item", "id", "--annotator", "worker", "--label", "label"
    print_head("Command", *(f"{size:,} rows" for size in sizes))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for each in (3, 1):
            times = []
            for size in sizes:
                write_votes(folder / "votes.csv", size, each)
                times.append(
                    timed(folder, "queue", "votes", "votes.csv", *columns, "--budget=10000", "--out=q.csv")
                )
            print_row(f"`queue votes`, {each} an item", *times)
        timed(folder, "run", "demo", "--models", "lr", "--conditions", "multiclass-majority")
        model, times = "models:/demo-multiclass-majority@champion", []
        for size in sizes:
            write_texts(folder / "texts.csv", size)
            times.append(timed(folder, "queue", "new", model, "texts.csv", "--budget=1000", "--out=q.csv"))
        print_row("`queue new`", *times)


if __name__ == "__main__":
    main()
