"""Which files a corpus block means, and which split each one holds."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from dissensus.commas import split_list
from dissensus.corpus.corpus import SPLITS
from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.formats import first_columns
from dissensus.corpus.readers.formats.opening import FORMATS, format_of, members_of, plain_name, readable
from dissensus.corpus.readers.formats.workbook import fitting_sheets
from dissensus.corpus.readers.spelling import EVAL, SPLIT_NAMES, fold, matching_names, split_names
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, unknown

NO_SPLIT = "none"  # for --split
_PUBLISHED_NAMES = {"hatexplain": "dataset.json", "jigsaw": "train.csv"}


@dataclass(frozen=True)
class Source:
    path: Path  # a file of an archive is ARCHIVE.zip/NAME
    split: str | None = None
    sheet: str | None = None

    @property
    def name(self) -> str:
        return str(self.path) if self.sheet is None else f"{self.path}[{self.sheet}]"


def locate(spec: CorpusSpec) -> list[Source]:
    """Every table of votes. Where it is not clear which split a file holds, that is asked."""
    if not spec.files:
        raise InputError("corpus: no file is named. Set 'path' in the study file, or give --data.")
    for path in [*spec.files, *spec.side_files.values()]:
        if not path.exists():
            raise InputError(f"{path}: there is no such file. Check the path.")
    if len({path.resolve() for path in spec.files}) < len(spec.files):
        raise InputError(f"{listing(spec.files)}: a file is named twice. Name it once.")
    if isinstance(spec.path, dict):
        splits = split_names({name: fold(name) for name in spec.path})
        if wrong := [name for name, split in splits.items() if split is None]:
            raise InputError(f"corpus.path: {unknown('split', wrong[0], ('train', 'validation', 'test'))}")
        sources = [
            Source(file, splits[name]) for name, path in spec.named_files for file in _inside(path, spec)
        ]
    else:
        sources = _by_name([file for path in spec.files for file in _inside(path, spec)], spec)
    if spec.annotator_from == "sheet":
        return [replace(source, sheet=name) for source in sources for name in _sheets(source.path, spec)]
    return sources


def locate_all(spec: CorpusSpec) -> list[Source]:
    """Where splits don't matter."""
    return locate(spec.model_copy(update={"split": NO_SPLIT}))


def passed_over(sources: Sequence[Source], spec: CorpusSpec) -> list[str]:
    """The data files and sheets beside those that are read."""
    read = {source.path for source in sources}
    names = [file.name for path in spec.files for file in _data_files(path, spec) if file not in read]
    for path in read if spec.annotator_from == "sheet" else ():
        sheets = {source.sheet for source in sources if source.path == path}
        names += [f"sheet '{name}'" for name in fitting_sheets(path, []) if name not in sheets]
    return names


def _data_files(path: Path, spec: CorpusSpec) -> list[Path]:
    """Of a folder, or of an archive that holds several; any other path stands for itself."""
    with readable(path):
        inside = list(path.iterdir()) if path.is_dir() else members_of(path)
    apart = {file.resolve() for file in spec.side_files.values()}
    if not path.is_dir() and len(inside) < 2:
        return [] if path.resolve() in apart and len(spec.files) > 1 else [path]
    return sorted(
        file
        for file in inside
        if plain_name(file).suffix.lower() in FORMATS
        and not file.name.lower().startswith((".", "~$", "readme", "license"))
        and file.resolve() not in apart
    )


def _inside(path: Path, spec: CorpusSpec) -> list[Path]:
    files = _data_files(path, spec)
    if not files and path.resolve() not in map(Path.resolve, spec.side_files.values()):
        raise InputError(f"{path}: it holds no data file. Name one that ends in {listing(FORMATS)}.")
    published = _PUBLISHED_NAMES.get(spec.layout or spec.table_layout or "hatexplain")
    if named := [file for file in files if plain_name(file).name == published]:
        return named[:1]
    splits = _splits_in_names(files)
    if not _is_split(splits):
        return files
    # eval_results.json is no part of the split, though its name would do for one.
    parts = [
        file for file in files if splits[file] and (splits[file] != "validation" or "eval" not in file.name)
    ]
    return [file for file in files if file in parts or _is_like(file, parts[0], spec)]


