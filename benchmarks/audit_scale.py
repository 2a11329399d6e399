"""Time `dissensus audit` on simulated CSV files of growing size, and in each delimited shape.

    python benchmarks/audit_scale.py [--votes 100000 1000000] [--repeats 3] [--shapes long mturk | all]

Each run is a fresh process that reads the file and writes the page. Needs Linux or macOS.
"""

import argparse
import json
import os
import shlex
import shutil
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
LONG = "--annotator annotator --label label"
SHAPES = {
    "long": f"votes.csv --item item {LONG}",
    "mturk": "votes.csv",
    "toloka": "votes.csv",
    "label-studio": "votes.csv",
    "doccano": ".",
    "file-per-annotator": ". --label label --annotator-from file",
    "texts-apart": f"votes.csv --texts texts.csv --item item {LONG} --annotator-file people.csv",
    "two-column-id": f"votes.csv --item page,line {LONG}",
    "one-hot": "votes.csv --item item --annotator annotator --counts 'label_*'",
    "equal-headers": "votes.csv --votes label",
    "counts": "votes.csv --counts harsh,mild,sharp",
    "vote-list": "votes.csv --vote-list label --annotator annotator",
    "survey": "votes.csv --questions 'Mood*'",
    "qualtrics": "votes.csv",
}


def simulated_votes(votes: int):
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
    return pd.DataFrame(
        {
            "item": [f"simulated-item-{row}" for row in rows],
            "text": np.array(texts, object)[rows],
            "annotator": [f"simulated-annotator-{voter}" for voter in voters],
            "label": np.array(["mild", "sharp", "harsh"])[np.digitize(perceived, [-0.3, 0.7])],
        }
    ).sample(frac=1, random_state=0)


def in_shape(votes, shape: str) -> dict:
    """The files, by name. A survey has 1,000 items, and files per annotator are three."""
    import numpy as np
    import pandas as pd

    votes = votes.assign(slot=votes.index % VOTES_PER_ITEM, number=votes.index // VOTES_PER_ITEM)
    long = votes[["item", "text", "annotator", "label"]]
    if shape in ("doccano", "file-per-annotator"):
        own = votes[["number", "text", "label"]].rename(columns={"number": "id"})
        own = own.assign(Comments="[]") if shape == "doccano" else own
        return {f"person-{slot}.csv": rows for slot, rows in own.groupby(votes["slot"])}
    if shape == "texts-apart":
        people = long[["annotator"]].drop_duplicates().assign(team=lambda people: people.index % 4)
        texts = long[["item", "text"]].drop_duplicates()
        return {"votes.csv": long.drop(columns="text"), "texts.csv": texts, "people.csv": people}
    if shape in ("survey", "qualtrics"):
        captions = "Mood of this post? - " + votes["text"].drop_duplicates()[:1000]
        table = pd.DataFrame(votes["label"].to_numpy().reshape(-1, 1000), columns=captions)
        if shape == "qualtrics":
            table = pd.DataFrame(np.vstack([captions, table])).add_prefix("Q1_").copy()
            table = table.assign(ResponseId=["Response ID", *range(len(table) - 1)], Status="IP Address")
        return {"votes.csv": table}

    def named(*names: str, **more):
        return long.set_axis(names, axis=1).assign(**more)

    def wide(values: str):
        return votes.pivot(index="text", columns="slot", values=values).fillna("")

    def listed(values: str):
        return (
            wide(values)[0].str.cat([wide(values)[n] for n in range(1, VOTES_PER_ITEM)], ";").str.strip(";")
        )

    make = {
        "long": lambda: long,
        "mturk": lambda: named("HITId", "Input.text", "WorkerId", "Answer.mood", AssignmentStatus="Approved"),
        "toloka": lambda: named("ASSIGNMENT:task_id", "INPUT:text", "ASSIGNMENT:worker_id", "OUTPUT:mood"),
        "label-studio": lambda: named("id", "text", "annotator", "mood", annotation_id=votes.index),
        "two-column-id": lambda: long.iloc[:, 1:].assign(page=votes["number"] // 9, line=votes["number"] % 9),
        "one-hot": lambda: pd.get_dummies(long, columns=["label"], dtype=int),
        "equal-headers": lambda: wide("label").set_axis(["label"] * VOTES_PER_ITEM, axis=1).reset_index(),
        "counts": lambda: votes.groupby(["text", "label"]).size().unstack(fill_value=0).reset_index(),
        "vote-list": lambda: pd.DataFrame({key: listed(key) for key in ("label", "annotator")}).reset_index(),
    }
    return {"votes.csv": make[shape]()}


def write_simulated_votes(folder: Path, votes: int, shape: str) -> None:
    folder.mkdir()
    for name, table in in_shape(simulated_votes(votes), shape).items():
        table.to_csv(folder / name, index=False)


def measure(data: Path, votes: int, shape: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak resident gigabytes of one audit."""
    out = data / "audit"
    command = [sys.executable, "-m", "dissensus", "audit", *shlex.split(SHAPES[shape]), "--out", out]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=data)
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
    parser.add_argument("--shapes", nargs="+", default=["long"], choices=[*SHAPES, "all"])
    options = parser.parse_args()

    print("| Shape | Simulated votes | Files, MB | Wall, s | CPU, s | Peak memory, GB |\n" + "|---" * 6 + "|")
    is_over = False
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES if "all" in options.shapes else options.shapes:
            for votes in sorted(options.votes):
                data = Path(folder) / "simulated"
                # A child's peak memory starts from its parent's, so this process has to stay small.
                with ProcessPoolExecutor(1) as generator:
                    generator.submit(write_simulated_votes, data, votes, shape).result()
                size = sum(file.stat().st_size for file in data.iterdir()) / 1e6
                runs = [measure(data, votes, shape) for _ in range(options.repeats)]
                wall, cpu, peak = (statistics.median(run) for run in zip(*runs, strict=True))
                print(
                    f"| {shape} | {votes:,} | {size:.0f} | {wall:.1f} | {cpu:.1f} | {peak:.2f} |", flush=True
                )
                is_over |= votes <= 1_000_000 and (wall > MOST_SECONDS or peak > MOST_GIGABYTES)
                shutil.rmtree(data)
    if is_over:
        sys.exit(f"Over the target of {MOST_SECONDS} s and {MOST_GIGABYTES} GB for a million votes.")


if __name__ == "__main__":
    main()
