"""Fetch a published corpus once, and check it against its git blob ids each time."""

import hashlib
import urllib.request
from http.client import HTTPException
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from dissensus.corpus.spec import Download
from dissensus.errors import InputError
from dissensus.hashing import digest

_TIMEOUT_SECONDS = 60


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def fetch(download: Download) -> Path:
    """The cached copy of the first file, with the others beside it."""
    folder = user_cache_path("dissensus") / digest(download.files)
    folder.mkdir(parents=True, exist_ok=True)
    urls = {name: f"{download.url.rstrip('/')}/{name}" for name in download.files}
    first = next(iter(urls))
    remedy = (
        f"Save {' and '.join(urls.values())} in one folder, and pass --data FOLDER/{first} (make: DATA=...)."
    )
    with FileLock(folder / ".lock"):
        for name, expected in download.files.items():
            target = folder / Path(name).name
            if target.exists() and blob_id(target.read_bytes()) == expected:
                continue
            try:
                with urllib.request.urlopen(urls[name], timeout=_TIMEOUT_SECONDS) as response:
                    content = response.read()
            except (OSError, HTTPException, ValueError) as error:
                raise InputError(f"{name} could not be downloaded ({error}). {remedy}") from None
            if (found := blob_id(content)) != expected:
                raise InputError(
                    f"the download of {name} is not the pinned file (blob id {found}, not {expected}). "
                    f"{remedy}"
                )
            target.write_bytes(content)
    return folder / Path(first).name