def _is_like(file: Path, model: Path, spec: CorpusSpec) -> bool:
    """Beside the files of a split there may be others, such as notes or a list of the annotators."""
    wanted = [*spec.columns, "text"]
    columns = first_columns(model, wanted, spec)
    needed = [name for name in wanted if matching_names(name, columns)] if spec.table_layout else []
    try:
        own = first_columns(file, wanted, spec)
    except InputError:
        return False
    if needed:
        return all(matching_names(name, own) for name in needed)
    tops, own_tops = ({fold(name.partition(".")[0]) for name in names} for names in (columns, own))
    return 2 * len(tops & own_tops) > len(tops)


def _splits_in_names(files: Sequence[Path]) -> dict[Path, str | None]:
    def word(file: Path) -> str:
        words = [word for word in re.findall("[a-z]+", file.name.lower()) if word in SPLIT_NAMES]
        words = [word for word in words if word not in EVAL] or words  # as in tweet_eval_train.csv
        return words[0] if len({SPLIT_NAMES[word] for word in words}) == 1 else ""

    return split_names({file: word(file) for file in files})


def _is_split(splits: dict[Path, str | None]) -> bool:
    return len(set(splits.values()) - {None}) > 1


def _by_name(files: Sequence[Path], spec: CorpusSpec) -> list[Source]:
    splits = _splits_in_names(files)
    if all(splits.values()) and _is_split(splits):
        return [Source(file, split) for file, split in splits.items()]
    stray = [file for file in files if not splits[file]]
    has_test = any(plain_name(file).stem.lower().endswith("test") and splits[file] for file in files)
    if stray and spec.split is None and (_is_split(splits) or has_test):

        def named(part: str) -> str:
            kept = {file: split or part for file, split in splits.items() if split or part}
            return " ".join(shlex.quote(f"{split}={file}") for file, split in kept.items())

        readings = {f"to put it in {part}, name the files": named(part) for part in SPLITS}
        readings |= {"to leave it out, name the files": named("")}
        raise ambiguous(
            f"{listing(stray, 3)}: the other files' names give their split, and this one's does not.",
            readings | {"to read all without a split, add": options(split=NO_SPLIT)},
            "Say which part it is",
        )
    return [Source(file) for file in files]


def _sheets(path: Path, spec: CorpusSpec) -> list[str]:
    with readable(path):
        if format_of(path) != "xlsx":
            raise InputError(f"{path}: this is no workbook, so it has no sheets. Give --annotator-from file.")
        if spec.sheet:
            return split_list(spec.sheet)
        return fitting_sheets(path, [*spec.columns, spec.text or "text"])


def annotator_names(sources: Sequence[Source]) -> list[str]:
    """The sheet, or the file's name without its split; with its folder where two names are the same."""

    def name(source: Source) -> str:
        stem = plain_name(source.path).stem
        words = re.findall(r"[^\W_]+", stem)
        own = [w for w in words if not source.split or SPLIT_NAMES.get(w.lower()) != source.split]
        return source.sheet or (stem if own == words else "-".join(own))

    names = list(map(name, sources))
    uses = Counter((name, source.split) for name, source in zip(names, sources, strict=True))
    if all(names) and (max(uses.values()) == 1 or sources[0].sheet):
        return names
    return [f"{s.path.resolve().parent.name}/{n}".strip("/") for n, s in zip(names, sources, strict=True)]


def corpus_name(sources: Sequence[Source]) -> str:
    """The file's name without its endings, or for several files what their names begin with."""
    stems = list(dict.fromkeys(plain_name(source.path).stem for source in sources))
    words = takewhile(
        lambda same: len(set(same)) == 1, zip(*(re.split(r"[\W_]+", s) for s in stems), strict=False)
    )
    shared = stems[0] if len(stems) == 1 else "-".join(same[0] for same in words)
    return shared or plain_name(sources[0].path.resolve().parent).name
