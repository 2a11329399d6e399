"""The files of runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from dissensus.errors import InputError
from dissensus.tracking.records import Run


class Artifacts:
    def __init__(self, client: MlflowClient, tracking_uri: str, scratch_root: Path) -> None:
        self._client, self._tracking_uri, self.scratch_root = client, tracking_uri, scratch_root

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """In the home, where the next command removes what a killed one left."""
        self.scratch_root.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.scratch_root) as folder:
            yield Path(folder)

    @contextmanager
    def uploading(self, run_id: str) -> Iterator[Path]:
        """A folder whose contents become the run's artifacts."""
        with self.scratch() as folder:
            yield folder
            self._client.log_artifacts(run_id, str(folder))

    @contextmanager
    def downloaded(self, run: Run, path: str) -> Iterator[Path]:
        """Only to be read: it may be the stored file itself."""
        with self.scratch() as folder:
            try:
                copy_to = None if run.artifact_uri.startswith("file:") else str(folder)
                local = self._repository(run.artifact_uri).download_artifacts(path, copy_to)
            except (FileNotFoundError, MlflowException) as error:
                self._client.get_run(run.id)  # raises if the server is away
                raise InputError(
                    f"the artifact '{path}' of run {run.id} cannot be read ({error}). "
                    "Put the artifacts back, or delete that run in MLflow and run the study again."
                ) from None
            yield Path(local)

    def delete(self, location: str, path: str | None = None) -> None:
        """One file or folder at the top of `location`, or all."""
        repository = self._repository(location)
        for found in repository.list_artifacts():
            if path in (None, found.path):
                repository.delete_artifacts(found.path)

    def _repository(self, location: str) -> Any:
        return get_artifact_repository(location, tracking_uri=self._tracking_uri)
