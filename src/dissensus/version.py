"""Which Dissensus this is."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.5.0"
_PACKAGE = Path(__file__).parent


@cache
def package_files() -> dict[str, bytes]:
    """The code that is running, however it was installed, by its paths in a wheel."""
    return files_of(_PACKAGE, _PACKAGE.parent)


def files_of(root: Path, base: Path, endings: tuple[str, ...] = ("",)) -> dict[str, bytes]:
    """Those of a package or a single module, by their paths from `base`."""
    paths = ((path, path.relative_to(base)) for path in sorted([root, *root.rglob("*")]))
    return {
        name.as_posix(): path.read_bytes()
        for path, name in paths
        if path.name.endswith(endings)
        and not any(part.startswith(".") or part in ("__pycache__", "site-packages") for part in name.parts)
        and path.is_file()
    }


@cache
def code_digest() -> str:
    """Tells apart two states of one version."""
    return hashlib.sha256(b"".join(package_files().values())).hexdigest()[:8]
