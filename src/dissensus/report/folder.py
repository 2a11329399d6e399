"""The folder of a study's report. Whatever the user keeps beside the report's files is left alone."""

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from dissensus.hashing import digest, file_digest

_FIGURES = "results.csv"


class ReportFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._manifest, self._seal = path, path / ".written", path / ".seal"

    def holds(self, key: str) -> bool:
        """Whether the report for `key` is here, whole and unchanged."""
        return self._seal.is_file() and self._seal.read_text() == self._digest(key)

    @contextmanager
    def drafting(self, key: str) -> Iterator[Path]:
        """An empty folder, whose files replace the last report's once the block completes."""
        draft = self.path.with_name(f".{self.path.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            yield draft
            self._publish(draft)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._seal.write_text(self._digest(key))

    def _publish(self, draft: Path) -> None:
        written = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
        self._keep_earlier(draft)
        for stale in set(self._written()) - set(written):
            (self.path / stale).unlink(missing_ok=True)
        (draft / self._manifest.name).write_text("\n".join(written))
        for name in [self._manifest.name, *written]:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(self.path / name)

    def _keep_earlier(self, draft: Path) -> None:
        """Under the time when it was written, unless the new report has the same figures."""
        ours, theirs = self.path / _FIGURES, draft / _FIGURES
        if not (self._seal.is_file() and ours.is_file()) or filecmp.cmp(ours, theirs, shallow=False):
            return
        written = datetime.fromtimestamp(self._seal.stat().st_mtime, UTC)
        kept = self.path / "earlier" / f"{written:%Y-%m-%d-%H%M%S}"
        for name in (name for name in self._written() if (self.path / name).is_file()):
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name, kept / name)
        self._seal.unlink()  # so that a half replaced report is never kept in its place

    def _written(self) -> list[str]:
        return self._manifest.read_text().splitlines() if self._manifest.exists() else []

    def _digest(self, key: str) -> str:
        files = [self.path / name for name in self._written()]
        return digest(key, [file.is_file() and file_digest(file) for file in files])
