"""Each command beside its Python twin, on the first 500 items of a corpus and on all of it.

    python benchmarks/every_command.py MP_train.json

The model is `lr` of one condition. Times are CPU seconds: the command's with its start-up, and the
function's in a process that has made the same call before.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import DISSENSUS, measure
from harness import print_head, print_row

import dissensus

COLUMNS = {"item": "item_id", "annotator": "annotator", "label": "label"}
SMALL = 500


def uses(folder: Path) -> dict[str, tuple[list[object], Callable[[], object] | None]]:
    votes, study, texts, judged = (folder / name for name in ("v.csv", "v.yaml", "texts.csv", "judged.csv"))
    named, home = [f"--{key}={value}" for key, value in COLUMNS.items()], ["--home", folder]
    model, queue = "models:/v-majority@champion", ["--budget", 100, "--out"]
    plan = {"models": ["lr"], "conditions": ["majority"]}
    lines = texts.read_text().splitlines()[1:]
    return {
        "audit": (["audit", votes, *named, *home], lambda: dissensus.audit(votes, **COLUMNS)),
        "init": (
            ["init", votes, *named, "--out", study],
            lambda: dissensus.init(votes, study, force=True, **COLUMNS),
        ),
        "run": (
            ["run", study, "--models=lr", "--conditions=majority", "--promote", *home],
            lambda: dissensus.run(study, home=folder / "python", **plan),
        ),
        "predict": (
            ["predict", model, texts, "--out", folder / "answers.csv", *home],
            lambda: dissensus.load(model, home=folder).answer(lines),
        ),
        "predict --explain": (
            ["predict", model, texts, "--explain", "--out", folder / "why.csv", *home],
            None,
        ),
        "assess": (["assess", model, votes, *named, "--keep-seen", *home], None),
        "queue votes": (
            ["queue", "votes", votes, *named, *queue, folder / "1.csv"],
            lambda: dissensus.queue_votes(votes, 100, **COLUMNS),
        ),
        "queue doubts": (
            ["queue", "doubts", study, *queue, folder / "2.csv", *home],
            lambda: dissensus.queue_doubts(study, 100, home=folder),
        ),
        "judge": (
            ["judge", votes, *named, "--candidates", judged],
            lambda: dissensus.judge(votes, [str(judged)], **COLUMNS),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    for name in ("text", "annotator", "label"):
        parser.add_argument(f"--{name}")
    options = {key: value for key, value in vars(parser.parse_args()).items() if value}
    corpus, cells = dissensus.read_corpus(options.pop("data"), **options), dict[str, list[str]]()
    for size in (SMALL, len(corpus.items)):
        with TemporaryDirectory() as name:
            folder, items = Path(name), corpus.items[["item_id", "text"]][:size]
            votes = corpus.votes[["item_id", "annotator", "label"]].merge(items)
            votes.to_csv(folder / "v.csv", index=False)
            votes.drop_duplicates("item_id")[["item_id", "label"]].to_csv(folder / "judged.csv", index=False)
            items["text"].str.replace(r"\s+", " ", regex=True).to_csv(folder / "texts.csv", index=False)
            for use, (arguments, call) in uses(folder).items():
                found = cells.setdefault(use, [])
                found.append(f"{measure(DISSENSUS, *arguments).cpu_seconds:.1f} s")
                for _ in range(bool(call) * (1 + (size == SMALL))):
                    shutil.rmtree(folder / "python", ignore_errors=True)
                    started = time.process_time()
                    call()
                found.append(f"{time.process_time() - started:.1f} s" if call else "")
    print_head("Use", f"{SMALL} items", "in Python", f"{len(corpus.items):,} items", "in Python")
    for use, found in cells.items():
        print_row(f"`{use}`", *found)


if __name__ == "__main__":
    main()
