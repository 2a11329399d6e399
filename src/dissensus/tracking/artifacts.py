"""The files of runs and of logged models."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from dissensus.errors import InputError
from dissensus.tracking.records import Run
from dissensus.tracking.seals import Seal, Stamps, as_tags, from_tags, local_path, seal_of, stamp, within


class DamagedError(InputError):
    """A file of a run is lost, or is not what was stored."""

    def __init__(self, run: Run, path: str) -> None:
        super().__init__(
            f"the artifact '{path}' of run {run.id} is lost or damaged. "
            "Put it back, or rebuild it with 'dissensus run'."
        )
        self.run_id, self.path = run.id, path


class Artifacts:
    def __init__(
        self, client: MlflowClient, scratch_root: Path, on_write: Callable[[], None], only_read: bool
    ) -> None:
        self._on_write = on_write
        self._client, self.scratch_root, self._only_read = client, scratch_root, only_read

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """In the home, where the next command removes what a killed one left."""
        if not self._only_read:
            self.scratch_root.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=None if self._only_read else self.scratch_root) as folder:
            yield Path(folder)

    @contextmanager
    def uploading(self, run_id: str) -> Iterator[Path]:
        """A folder whose contents are added to the run's artifacts, and to its seal."""
        with self.scratch() as folder:
            yield folder
            run = self._client.get_run(run_id)
            added, earlier = self.upload(folder, run.info.artifact_uri), from_tags(run.data.tags) or {}
            kept = {
                name: sealed for name, sealed in earlier.items() if not (folder / name.split("/")[0]).exists()
            }
            self.seal(run_id, kept | added)

    def upload(self, folder: Path, location: str) -> Seal:
        self._repository(location).log_artifacts(str(folder))
        return seal_of(folder)

    def seal(self, run_id: str, seal: Seal) -> None:
        tags = [RunTag(*tag) for tag in as_tags(seal).items()]
        self._on_write()
        self._client.log_batch(run_id, tags=tags, synchronous=True)

    @contextmanager
    def downloaded(self, run: Run, path: str) -> Iterator[Path]:
        """Checked against the run's seal, and only to be read: it may be the stored file itself."""
        with self.fetched(run.artifact_uri, path) as local:
            if not local.exists():
                raise DamagedError(run, path)
            for name, sealed in within(from_tags(run.tags) or {}, path).items():
                if not ((file := local / Path(name).relative_to(path)).is_file() and stamp(file) == sealed):
                    raise DamagedError(run, name)
            yield local

    @contextmanager
    def fetched(self, location: str, path: str = "") -> Iterator[Path]:
        """Unchecked, and it may not exist. A store that is away raises."""
        if root := local_path(location):
            yield root / path
            return
        with self.scratch() as folder:
            try:
                self._repository(location).download_artifacts(path, str(folder))
            except (FileNotFoundError, MlflowException):
                if within(self._sizes(location), path):
                    raise
            yield folder / path

    def seem_whole(self, location: str, seal: Seal, stamps: Stamps) -> bool:
        """Quick: by the hashes that local files had when they last changed, and on a server by size."""
        if root := local_path(location):
            return all(stamps.of(root / name) == sealed for name, sealed in seal.items())
        sizes = self._sizes(location)
        return all(sizes.get(name) == sealed.partition(":")[0] for name, sealed in seal.items())

    def are_whole(self, location: str, seal: Seal) -> bool:
        with self.fetched(location) as folder:
            return seal.items() <= seal_of(folder).items()

    def delete(self, location: str, path: str | None = None) -> None:
        """One file or folder at the top of `location`, or all."""
        repository = self._repository(location)
        for found in repository.list_artifacts():
            if path in (None, found.path):
                repository.delete_artifacts(found.path)

    def _sizes(self, location: str, path: str | None = None) -> dict[str, str]:
        sizes: dict[str, str] = {}
        for found in self._repository(location).list_artifacts(path):
            sizes |= self._sizes(location, found.path) if found.is_dir else {found.path: str(found.file_size)}
        return sizes

    def _repository(self, location: str) -> Any:
        return get_artifact_repository(location, tracking_uri=self._client.tracking_uri)
