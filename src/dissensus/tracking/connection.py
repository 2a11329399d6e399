"""The MLflow client of a home, wherever the home now is."""

import shutil
import sqlite3
import sys
import weakref
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

from dissensus.console import say
from dissensus.home import Home, opening_store, sqlite_uri
from dissensus.tracking.relocation import Move, apply_moves, find_moves


def writing_client(home: Home, study: str = "") -> MlflowClient:
    """For the holder of the lock "stores" and, if one is named, of the study's."""
    client = _open(home)
    # A command that is at work reaches this very folder by another path, such as a container's.
    moves = [m for m in _moves(client, home) if m.name == study or not home.is_locked(f"study {m.name}")]
    apply_moves(moves, home, home)
    if moves:
        say(f"The stores were moved or copied, and now use the files in {home.folder}")
    return client


def reading_client(home: Home) -> MlflowClient:
    """Changes no store, so the home may be read-only. One that has moved is read through a corrected copy."""
    registry = home.own_registry_file
    opened = replace(home, registry_uri=home.tracking_uri) if registry and not registry.exists() else home
    client = _open(opened)
    if not (moves := _moves(client, home) if home.tracking_file else []) and opened is home:
        return client
    folder, copy = Path(mkdtemp()), home
    try:
        if moves and home.tracking_file:
            uri = _copy(home.tracking_file, folder / "tracking.db")
            copy = replace(copy, tracking_uri=uri)
            copy = replace(copy, registry_uri=uri) if home.registry_uri == home.tracking_uri else copy
        if registry:  # MLflow would create a missing one
            copy = replace(copy, registry_uri=_copy(registry, folder / "registry.db"))
        client = _open(copy)
        apply_moves(moves, home, copy)
    finally:
        weakref.finalize(client, shutil.rmtree, folder, ignore_errors=True)
    return client


def all_pages(search: Callable[..., Any]) -> list[Any]:
    found = list(page := search())
    while page.token:
        found += (page := search(page_token=page.token))
    return found


def _moves(client: MlflowClient, home: Home) -> list[Move]:
    return (
        find_moves(all_pages(partial(client.search_experiments, ViewType.ALL)), home)
        if home.artifacts
        else []
    )


def _open(home: Home) -> MlflowClient:
    _forget_other_homes()
    with opening_store("MLflow", home.tracking_uri, "MLFLOW_TRACKING_URI"):
        client = MlflowClient(home.tracking_uri, home.registry_uri)
        client.search_experiments(max_results=1)  # a server is not asked anything until now
    for uri, variable in home.mlflow_stores[1:]:
        with opening_store("MLflow", uri, variable):
            client.search_registered_models(max_results=1)
    return client


def _forget_other_homes() -> None:
    """MLflow caches folders by run id, which a copy shares, and connections by a path that a move frees."""
    _artifact_repos_cache.clear()
    for kind in ("tracking", "model_registry"):
        if module := sys.modules.get(f"mlflow.store.{kind}.sqlalchemy_store"):
            for uri, engine in list(module.SqlAlchemyStore._engine_map.items()):
                if uri.startswith("sqlite"):
                    engine.dispose()


def _copy(file: Path, to: Path) -> str:
    if file.exists():
        with (
            closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(to)) as target,
        ):
            source.backup(target)
    return sqlite_uri(to)
