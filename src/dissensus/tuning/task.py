"""What is sent to a worker, and what comes back from a fit."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from dissensus.corpus.dataset import Dataset, Holdout
from dissensus.corpus.splitting import clusters
from dissensus.models.base import Callback, Model, Setup
from dissensus.models.family import find_family
from dissensus.stats.predictions import Predictions

Files = dict[str, bytes]  # by relative path


class Task(Protocol):
    """Work that any process on any machine can do: all that it needs comes in, and no store is touched."""

    @property
    def gpu(self) -> bool:
        """Whether it uses one where there is one."""

    def run(self, callback: Callback) -> Any: ...


@dataclass(frozen=True, eq=False)
class TuningData:
    """A condition's training and validation items. All its searches share the features derived from them."""

    key: str
    train: Dataset
    validation: Holdout

    def folds(self, count: int, setup: Setup) -> list[tuple[Dataset, Dataset]]:
        """Inside the training part, with identical texts and groups kept together."""
        train = self.train

        def divide() -> list[tuple[Dataset, Dataset]]:
            splitter = StratifiedGroupKFold(count, shuffle=True, random_state=setup.seed)
            parts = splitter.split(train.table, train.labels, clusters(train.table))
            return [(train.take(fit), train.take(held)) for fit, held in parts]

        return train.derive(("folds", count, setup.seed), divide)


@dataclass(frozen=True, eq=False)
class FitTask:
    family: str
    setup: Setup
    variants: list[dict[str, Any]]  # settings that differ in the family's nested setting alone
    data: TuningData
    folds: int | None = None
    planned_fits: int = 1  # of this model in the whole study
    keep_from: float = -np.inf  # the merit from which the model is wanted back
    rivals: list[dict[int, float]] | None = None  # for pruning: earlier trials' scores by epoch
    members: dict[str, Model] = field(default_factory=dict)
    checkpoint: Files = field(default_factory=dict)  # an encoder's folder, for a machine that lacks it
    scratch: Path | None = None  # where the model is saved on its way back

    @property
    def gpu(self) -> bool:
        return find_family(self.family).gpu

    def run(self, callback: Callback) -> "Result":
        from dissensus.tuning.fitting import run_task

        return run_task(self, callback)


@dataclass(frozen=True)
class Fit:
    metrics: dict[str, float]
    device: str = ""
    predictions: Predictions | None = None  # on validation
    files: Files | None = None  # the saved Predictor
    pruned: bool = False


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""


Result = list[Fit] | Failure  # a fit for each variant


class PrunedError(Exception):
    def __init__(self, best: float) -> None:
        self.best = best


class CallbackError(Exception):
    """Whoever waits for the fit is gone, or cannot record it. That is no fault of the trial."""


def read_files(folder: Path, pattern: str) -> Files:
    """Empty where `folder` is no folder, as with an encoder's name."""
    paths = filter(Path.is_file, folder.glob(pattern))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_files(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
