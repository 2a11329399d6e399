"""Logged models and the model registry."""

import shutil
from collections.abc import Iterable
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException

from dissensus.errors import InputError
from dissensus.serving.packaging import CALIBRATION
from dissensus.tracking.connection import all_pages
from dissensus.tracking.records import Run
from dissensus.tracking.seals import Seal, as_tags, from_tags
from dissensus.tracking.store import LOST, Store

CARD = "MODEL_CARD.md"
_LONGEST_DESCRIPTION = 5_000
_IDS_IN_ONE_QUERY = 100


class Version(NamedTuple):
    number: str
    run_id: str
    tags: dict[str, str]
    name: str = ""
    location: str = ""
    description: str = ""


class LoggedModel(NamedTuple):
    id: str
    location: str
    seal: Seal | None


def log_model(store: Store, run_id: str, folder: Path, tags: dict[str, object]) -> LoggedModel:
    """Make `folder` the run's logged model, so that `runs:/<run>/model` loads it."""
    client = store.client
    text_tags = {name: str(value) for name, value in tags.items()}
    created = client.create_logged_model(store.experiment_id, "model", run_id, text_tags)
    logged = fill_model(store, _logged(created), folder)
    keep_spares(store, run_id, folder)
    client.finalize_logged_model(logged.id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.id, 0)])
    store.log(run_id, tags={"model_id": logged.id})
    return logged


def fill_model(store: Store, logged: LoggedModel, folder: Path) -> LoggedModel:
    return seal_model(store, logged, store.files.upload(folder, logged.location))


def seal_model(store: Store, logged: LoggedModel, seal: Seal) -> LoggedModel:
    store.client.set_logged_model_tags(logged.id, as_tags(seal))
    return logged._replace(seal=seal)


def keep_spares(store: Store, run_id: str, model: Path) -> None:
    """All that an evaluation's model has beyond its fit's, so that a lost one can be put together again."""
    if (run := store.get(run_id)).status != "RUNNING" and from_tags(run.tags) is None:
        return  # a seal of the spares alone would make the run pass for whole
    with store.files.uploading(run_id) as folder:
        for file in filter(Path.is_file, (model / CALIBRATION, model / CARD)):
            shutil.copyfile(file, folder / file.name)


def logged_models(store: Store) -> dict[str, LoggedModel]:
    """The study's by id, without the deleted ones."""
    found = all_pages(partial(store.client.search_logged_models, [store.experiment_id]))
    return {model.model_id: _logged(model) for model in found}


def check_registry(store: Store) -> None:
    """An MLflow server registers local files only for its own runs."""
    home = store.home
    if home.artifacts and home.registry_uri.startswith("http"):
        there = MlflowClient(home.registry_uri).get_experiment_by_name(store.study)
        if there is None or there.creation_time != store.experiment.creation_time:
            raise InputError(
                "MLFLOW_REGISTRY_URI names a server, which takes no model from the files of another store. "
                "Set MLFLOW_TRACKING_URI to it too, or name a database as the registry."
            )


def check_names(store: Store, names: Iterable[str]) -> None:
    """Refuse a registered name that another study has, or another person."""
    for name in names:
        if (model := _registered(store, name)) is None or _owns(store, model):
            continue
        owner = model.tags.get("study")
        whose = f"the study '{owner}'" + (" of another store" if owner == store.study else "")
        raise InputError(
            f"the registered model '{name}' belongs to {whose if owner else 'no study'}, so '{store.study}' "
            "cannot register under that name. Rename the study, the condition or that model."
        )


def aliased(store: Store, name: str, alias: str) -> Version | None:
    if (number := aliases(store, name).get(alias)) is None:
        return None
    return _version(store, store.client.get_model_version(name, number))


def aliases(store: Store, name: str) -> dict[str, str]:
    model = _registered(store, name)
    return {alias: str(number) for alias, number in model.aliases.items()} if model else {}


def version_of(store: Store, name: str, evaluation: Run) -> str | None:
    """The newest that is sure to have files: those of the logged model, or else checked for its alias."""
    location = store.client.get_logged_model(evaluation.tags["model_id"]).artifact_location
    found = store.client.search_model_versions(f"name = '{name}' and run_id = '{evaluation.id}'")
    versions, in_use = [_version(store, version) for version in found], aliases(store, name).values()
    return max(
        (v.number for v in versions if v.location == location or v.number in in_use), key=int, default=None
    )


