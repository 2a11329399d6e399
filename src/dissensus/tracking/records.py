"""MLflow's runs and metrics as plain values."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlflow.entities import Metric

from dissensus.errors import InputError
from dissensus.hashing import digest

STORE_FORMAT = 2


@dataclass(frozen=True)
class Run:
    id: str
    status: str
    tags: dict[str, str]
    metrics: dict[str, float]
    artifact_uri: str
    params: dict[str, str]

    def metric(self, name: str) -> float | None:
        return self.metrics.get(safe_key(name))


class Point(NamedTuple):
    name: str
    value: float
    step: int
    time: float


def plain_run(run: Any) -> Run:
    if int(run.data.tags.get("format", STORE_FORMAT)) > STORE_FORMAT:
        raise InputError(f"a newer release of Dissensus stored run {run.info.run_id}. Upgrade to read it.")
    info, data = run.info, run.data
    return Run(info.run_id, info.status, data.tags, data.metrics, info.artifact_uri, data.params)


def as_metric(point: Point) -> Metric:
    return Metric(safe_key(point.name), float(point.value), round(point.time * 1_000), point.step)


def safe_key(name: str) -> str:
    """Class names end up in keys, and MLflow refuses most symbols there."""
    key = re.sub(r"[^\w -]", lambda symbol: f"_x{ord(symbol[0]):x}_", name)
    return key if len(key) <= 200 else f"{key[:180]}_{digest(name)}"
