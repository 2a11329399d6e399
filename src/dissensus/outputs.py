"""The rule for files that a command writes: it replaces only its own kind, and whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from dissensus.errors import InputError

_HEAD_BYTES = 2**22


def check_output(out: Path, kind: str, is_own: Callable[[Path], bool], inputs: Iterable[Path] = ()) -> None:
    """Refuse an `out` that exists, unless it is empty or `is_own` takes it for an earlier output.

    `kind` completes "it is not ...". `is_own` may raise ValueError or OSError for a file of another format.
    """
    if not out.exists():
        return
    if any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: this is the input, which is never overwritten. Give --out another name.")
    if not out.is_file():
        raise InputError(f"{out}: this exists and is no ordinary file. Give --out another name.")
    if not out.stat().st_size or is_of_kind(out, is_own):
        return
    raise InputError(
        f"{out}: this file exists and is not {kind}, so it is not replaced. Give another --out, or move "
        "the file away."
    )


def is_of_kind(path: Path, test: Callable[[Path], bool]) -> bool:
    with suppress(ValueError, OSError):
        return test(path)
    return False


def head(path: Path) -> str:
    """The start of a file, to tell its kind by."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).decode(errors="replace")


@contextmanager
def replacing(out: Path) -> Iterator[IO[bytes]]:
    """A hidden file beside `out`, which takes its place once the block has ended well."""
    target = out.resolve()  # so that a link keeps pointing at the output
    part = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = part.open("xb")
    except OSError as error:
        raise InputError(
            f"{out}: the file cannot be written ({error.strerror}). Give another --out."
        ) from None
    try:
        with file:
            if target.exists():
                shutil.copymode(target, part)
            yield file
            file.flush()
            os.fsync(file.fileno())
        part.replace(target)
    finally:
        part.unlink(missing_ok=True)
