"""How the classical study grows with the corpus, and `compare` with the store.

python benchmarks/study_scale.py corpus --data dataset.json
python benchmarks/study_scale.py store
"""

import argparse
import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from commands import DISSENSUS, measure
from harness import print_head, print_row

from dissensus.studies.loading import bundled_studies

CLASSICAL = ("lr", "rf", "lgbm")


def enlarge(data: Path, times: int, out: Path) -> None:
    """Simulated posts: each copy keeps a post's votes, and has a third of its words exchanged.

    One exchanged word in ten is new, so that the vocabulary grows as a real one would.
    """
    posts, draw = json.loads(data.read_bytes()), random.Random(0)
    words = [word for post in posts.values() for word in post["post_tokens"]]

    def other_word() -> str:
        return draw.choice(words) + (draw.choice("abcdefghij") if draw.random() < 0.1 else "")

    copies = {
        f"{copy}x{post_id}": {
            "annotators": post["annotators"],
            "post_tokens": [other_word() if draw.random() < 1 / 3 else word for word in post["post_tokens"]],
        }
        for copy in range(times)
        for post_id, post in posts.items()
    }
    out.write_text(json.dumps(copies))


def corpus_scale(folder: Path, data: Path, times: int) -> None:
    study = yaml.safe_load(bundled_studies()["ambiguity"].read_bytes())
    study["corpus"] = {"layout": "hatexplain", "path": "simulated.json", "simulated": True}
    (folder / "large.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    enlarge(data, times, folder / "simulated.json")
    sizes = [
        ["ambiguity", "--data", data, "--home", folder / "1"],
        [folder / "large.yaml", "--home", folder / "n"],
    ]
    steps = [("curate", ""), *(("tune", model) for model in CLASSICAL)]
    steps += [(step, ",".join(CLASSICAL)) for step in ("evaluate", "compare", "register")]
    print_head("Step", "HateXplain", f"{times} times, simulated", "Ratio of CPU time")
    for step, models in steps:
        usual, large = (
            measure(DISSENSUS, step, *size, "--models", models, "--conditions", "binary-majority")
            for size in sizes
        )
        cells = [f"{cost.cpu_seconds:.0f} s, {cost.gigabytes:.1f} GB" for cost in (usual, large)]
        print_row(
            f"{step} {models}" if step == "tune" else step,
            *cells,
            f"{large.cpu_seconds / usual.cpu_seconds:.1f}",
        )


def store_scale(folder: Path, counts: list[int]) -> None:
    """Real trials of one search, which `compare` has to read page by page."""
    study = yaml.safe_load(bundled_studies()["demo"].read_bytes())
    study["models"]["lr"] = {"family": "lr", "random": {"C": {"low": 0.01, "high": 10.0, "log": True}}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    options = [folder / "study.yaml", "--home", folder, "--models", "lr", "--conditions", "binary-pure"]
    measure(DISSENSUS, "curate", *options)
    print_head("Trials in the store", "`tune`, per added trial", "`compare`")
    for before, count in zip([0, *counts], counts, strict=False):
        tune = measure(DISSENSUS, "tune", *options, "--trials", count)
        measure(DISSENSUS, "evaluate", *options)
        compare = measure(DISSENSUS, "compare", *options)
        if f",{count}," not in (folder / "reports" / "demo" / "costs.csv").read_text():
            raise SystemExit(f"the report does not count {count} trials")
        print_row(
            f"{count:,}",
            f"{tune.cpu_seconds / (count - before):.2f} s, {tune.gigabytes:.1f} GB",
            f"{compare.cpu_seconds:.0f} s, {compare.gigabytes:.1f} GB",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["corpus", "store"])
    parser.add_argument("--data", type=Path, help="HateXplain's dataset.json")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--trials", type=int, nargs="+", default=[50, 500, 5_000])
    options = parser.parse_args()
    if options.what == "corpus" and not options.data:
        parser.error("'corpus' needs --data")
    with TemporaryDirectory() as folder:
        if options.what == "corpus":
            corpus_scale(Path(folder), options.data.resolve(), options.times)
        else:
            store_scale(Path(folder), options.trials)


if __name__ == "__main__":
    main()
