"""MLflow records absolute paths and has no call to change them, so a moved home's are changed in SQL."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, NullPool, create_engine, text

from dissensus.home import Home
from dissensus.tracking.seals import local_path

STORE_FILE = "store_file"  # an experiment's tag: where the database was when its paths last held
FIRST_FOLDER = "first_folder"  # the same: where it was before its first move
LEFT_BEHIND = "left behind"  # the home of runs that were unfinished when their database was copied


class Move(NamedTuple):
    experiment_id: str
    name: str
    old: str
    new: Path
    tags: dict[str, str]


def find_moves(experiments: list[Any], home: Home) -> list[Move]:
    """The experiments whose paths are those of another place."""
    # The user's own experiments, and MLflow's default one, go along where they lie in the same folder.
    file = str(home.tracking_file)
    came_from = next((e.tags[STORE_FILE] for e in experiments if e.tags.get(STORE_FILE, file) != file), None)
    return [
        Move(experiment.experiment_id, experiment.name, experiment.artifact_location, new, experiment.tags)
        for experiment in experiments
        if (new := _new_place(experiment, home, came_from))
    ]


def _new_place(experiment: Any, home: Home, came_from: str | None) -> Path | None:
    """The old place is looked at only where the new one lacks the files."""
    if (old := local_path(experiment.artifact_location)) is None:
        return None
    own, file = home.folder / "artifacts" / experiment.name, home.tracking_file
    first = experiment.tags.get(STORE_FILE, came_from)
    if file is None or first in (None, str(file)):  # the database stayed, and other homes may share it
        of_a_home = old.parts[-2:] == own.parts[-2:]
        return own if of_a_home and old != own and own.is_dir() and not old.exists() else None
    folder = Path(first).parent
    beside = file.parent / old.relative_to(folder) if old.is_relative_to(folder) else None
    if STORE_FILE not in experiment.tags:
        return beside if beside and (beside.is_dir() or not old.exists()) else None
    if own == old or own.is_dir():
        return own
    # A database that was moved alone has left the only copy of its files behind.
    if beside and (beside.is_dir() or Path(first).exists() or not old.exists()):
        return beside
    return None


def apply_moves(moves: list[Move], home: Home, stores: Home) -> None:
    """`stores` are the home's databases or copies of them. What a kill leaves undone, the next call does."""
    if not moves:
        return
    if registry := home.own_registry_file:
        # A registry that stayed where it was goes on serving an original that is still there.
        came_along = registry.is_relative_to(home.folder)
        with create_engine(stores.registry_uri, poolclass=NullPool).begin() as connection:
            for move in moves:
                if came_along or not Path(str(local_path(move.old))).exists():
                    _move_versions(connection, move)
    with create_engine(stores.tracking_uri, poolclass=NullPool).begin() as connection:
        for move in moves:
            _move_versions(connection, move)
            _move_experiment(connection, move, home.tracking_file)


def with_folder(values: Any, old: Path | str, new: Path | str) -> Any:
    """JSON-like values, with each path inside `old` moved to `new`."""
    return json.loads(json.dumps(values).replace(_in_json(old), _in_json(new)))


def _in_json(folder: Path | str) -> str:
    return json.dumps(f"{folder}{os.sep}")[:-1]


def _move_versions(connection: Connection, move: Move) -> None:
    for column in ("source", "storage_location"):
        _replace_start(connection, "model_versions", column, move)


def _move_experiment(connection: Connection, move: Move, file: Path | None) -> None:
    def execute(statement: str, **values: str) -> None:
        connection.execute(text(statement), {"id": int(move.experiment_id), **values})

    _replace_start(connection, "runs", "artifact_uri", move)
    _replace_start(connection, "logged_models", "artifact_location", move)
    execute(
        "UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id", new=move.new.as_uri()
    )
    if file is None or (was := Path(move.tags.get(STORE_FILE, file))) == file:
        return
    for tag, value in {FIRST_FOLDER: move.tags.get(FIRST_FOLDER, was.parent), STORE_FILE: file}.items():
        columns = "experiment_tags (experiment_id, key, value)"
        execute(f"INSERT OR REPLACE INTO {columns} VALUES (:id, :tag, :value)", tag=tag, value=str(value))
    runs = "SELECT run_uuid FROM runs WHERE experiment_id = :id"
    running = f"{runs} AND status = 'RUNNING'"
    execute(f"UPDATE tags SET value = :home WHERE key = 'home' AND run_uuid IN ({running})", home=LEFT_BEHIND)
    # A winner is repeated with its own settings, which may name an encoder's folder in the home.
    execute(
        "UPDATE tags SET value = REPLACE(value, :old, :new) "
        f"WHERE key = 'model_settings' AND run_uuid IN ({runs})",
        old=_in_json(was.parent),
        new=_in_json(file.parent),
    )


def _replace_start(connection: Connection, table: str, column: str, move: Move) -> None:
    old, new = move.old.rstrip("/") + "/", f"{move.new.as_uri()}/"
    update = f"UPDATE {table} SET {column} = REPLACE({column}, :old, :new)"
    connection.execute(
        text(f"{update} WHERE SUBSTR({column}, 1, :n) = :old"), {"old": old, "new": new, "n": len(old)}
    )
