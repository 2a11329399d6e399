"""Content hashes. Stored work is found again by these, so their values must never change."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd


def digest(*parts: object) -> str:
    """Sixteen hex digits for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def table_digest(table: pd.DataFrame) -> str:
    """Depends on column names and Python values alone, and not on how pandas holds them."""
    columns = {
        str(name): digest(column.astype(object).where(column.notna(), None).tolist())
        for name, column in table.items()
    }
    return digest(columns)


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def shuffle_keys(names: Iterable[str], seed: int) -> np.ndarray:
    """A random sort key per name, the same whatever the row order or the other names."""
    keys = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=7).digest() for name in names)
    return np.fromiter((int.from_bytes(key) for key in keys), dtype=np.int64)