def study_versions(store: Store, evaluations: list[Run]) -> list[Version]:
    """Those under the study's names, and those that its evaluations have under any other. Oldest first."""
    models = all_pages(partial(store.client.search_registered_models, f"tags.study = '{store.study}'"))
    ids = [repr(run.id) for run in evaluations]
    queries = [f"name = {model.name!r}" for model in models if _owns(store, model)] + [
        f"run_id IN ({','.join(ids[start : start + _IDS_IN_ONE_QUERY])})"
        for start in range(0, len(ids), _IDS_IN_ONE_QUERY)
    ]
    found = {
        (version.name, int(version.version)): version
        for query in queries
        for version in all_pages(partial(store.client.search_model_versions, query))
    }
    return [_version(store, found[key]) for key in sorted(found)]


def add_version(store: Store, name: str, evaluation: Run, tags: dict[str, str], card: list[str]) -> str:
    """The version comes last, so that it never lacks a file. `card` holds the model card's sections."""
    client = store.client
    logged = _logged(client.get_logged_model(evaluation.tags["model_id"]))
    with store.files.scratch() as folder:
        (folder / CARD).write_text("\n".join(card), encoding="utf-8")
        added = store.files.upload(folder, logged.location)
        if logged.seal is not None:
            seal_model(store, logged, logged.seal | added)
        keep_spares(store, evaluation.id, folder)
    if _registered(store, name) is None:
        client.create_registered_model(name, tags=_owner(store))
    check_names(store, [name])  # another study may have taken it since this command began
    return _create(store, Version("", evaluation.id, tags, name, description=_description(card)), logged)


def renew_version(store: Store, version: Version, logged: LoggedModel) -> str:
    """MLflow cannot point a version at other files, so a new one takes over its tags and aliases."""
    tags = {name: value for name, value in version.tags.items() if name != LOST}
    number = _create(store, version._replace(tags=tags), logged)
    for alias, held in aliases(store, version.name).items():
        if held == version.number:
            set_alias(store, version.name, alias, number)
    return number


def set_alias(store: Store, name: str, alias: str, version: str | None) -> None:
    if version is None:
        store.client.delete_registered_model_alias(name, alias)
    else:
        store.client.set_registered_model_alias(name, alias, version)


def withdraw(store: Store, version: Version) -> list[str]:
    """Take the study's aliases from a version without files, and note them for their return."""
    held = aliases(store, version.name)
    taken = [alias for alias in ("champion", "challenger") if held.get(alias) == version.number]
    if taken or LOST not in version.tags:
        store.client.set_model_version_tag(version.name, version.number, LOST, ",".join(["files", *taken]))
    for alias in taken:
        set_alias(store, version.name, alias, None)
    return taken


def readmit(store: Store, version: Version) -> None:
    """A withdrawn version has its files again, and gets back the aliases that no other has taken."""
    for alias in set(version.tags[LOST].split(",")[1:]) - set(aliases(store, version.name)):
        set_alias(store, version.name, alias, version.number)
    store.client.delete_model_version_tag(version.name, version.number, LOST)


def _create(store: Store, version: Version, logged: LoggedModel) -> str:
    # A registry that stands apart would look for the logged model in its own store.
    model_id = logged.id if store.home.registry_uri == store.home.tracking_uri else None
    created = store.client.create_model_version(
        version.name,
        logged.location,
        version.run_id,
        version.tags,
        None,
        version.description,
        model_id=model_id,
    )
    return str(created.version)


def _registered(store: Store, name: str) -> Any:
    try:
        return store.client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def _owner(store: Store) -> dict[str, str]:
    """In a registry that serves several stores, two studies may also have one name."""
    apart = store.home.registry_uri != store.home.tracking_uri
    return {"study": store.study} | ({"study_created": str(store.experiment.creation_time)} if apart else {})


def _owns(store: Store, model: Any) -> bool:
    return "study" in model.tags and all(
        model.tags.get(tag, own) == own for tag, own in _owner(store).items()
    )


def _logged(model: Any) -> LoggedModel:
    return LoggedModel(model.model_id, model.artifact_location, from_tags(model.tags))


def _version(store: Store, found: Any) -> Version:
    location = found.source
    if location.startswith("models:"):
        location = store.client.get_model_version_download_uri(found.name, found.version)
    return Version(
        str(found.version), found.run_id, found.tags, found.name, location, found.description or ""
    )


def _description(card: list[str]) -> str:
    """As many of the card's sections as the registry has room for."""
    ending = f"\nThe whole card is `{CARD}` among the model's files."
    room = _LONGEST_DESCRIPTION - len(ending)
    fitting = sum(length <= room for length in accumulate(len(section) + 1 for section in card))
    return "\n".join(card[:fitting]) + ending
