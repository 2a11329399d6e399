"""The `corpus` block of a study file."""

from pathlib import Path

from dissensus.settings import Settings


class Download(Settings):
    """Where to get the corpus when no path is given."""

    url: str
    files: dict[str, str]  # file name to git blob id; the first is the corpus


class CorpusSpec(Settings):
    path: Path | list[Path] | dict[str, Path] | None = None  # a mapping names each file's split
    download: Download | None = None
    layout: str | None = None  # recognised from the file where it is left out
    name: str | None = None
    credit: str | None = None
    simulated: bool = False

    @property
    def files(self) -> list[Path]:
        """Every file that the block names."""
        if isinstance(self.path, dict):
            return list(self.path.values())
        return [self.path] if isinstance(self.path, Path) else list(self.path or [])

    def relative_to(self, folder: Path) -> "CorpusSpec":
        """The same block with its relative paths resolved against `folder`."""
        path = self.path
        if isinstance(path, dict):
            path = {split: folder / file.expanduser() for split, file in path.items()}
        elif isinstance(path, list):
            path = [folder / file.expanduser() for file in path]
        elif path is not None:
            path = folder / path.expanduser()
        return self.model_copy(update={"path": path})

    def reading(self) -> dict[str, object]:
        """The settings that decide how files are read, without their locations."""
        return self.model_dump(mode="json", exclude={"path", "download"}, exclude_defaults=True)
