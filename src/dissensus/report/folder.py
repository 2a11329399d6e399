"""The folder of a study's report. Whatever the user keeps beside the report's files is left alone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dissensus.hashing import digest, file_digest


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
        for stale in set(self._written()) - set(written):
            (self.path / stale).unlink(missing_ok=True)
        (draft / self._manifest.name).write_text("\n".join(written))
        for name in [self._manifest.name, *written]:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(self.path / name)

    def _written(self) -> list[str]:
        return self._manifest.read_text().splitlines() if self._manifest.exists() else []

    def _digest(self, key: str) -> str:
        files = [self.path / name for name in self._written()]
        return digest(key, [file.is_file() and file_digest(file) for file in files])
