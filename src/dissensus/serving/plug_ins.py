"""The files of model families from other packages, which a model has to carry."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution, packages_distributions
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

from dissensus.version import files_of

_CODE = (".py", ".so", ".pyd")


def plug_in_files(families: Iterable[str]) -> dict[str, bytes]:
    """Each family's package, and the modules that it imports and that no distribution has installed."""
    waiting = [family.partition(":")[0] for family in families if ":" in family]
    files: dict[str, bytes] = {}
    elsewhere = {*sys.stdlib_module_names, *packages_distributions()} if waiting else set()
    while waiting:
        added = {name: content for name, content in _package_of(waiting.pop()).items() if name not in files}
        files |= added
        sources = (content for name, content in added.items() if name.endswith(".py"))
        waiting += {name for code in sources for name in _imports(code) if _top(name) not in elsewhere}
    return files


def not_carried(packages: Iterable[str], files: dict[str, bytes]) -> list[str]:
    """An index may have a stranger's package under a plug-in's name, so that name is never pinned."""
    providers, own = packages_distributions() if files else {}, {"dissensus"}
    for top in {_top(name) for name in files}:
        names = set(providers.get(top, [top]))
        if len(names) > 1:  # a namespace
            names = {n for n in names if not files.keys().isdisjoint(map(str, distribution(n).files or ()))}
        own |= set(map(_spelt, names))
    return sorted(name for name in set(packages) if _spelt(name) not in own)


def _package_of(module: str) -> dict[str, bytes]:
    if _top(module) in ("dissensus", "__main__"):
        return {}
    for depth, name in enumerate(accumulate(module.split("."), "{}.{}".format)):
        if (spec := find_spec(name)) is None:
            break
        if spec.origin:  # and so no namespace, which other distributions share
            root = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            # A package that is being written may have data or keys in its folder.
            return files_of(root, root.parents[depth], ("",) if "site-packages" in root.parts else _CODE)
    return {}


def _imports(code: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _top(name: str) -> str:
    return re.split("[./]", name)[0]


def _spelt(name: str) -> str:
    return re.sub("[-_.]+", "-", name).lower()
