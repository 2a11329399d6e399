"""Earlier releases stored no hashes, so their files are judged by what they hold before they are sealed."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from safetensors import safe_open

from dissensus.corpus.corpus import SPLITS
from dissensus.models import model_class
from dissensus.serving.packaging import CALIBRATION, read_mlflow_model
from dissensus.stats.predictions import Predictions
from dissensus.tracking.records import Run

# A fit and its logged model have the same bytes in these, if the same code wrote both.
SAME_IN_COPIES = (".safetensors", "booster.txt", "features.json", "vocabulary.json", ".whl")
_CURATION = [
    "summary.json",
    *(f"{s}/{name}.parquet" for s in SPLITS for name in ("items", "votes", "labels")),
]
_EVALUATION = ["predictions.parquet", "test.json", "confusion_matrix.png", "reliability.png"]
_MODEL = ["MLmodel", "requirements.txt", "python_env.yaml", "conda.yaml", CALIBRATION]


def _is_sound_curation(folder: Path, run: Run) -> bool:
    def agrees() -> bool:
        summary = json.loads((folder / "summary.json").read_bytes())
        items, votes, labels = (
            pd.concat(pd.read_parquet(folder / split / f"{name}.parquet") for split in SPLITS)
            for name in ("items", "votes", "labels")
        )
        counts = labels.groupby(["condition", "label"]).size()
        return (
            np.allclose([len(items), votes["weight"].sum()], [run.metrics["items"], run.metrics["votes"]])
            and (not summary.get("subgroup_columns") or (folder / "test" / "subgroups.parquet").is_file())
            and all(
                counts.get((name, label), 0) == count
                for name, described in summary["conditions"].items()
                for label, count in described["class_counts"].items()
            )
        )

    return _are_whole(folder, _CURATION) and _holds(agrees)


def _is_sound_evaluation(folder: Path, run: Run) -> bool:
    def agrees() -> bool:
        table = pd.read_parquet(folder / "predictions.parquet")
        tested = table[(table["split"] == "test") & table["label"].notna()]
        classes = json.loads((folder / "test.json").read_bytes())["classes"]
        decisions = Predictions.from_table(tested, pd.Index(tested["item_id"]), classes).decisions
        accuracy = (np.array(classes)[decisions] == tested["label"].to_numpy()).mean()
        sums = [table.filter(regex=f"^{kind}_").sum(axis=1) for kind in ("p", "raw")]
        return np.allclose(sums, 1, atol=0.02) and np.allclose(accuracy, run.metrics["test_accuracy"])

    expected = _EVALUATION + (["cross_fitted.parquet"] if "cross_fitted" in run.tags else [])
    return _are_whole(folder, expected) and _holds(agrees)


IS_SOUND: dict[str, Callable[[Path, Run], bool]] = {
    "curate": _is_sound_curation,
    "evaluate": _is_sound_evaluation,
    "compare": lambda folder, _: _are_whole(folder, ["report.html", "results.csv"]),
}


def is_sound_model(folder: Path) -> bool:
    """Raises InputError if this machine lacks a package that it would take to tell."""
    if not (_are_whole(folder, _MODEL) and any(folder.glob("wheels/*.whl"))):
        return False
    for description in folder.rglob("model.json"):
        if family := json.loads(description.read_bytes()).get("family"):
            model_class(family)
    return _holds(lambda: read_mlflow_model(folder) is not None)


def _are_whole(folder: Path, expected: list[str]) -> bool:
    files = [file for file in folder.rglob("[!.]*") if file.is_file()]
    return all((folder / name).is_file() for name in expected) and _holds(lambda: all(map(_is_whole, files)))


def _is_whole(file: Path) -> bool:
    with file.open("rb") as stream:  # one that may not be read raises here, and not as a library's error
        if file.name == "booster.txt":  # LightGBM would crash the process
            return b"end of parameters" in stream.read()
        if file.name == "MLmodel":
            return "utc_time_created" in yaml.safe_load(stream)
        if file.name == "requirements.txt":
            return b"wheels/" in (text := stream.read().strip()) and text.endswith((b".whl", b".txt"))
        match file.suffix:
            case ".json":
                json.load(stream)
            case ".yaml":
                return bool(yaml.safe_load(stream)["dependencies"])
            case ".parquet":
                pd.read_parquet(stream)
            case ".safetensors":
                safe_open(file, "numpy")
            case ".png":
                return stream.read()[-8:-4] == b"IEND"
            case ".whl" | ".skops":
                return zipfile.ZipFile(stream).testzip() is None
    return True


def _holds(check: Callable[[], bool]) -> bool:
    try:
        return bool(check())
    except Exception as error:  # each format has its own errors
        for cause in (error, error.__context__):
            away = isinstance(cause, OSError) and cause.errno and not isinstance(cause, FileNotFoundError)
            if away or isinstance(cause, MemoryError | ImportError):
                raise  # it says nothing about the file
        return False
