"""Where state lives: one folder, and the stores."""

import glob
import os
import platform
import re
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
_DATABRICKS = re.compile(r"(databricks(-uc)?(:|$)|dbfs:|uc:|\w+://([^/]*@)?databricks(-uc)?/)", re.IGNORECASE)


@dataclass(frozen=True)
class Home:
    folder: Path
    tracking_uri: str
    registry_uri: str
    optuna_uri: str

    @property
    def artifacts(self) -> Path | None:
        """None where a tracking server decides."""
        return None if self.tracking_uri.startswith("http") else self.folder / "artifacts"

    @property
    def tracking_file(self) -> Path | None:
        return sqlite_file(self.tracking_uri)

    @property
    def mlflow_stores(self) -> list[tuple[str, str]]:
        """The address of the tracking store, then of a registry apart from it, each with its variable."""
        apart = [(self.registry_uri, "MLFLOW_REGISTRY_URI")] if self.registry_uri != self.tracking_uri else []
        return [(self.tracking_uri, "MLFLOW_TRACKING_URI"), *apart]

    @property
    def own_registry_file(self) -> Path | None:
        """The registry, where it is a SQLite file apart from the tracking store."""
        file = sqlite_file(self.registry_uri)
        return None if file == self.tracking_file else file

    @cached_property
    def id(self) -> str:
        """Tells this folder from others that share its stores. A batch job may resume on another node."""
        record = self.folder / ".locks" / "first host"
        with self.lock("id"):
            if not (record.exists() and record.read_bytes()):
                record.write_bytes(platform.node().encode())
            return digest(record.read_bytes().decode(), str(self.folder))

    def is_locked(self, name: str) -> bool:
        try:
            with FileLock(self.folder / ".locks" / name, timeout=0):
                return False
        except Timeout:
            return True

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
    if (file := sqlite_file(uri)) is None or (file.exists() and file.stat().st_size):
        return
    draft = file.parent / ".locks" / f"{file.name}.draft"
    with FileLock(f"{draft}.lock"):
        if not (file.exists() and file.stat().st_size):
            for stale in draft.parent.glob(f"{glob.escape(draft.name)}-*"):
                stale.unlink()
            # A name that is new, because MLflow keeps its connections by address.
            draft = draft.with_name(f"{draft.name}-{uuid.uuid4().hex}")
            create(sqlite_uri(draft))
            draft.replace(file)


def find_home(folder: str | Path | None = None) -> Home:
    """`folder`, else that of the SQLite tracking file, else the working directory. Nothing is created."""
    tracking_uri, registry_uri = map(_mlflow_address, ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"))
    tracking_file = sqlite_file(tracking_uri)
    home = Path(folder or (tracking_file.parent if tracking_file else ".")).expanduser().resolve()
    tracking_uri = tracking_uri or sqlite_uri(home / "mlflow.db")
    optuna_uri = _absolute(os.environ.get("DISSENSUS_OPTUNA_STORAGE", "")) or sqlite_uri(home / "optuna.db")
    return Home(home, tracking_uri, registry_uri or tracking_uri, optuna_uri)


def existing_home(folder: str | Path | None, first: str = "run a study") -> Home:
    """For reading. MLflow creates what it misses, so the file is looked for first."""
    found = find_home(folder)
    if (file := found.tracking_file) and not file.is_file():
        named = os.environ.get("MLFLOW_TRACKING_URI")
        remedy = "Correct MLFLOW_TRACKING_URI" if named else "Give the study's folder as --home"
        raise InputError(f"there is no MLflow store at {file}. {remedy}, or {first} first.")
    return found


def sqlite_file(uri: str) -> Path | None:
    return (
        Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0])).resolve()
        if uri.startswith(_SQLITE)
        else None
    )


def sqlite_uri(file: Path) -> str:
    return _SQLITE + file.as_posix().replace("%", "%25").replace("?", "%3F")


def refuse_databricks(uri: str, what: str, remedy: str) -> None:
    """Its experiments are workspace paths and its models have three-part names, which a study's are not."""
    if _DATABRICKS.match(uri.strip()):
        raise InputError(f"{what} names Databricks or a Unity Catalog, which is not supported. {remedy}")


def _mlflow_address(variable: str) -> str:
    uri, remedy = (
        os.environ.get(variable, ""),
        "Unset it, or give sqlite:///PATH/mlflow.db or a server's address.",
    )
    refuse_databricks(uri, variable, remedy)
    if uri.startswith("file:") or (uri and "://" not in uri):
        raise InputError(
            f"{variable} is the folder {uri}, and MLflow's file store is not supported. {remedy}"
        )
    return _absolute(uri)


def _absolute(uri: str) -> str:
    """A relative SQLite address would name another file after each change of folder."""
    file = sqlite_file(uri)
    return uri if file is None else sqlite_uri(file) + "".join(uri.partition("?")[1:])
