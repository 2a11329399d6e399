"""Time `dissensus audit` on simulated long CSV files of growing size.

    python benchmarks/audit_scale.py [--votes 100000 1000000] [--repeats 3]

Each run is a fresh process that reads the file and writes the page. Needs Linux or macOS.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

VOTES_PER_ITEM = 3
VOTES_PER_ANNOTATOR = 200
WORDS_PER_TEXT = 24
MOST_SECONDS, MOST_GIGABYTES = 30, 2
COLUMNS = ["--item", "item", "--text", "text", "--annotator", "annotator", "--label", "label"]


def write_simulated_votes(path: Path, votes: int) -> None:
    """Texts of made-up words, all different, and annotators with thresholds of their own."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    items = -(-votes // VOTES_PER_ITEM)
    annotators = max(votes // VOTES_PER_ANNOTATOR, 10 * VOTES_PER_ITEM)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(random.choice(letters, random.integers(2, 8))) for _ in range(20_000)], object)
    texts = [" ".join(row).capitalize() + "." for row in random.choice(words, (items, WORDS_PER_TEXT))]
    # Steps that add up to less than a full turn give an item different annotators.
    steps = random.integers(1, annotators // VOTES_PER_ITEM, (items, VOTES_PER_ITEM)).cumsum(axis=1)
    voters = ((random.integers(0, annotators, (items, 1)) + steps) % annotators).ravel()[:votes]
    rows = np.arange(votes) // VOTES_PER_ITEM
    perceived = random.normal(size=items)[rows] + random.normal(0, 0.3, annotators)[voters]
    perceived += random.normal(0, 0.4, votes)
    pd.DataFrame(
        {
            "item": [f"simulated-item-{row}" for row in rows],
            "text": np.array(texts, object)[rows],
            "annotator": [f"simulated-annotator-{voter}" for voter in voters],
            "label": np.array(["mild", "sharp", "harsh"])[np.digitize(perceived, [-0.3, 0.7])],
        }
    ).sample(frac=1, random_state=0).to_csv(path, index=False)


def measure(data: Path, votes: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak resident gigabytes of one audit."""
    out = data.with_suffix("")
    command = [Path(sys.executable).with_name("dissensus"), "audit", data, *COLUMNS, "--out", out]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=data.parent)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode or json.loads((out / "audit.json").read_text())["votes"] != votes:
        sys.exit(f"The audit of {votes:,} votes failed or miscounted.")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--votes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3, help="the median run is reported")
    options = parser.parse_args()

    print("| Simulated votes | File, MB | Wall, s | CPU, s | Peak memory, GB |\n|---|---|---|---|---|")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for votes in sorted(options.votes):
            data = Path(folder) / f"simulated-{votes}.csv"
            # A child's peak memory starts from its parent's, so this process has to stay small.
            with ProcessPoolExecutor(1) as generator:
                generator.submit(write_simulated_votes, data, votes).result()
            runs = [measure(data, votes) for _ in range(options.repeats)]
            wall, cpu, peak = results[votes] = [statistics.median(run) for run in zip(*runs, strict=True)]
            print(f"| {votes:,} | {data.stat().st_size / 1e6:.0f} | {wall:.1f} | {cpu:.1f} | {peak:.2f} |")

    least, most = min(results), max(results)
    _, cpu_growth, peak_growth = (b / a for a, b in zip(results[least], results[most], strict=True))
    print(f"\n{most / least:g}x the votes: {cpu_growth:.1f}x the CPU time, {peak_growth:.1f}x the memory.")
    if most <= 1_000_000 and (results[most][0] > MOST_SECONDS or results[most][2] > MOST_GIGABYTES):
        sys.exit(f"Over the target of {MOST_SECONDS} s and {MOST_GIGABYTES} GB for a million votes.")


if __name__ == "__main__":
    main()
