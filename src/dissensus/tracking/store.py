"""One study's experiment in MLflow.

Every call names its run. MLflow's active run and experiment belong to `mlflow run` or to the user.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from dissensus.errors import InputError
from dissensus.hashing import digest
from dissensus.home import Home, opening_store
from dissensus.version import VERSION

STORE_FORMAT = 1
PARENT = "mlflow.parentRunId"
StoreError = MlflowException
_PAGE = 1_000


@dataclass(frozen=True)
class Run:
    id: str
    status: str
    tags: dict[str, str]
    metrics: dict[str, float]
    artifact_uri: str


class Store:
    def __init__(self, home: Home, study: str) -> None:
        self.home, self.study = home, study
        # Two first starts would race on the schema's migrations.
        with home.lock("stores"):
            with opening_store("MLflow", home.tracking_uri, "MLFLOW_TRACKING_URI"):
                self.client = MlflowClient(home.tracking_uri, home.tracking_uri)
                experiment = self.client.get_experiment_by_name(study)
            location = (home.artifacts / study).as_uri() if home.artifacts else None
            if experiment is None:
                tags = {"mlflow.experimentKind": "custom_model_development"}
                tags |= {"store_file": str(home.tracking_file)} if home.tracking_file else {}
                self.experiment_id = self.client.create_experiment(study, location, tags)
                return
        self.experiment_id = experiment.experiment_id
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment '{study}' is deleted. Restore it with 'mlflow experiments restore "
                f"-x {experiment.experiment_id}', or rename the study."
            )
        first_file = experiment.tags.get("store_file")
        if first_file and home.tracking_file and first_file != str(home.tracking_file):
            raise InputError(
                f"{home.tracking_file} was moved or copied from {first_file}, and its runs "
                "still keep their artifacts there. Use it in that place, or start in an empty --home."
            )

    def find(self, status: str | None = "FINISHED", **tags: str) -> list[Run]:
        """Runs with these tags, oldest first. The values are hashes and checked names, never free text."""
        clauses = [f"tags.`{name}` = '{value}'" for name, value in tags.items()]
        clauses += [f"attributes.status = '{status}'"] if status else []
        runs: list[Run] = []
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment_id],
                " and ".join(clauses),
                max_results=_PAGE,
                order_by=["attributes.start_time ASC"],
                page_token=token,
            )
            runs += map(_plain, page)
            if not (token := page.token):
                return runs

    def first(self, **tags: str) -> Run | None:
        return next(iter(self.find(**tags)), None)

    def last_used(self, status: str | None = "FINISHED", **tags: str) -> Run | None:
        return max(self.find(status, **tags), key=lambda run: int(run.tags.get("used", 0)), default=None)

    def mark_used(self, run_id: str, **tags: str) -> None:
        """Later steps follow the data and the weights that were used last."""
        self.log(run_id, tags={"used": time.time_ns(), **tags})

    def get(self, run_id: str) -> Run:
        return _plain(self.client.get_run(run_id))

    @contextmanager
    def start(self, name: str, tags: Mapping[str, object]) -> Iterator[str]:
        """A new run, which is FINISHED only if the block completes."""
        common = {"study": self.study, "format": STORE_FORMAT, "dissensus": VERSION, "home": self.home.id}
        text_tags = {key: str(value) for key, value in {**common, **tags}.items()}
        run_id = self.client.create_run(self.experiment_id, tags=text_tags, run_name=name).info.run_id
        with self.resume(run_id):
            yield run_id

    @contextmanager
    def resume(self, run_id: str) -> Iterator[str]:
        self.client.update_run(run_id, "RUNNING")
        try:
            yield run_id
        except BaseException as error:
            self.client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.client.set_terminated(run_id, "FINISHED")

    def close_abandoned(self) -> None:
        """With the study's lock held, whatever this home has RUNNING was left by a killed process."""
        for run in self.find("RUNNING", home=self.home.id):
            self.client.set_terminated(run.id, "KILLED")

    def log(
        self,
        run_id: str,
        *,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, object] | None = None,
        step: int = 0,
    ) -> None:
        self.client.log_batch(
            run_id,
            [Metric(_key(name), float(value), _now(), step) for name, value in (metrics or {}).items()],
            [Param(_key(name), str(value)) for name, value in (params or {}).items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
            synchronous=True,
        )

    def log_dataset(self, run_id: str, name: str, fingerprint: str, context: str, rows: int) -> None:
        source, profile = json.dumps({"tags": {"study": self.study}}), json.dumps({"num_rows": rows})
        dataset = Dataset(name, fingerprint, "code", source, profile=profile)
        self.client.log_inputs(run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", context)])])

    @contextmanager
    def uploading(self, run_id: str) -> Iterator[Path]:
        """A folder whose contents become the run's artifacts."""
        with TemporaryDirectory() as folder:
            yield Path(folder)
            self.client.log_artifacts(run_id, folder)

    @contextmanager
    def downloaded(self, run: Run, path: str) -> Iterator[Path]:
        repository = self._artifacts(run)
        with TemporaryDirectory() as folder:
            try:
                local = repository.download_artifacts(path, folder)
            except (OSError, MlflowException) as error:
                raise InputError(
                    f"the artifact '{path}' of run {run.id} cannot be read ({error}). "
                    "Put the artifacts back, "
                    "or delete that run in MLflow and run the study again."
                ) from None
            yield Path(local)

    def delete_artifact(self, run: Run, path: str) -> None:
        self._artifacts(run).delete_artifacts(path)

    def _artifacts(self, run: Run) -> Any:
        return get_artifact_repository(run.artifact_uri, tracking_uri=self.home.tracking_uri)


def _plain(run: Any) -> Run:
    if int(run.data.tags.get("format", STORE_FORMAT)) > STORE_FORMAT:
        raise InputError(f"a newer release of Dissensus stored run {run.info.run_id}. Upgrade to read it.")
    return Run(run.info.run_id, run.info.status, run.data.tags, run.data.metrics, run.info.artifact_uri)


def _now() -> int:
    return time.time_ns() // 1_000_000


def _key(name: str) -> str:
    """Class names end up in keys, and MLflow refuses most symbols there."""
    key = re.sub(r"[^\w -]", lambda symbol: f"_x{ord(symbol[0]):x}_", name)
    return key if len(key) <= 200 else f"{key[:180]}_{digest(name)}"
