"""Which files a corpus block means, and which split each one holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from dissensus.corpus.readers.formats.opening import FORMATS, plain_name
from dissensus.corpus.readers.spelling import SPLIT_NAMES, fold
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

_PUBLISHED_NAMES = {"hatexplain": "dataset.json", "jigsaw": "train.csv"}


@dataclass(frozen=True)
class Source:
    path: Path
    split: str | None = None


def locate(spec: CorpusSpec) -> list[Source]:
    if not spec.files:
        raise InputError("corpus: no file is named. Set 'path' in the study file, or give --data.")
    for path in spec.files:
        if not path.exists():
            raise InputError(f"{path}: there is no such file. Check the path.")
    if len({path.resolve() for path in spec.files}) < len(spec.files):
        raise InputError(f"{listing(spec.files)}: a file is named twice. Name it once.")
    if isinstance(spec.path, dict):
        for name in spec.path:
            if fold(name) not in SPLIT_NAMES:
                raise InputError(
                    f"corpus.path: {unknown('split', name, dict.fromkeys(SPLIT_NAMES.values()))}"
                )
        return [Source(path, SPLIT_NAMES[fold(name)]) for name, path in spec.path.items()]
    files = [file for path in spec.files for file in (_inside(path, spec) if path.is_dir() else [path])]
    splits = [_split_in_name(file) for file in files]
    if all(splits) and len(set(splits)) > 1:
        return [Source(file, split) for file, split in zip(files, splits, strict=True)]
    return [Source(file) for file in files]


def _split_in_name(path: Path) -> str | None:
    named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", path.name.lower()) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else None


def _inside(folder: Path, spec: CorpusSpec) -> list[Path]:
    files = sorted(
        file
        for file in folder.iterdir()
        if plain_name(file).suffix.lower() in FORMATS and not file.name.startswith((".", "~$"))
    )
    published = _PUBLISHED_NAMES.get(spec.layout or spec.table_layout or "hatexplain")
    if named := [file for file in files if plain_name(file).name == published]:
        return named[:1]
    per_split = [file for file in files if _split_in_name(file)]
    if len(per_split) == len(set(map(_split_in_name, per_split))) > 1:
        return per_split
    if len(files) != 1:
        raise InputError(
            f"{folder}: the folder holds neither one data file nor one per split, but "
            f"{listing(file.name for file in files) or 'none'}. Name the file itself."
        )
    return files


def corpus_name(sources: Sequence[Source]) -> str:
    """The file's name without its endings, or for several files what their names begin with."""
    stems = [plain_name(source.path).stem for source in sources]
    words = takewhile(
        lambda same: len(set(same)) == 1, zip(*(re.split(r"[\W_]+", s) for s in stems), strict=False)
    )
    shared = stems[0] if len(stems) == 1 else "-".join(same[0] for same in words)
    return shared or sources[0].path.resolve().parent.name
