"""Where state lives: one folder, and the two stores."""

import glob
import os
import platform
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock, Timeout

from dissensus.console import say
from dissensus.errors import InputError, first_line, without_passwords
from dissensus.hashing import digest

_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Home:
    folder: Path
    tracking_uri: str
    optuna_uri: str

    @property
    def artifacts(self) -> Path | None:
        """None where a tracking server decides."""
        return None if self.tracking_uri.startswith(("http", "databricks")) else self.folder / "artifacts"

    @property
    def tracking_file(self) -> Path | None:
        return _sqlite_file(self.tracking_uri)

    @cached_property
    def id(self) -> str:
        """Tells this folder from others that share its stores. A batch job may resume on another node."""
        record = self.folder / ".locks" / "first host"
        with self.lock("id"):
            if not (record.exists() and record.read_bytes()):
                record.write_bytes(platform.node().encode())
            return digest(record.read_bytes().decode(), str(self.folder))

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Commands that share this folder take turns at `name`. A killed one leaves no lock behind."""
        try:
            (self.folder / ".locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{self.folder} cannot hold the stores: {error.strerror}. Give another --home."
            ) from None
        lock = FileLock(self.folder / ".locks" / name)
        try:
            lock.acquire(timeout=5)
        except Timeout:
            say(f"Waiting for another command that is working on {name} in {self.folder}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


@contextmanager
def opening_store(kind: str, uri: str, variable: str) -> Iterator[None]:
    """Database drivers and HTTP clients each have their own errors, and the cause is always the address."""
    try:
        yield
    except Exception as error:
        cause = first_line(error.__cause__ or error)
        message = f"the {kind} store at {uri} cannot be opened: {cause}. Check {variable} and --home."
        raise InputError(without_passwords(message)) from None


def create_database(uri: str, create: Callable[[str], object]) -> None:
    """Build a missing SQLite file beside its place: a schema that is killed half made never opens again."""
    if (file := _sqlite_file(uri)) is None or (file.exists() and file.stat().st_size):
        return
    draft = file.parent / ".locks" / f"{file.name}.draft"
    with FileLock(f"{draft}.lock"):
        if not (file.exists() and file.stat().st_size):
            for stale in draft.parent.glob(f"{glob.escape(draft.name)}-*"):
                stale.unlink()
            # A name that is new, because MLflow keeps its connections by address.
            draft = draft.with_name(f"{draft.name}-{uuid.uuid4().hex}")
            create(_absolute("", draft))
            draft.replace(file)


def find_home(folder: str | Path | None = None) -> Home:
    """`folder`, else that of the SQLite tracking file, else the working directory. Nothing is created."""
    tracking_uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if tracking_uri.startswith("file:") or (
        tracking_uri and "://" not in tracking_uri and tracking_uri != "databricks"
    ):
        raise InputError(
            f"MLFLOW_TRACKING_URI is the folder {tracking_uri}, and MLflow's file store is not supported. "
            "Unset it, or give sqlite:///PATH/mlflow.db or a server's address."
        )
    tracking_file = _sqlite_file(tracking_uri)
    home = Path(folder or (tracking_file.parent if tracking_file else ".")).expanduser().resolve()
    optuna_uri = os.environ.get("DISSENSUS_OPTUNA_STORAGE", "")
    return Home(home, _absolute(tracking_uri, home / "mlflow.db"), _absolute(optuna_uri, home / "optuna.db"))


def existing_home(folder: str | Path | None, first: str = "run a study") -> Home:
    """For reading. MLflow creates what it misses, so the file is looked for first."""
    found = find_home(folder)
    if (file := found.tracking_file) and not file.is_file():
        named = os.environ.get("MLFLOW_TRACKING_URI")
        remedy = "Correct MLFLOW_TRACKING_URI" if named else "Give the study's folder as --home"
        raise InputError(f"there is no MLflow store at {file}. {remedy}, or {first} first.")
    return found


def _sqlite_file(uri: str) -> Path | None:
    return (
        Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0])).resolve()
        if uri.startswith(_SQLITE)
        else None
    )


def _absolute(uri: str, default: Path) -> str:
    """A relative SQLite address would name another file after each change of folder."""
    file = _sqlite_file(uri) if uri else default
    if file is None:
        return uri
    return _SQLITE + file.as_posix().replace("%", "%25").replace("?", "%3F") + "".join(uri.partition("?")[1:])
