"""From an MLflow model URI to a folder. No store is created or changed, and none of the model's code runs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from dissensus.errors import InputError, first_line, unknown, without_passwords
from dissensus.home import existing_home, refuse_databricks
from dissensus.tracking.connection import reading_client
from dissensus.tracking.seals import Seal, from_tags, seal_of, within

_LOADER = "dissensus.serving.predictor"
_FORMS = "models:/NAME@champion, models:/NAME/VERSION, runs:/RUN/model or a model's folder"
_REGISTERED = re.compile(r"models:/(?P<name>[^/@]+)(?:@(?P<alias>[^/]+)|/(?P<version>[^/]+))?/?")
_OF_RUN = re.compile(r"runs:/(?P<run>[^/]+)/(?P<path>.+?)/?")
_LOGGED_ID = re.compile(r"m-[0-9a-f]{32}")


@contextmanager
def downloaded_model(uri: str, home: str | None) -> Iterator[Path]:
    """The folder of the model at `uri`. A copy that had to be made is removed after the block."""
    with TemporaryDirectory() as scratch:
        try:
            folder = _fetch(uri, home, Path(scratch))
            _check_origin(folder)
        except InputError as error:
            raise InputError(without_passwords(f"{uri}: {error}")) from None
        yield folder


class Stored(NamedTuple):
    client: MlflowClient
    location: str
    run_id: str


def find_stored(uri: str, home: str | None) -> Stored | None:
    """None for a model that is named by its folder or address."""
    if not uri.startswith(("models:", "runs:")):
        return None
    if not (parts := _REGISTERED.fullmatch(uri) or _OF_RUN.fullmatch(uri)):
        raise InputError(f"this is no model URI. Write {_FORMS}.")
    client = reading_client(existing_home(home))
    locate = _of_run if uri.startswith("runs:") else _registered
    try:
        return locate(client, **parts.groupdict())
    except MlflowException as error:
        raise InputError(f"{error.message.rstrip('.')}. Look the model up in 'dissensus ui'.") from None


def _fetch(uri: str, home: str | None, scratch: Path) -> Path:
    refuse_databricks(
        uri, "this", "Download the model with 'mlflow artifacts download', and name its folder."
    )
    if stored := find_stored(uri, home):
        folder = _download(stored.location, stored.client.tracking_uri, scratch)
        found = seal_of(folder)
        for name, sealed in within(_seal(stored), "data").items():
            if found.get(name) != sealed:
                raise InputError(f"its file {name} is lost or damaged. Run its study again to restore it.")
        return folder
    if "://" in uri:
        return _download(uri, None, scratch)
    if not (folder := Path(uri).expanduser()).is_dir():
        raise InputError(f"there is no such folder. Name the model as {_FORMS}.")
    return folder


def _seal(stored: Stored) -> Seal:
    """Empty for a model of an earlier release, and where the logged model or the run is deleted."""
    with suppress(MlflowException):
        if ids := _LOGGED_ID.findall(stored.location):
            return from_tags(stored.client.get_logged_model(ids[-1]).tags) or {}
        if stored.location.endswith(f"{stored.run_id}/artifacts/model"):
            seal = from_tags(stored.client.get_run(stored.run_id).data.tags) or {}
            return {name.removeprefix("model/"): sealed for name, sealed in seal.items()}
    return {}


def _registered(client: MlflowClient, name: str, alias: str | None, version: str | None) -> Stored:
    if _LOGGED_ID.fullmatch(name) and not (alias or version):
        logged = client.get_logged_model(name)
        return Stored(client, logged.artifact_location, logged.source_run_id)
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        if not (names := [model.name for model in client.search_registered_models(max_results=1_000)]):
            raise InputError(
                "this store has no registered model. Run a study, or check --home and MLFLOW_REGISTRY_URI."
            ) from None
        raise InputError(unknown("registered model", name, names)) from None
    if alias is not None:
        if alias not in aliases:
            raise InputError(unknown("alias", alias, aliases))
        version = str(aliases[alias])
    elif version is None:
        raise InputError(f"no alias or version is named. Write models:/{name}@champion.")
    elif version in aliases:
        raise InputError(f"an alias follows an @. Write models:/{name}@{version}.")
    else:
        numbers = sorted(int(found.version) for found in client.search_model_versions(f"name = {name!r}"))
        if version == "latest" and numbers:
            version = str(numbers[-1])
        elif version not in map(str, numbers):
            raise InputError(unknown("version", version, map(str, numbers)))
    location = client.get_model_version_download_uri(name, version)
    return Stored(client, location, client.get_model_version(name, version).run_id)


def _of_run(client: MlflowClient, run: str, path: str) -> Stored:
    """An evaluation has a logged model, and a trial keeps its model among its artifacts."""
    found = client.get_run(run)
    for logged in client.search_logged_models(
        [found.info.experiment_id], f"source_run_id = '{found.info.run_id}'"
    ):
        if logged.name == path and logged.status == "READY":
            return Stored(client, logged.artifact_location, run)
    kept = path == "model" and found.data.tags.get("has_model") == "true"
    files = get_artifact_repository(found.info.artifact_uri, tracking_uri=client.tracking_uri)
    if not kept and not files.list_artifacts(path):
        raise InputError(
            f"the run has no model '{path}'. Name a run of the step evaluate, as runs:/RUN/model."
        )
    return Stored(client, f"{found.info.artifact_uri}/{path}", run)


def _download(location: str, tracking_uri: str | None, scratch: Path) -> Path:
    try:
        repository = get_artifact_repository(location, tracking_uri=tracking_uri)
        folder = Path(repository.download_artifacts("", str(scratch)))
    except Exception as error:  # each kind of storage has its own errors
        cause = first_line(error)
        raise InputError(
            f"the model's files at {location} cannot be read ({cause}). Check that they are there."
        ) from None
    if not any(folder.iterdir()):  # MLflow takes a missing folder for an empty one
        raise InputError(f"the model's files are not at {location}. Put them back, or run its study again.")
    return folder


def _check_origin(folder: Path) -> None:
    try:
        loader = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]["python_function"][
            "loader_module"
        ]
    except FileNotFoundError:
        raise InputError(f"there is no file MLmodel here, so it is no model. Write {_FORMS}.") from None
    except (yaml.YAMLError, KeyError, TypeError):
        loader = None
    if loader != _LOADER:
        raise InputError("this is not a Dissensus model. Name one that a study has evaluated or registered.")
