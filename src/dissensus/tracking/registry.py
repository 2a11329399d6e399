"""Logged models and the model registry."""

from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException

from dissensus.tracking.records import Run
from dissensus.tracking.store import Store

CARD = "MODEL_CARD.md"
_LONGEST_DESCRIPTION = 5_000


class Version(NamedTuple):
    number: str
    run_id: str
    tags: dict[str, str]


def log_model(store: Store, run_id: str, folder: Path, tags: dict[str, object]) -> None:
    """Make `folder` the run's logged model, so that `runs:/<run>/model` loads it."""
    client = store.client
    text_tags = {name: str(value) for name, value in tags.items()}
    model_id = client.create_logged_model(store.experiment_id, "model", run_id, text_tags).model_id
    client.log_model_artifacts(model_id, str(folder))
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    store.log(run_id, tags={"model_id": model_id})


def aliased(store: Store, name: str, alias: str) -> Version | None:
    try:
        number = store.client.get_registered_model(name).aliases.get(alias)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    if number is None:
        return None
    version = store.client.get_model_version(name, number)
    return Version(str(number), version.run_id, version.tags)


def version_of(store: Store, name: str, evaluation: Run) -> str | None:
    versions = store.client.search_model_versions(f"name = '{name}' and run_id = '{evaluation.id}'")
    return str(versions[0].version) if versions else None


def add_version(store: Store, name: str, evaluation: Run, tags: dict[str, str], card: list[str]) -> str:
    """The version comes last, so that it never lacks a file. `card` holds the model card's sections."""
    client, model_id = store.client, evaluation.tags["model_id"]
    with store.files.scratch() as folder:
        (folder / CARD).write_text("\n".join(card), encoding="utf-8")
        client.log_model_artifacts(model_id, str(folder))
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name, tags={"study": store.study})
    source = client.get_logged_model(model_id).artifact_location
    version = client.create_model_version(
        name, source, evaluation.id, tags, description=_description(card), model_id=model_id
    )
    return str(version.version)


def _description(card: list[str]) -> str:
    """As many of the card's sections as the registry has room for."""
    ending = f"\nThe whole card is `{CARD}` among the model's files."
    room = _LONGEST_DESCRIPTION - len(ending)
    fitting = sum(length <= room for length in accumulate(len(section) + 1 for section in card))
    return "\n".join(card[:fitting]) + ending


def set_alias(store: Store, name: str, alias: str, version: str | None) -> None:
    if version is None:
        store.client.delete_registered_model_alias(name, alias)
    else:
        store.client.set_registered_model_alias(name, alias, version)
