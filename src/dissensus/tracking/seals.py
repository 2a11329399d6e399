"""The size and hash of each stored file, kept in tags, and the check of files against them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlflow.utils.file_utils import local_file_uri_to_path

from dissensus.errors import InputError
from dissensus.hashing import file_digest

Seal = dict[str, str]  # "size:hash" by path
_TAG = "files."
_LONGEST_TAG = 5_000


def seal_of(folder: Path) -> Seal:
    """Without the hidden files that file managers and network disks leave."""
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): stamp(path) for path in files}


def stamp(file: Path) -> str:
    return f"{file.stat().st_size}:{file_digest(file)[:16]}"


def as_tags(seal: Seal) -> dict[str, str]:
    text = json.dumps(seal, separators=(",", ":"))
    starts = range(0, len(text), _LONGEST_TAG)
    return {f"{_TAG}{n}": text[start : start + _LONGEST_TAG] for n, start in enumerate(starts)}


def from_tags(tags: Mapping[str, str]) -> Seal | None:
    """None for what an earlier release stored."""
    text = "".join(tags.get(f"{_TAG}{n}", "") for n in range(len(tags)))
    return json.JSONDecoder().raw_decode(text)[0] if text else None  # a longer seal may have left its end


def within(seal: Seal, path: str) -> Seal:
    return {name: value for name, value in seal.items() if not path or f"{name}/".startswith(f"{path}/")}


def local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(local_file_uri_to_path(location))
    return Path(location) if Path(location).is_absolute() else None


def refuse_broken_link(path: Path) -> None:
    for link in (path, *path.parents):
        if link.is_symlink() and not link.exists():
            raise InputError(
                f"{link} leads to {link.readlink()}, which is not there. "
                "Mount its disk, or remove the link to have the files rebuilt."
            )


class Stamps:
    """Hashes a local file again only when the file system says that it has changed, as git does."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._known: dict[str, Any] = {}
        self._seen: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(record.read_text()))

    def of(self, file: Path) -> str | None:
        """None if it is missing. A file that can't be read just now raises."""
        if not file.is_file():
            refuse_broken_link(file)
            return None
        status = file.stat()
        state = f"{file} {status.st_size} {status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
        self._seen[state] = self._seen.get(state) or self._known.get(state) or stamp(file)
        return self._seen[state]

    def save(self) -> None:
        if self._seen != self._known:
            self._record.write_text(json.dumps(self._seen))
