"""Which Dissensus this is."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.5.0"
_PACKAGE = Path(__file__).parent


@cache
def package_files() -> dict[str, bytes]:
    """The code that is running, however it was installed, by its paths in a wheel."""
    return files_of(_PACKAGE)


def files_of(root: Path, endings: tuple[str, ...] = ("",)) -> dict[str, bytes]:
    """Those of a package or a single module."""
    return {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for path in sorted([root, *root.rglob("*")])
        if path.name.endswith(endings)
        and path.is_file()
        and "__pycache__" not in path.parts
        and not path.name.startswith(".")
    }


@cache
def code_digest() -> str:
    """Tells apart two states of one version."""
    return hashlib.sha256(b"".join(package_files().values())).hexdigest()[:8]
