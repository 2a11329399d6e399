"""A first study file for a user's corpus, with the conditions that the corpus can support."""

import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dissensus.corpus.columns import field_name
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.language import is_english
from dissensus.corpus.readers import frame_cells, read_corpus, read_frame
from dissensus.corpus.readers.joins import with_annotator_file
from dissensus.corpus.readers.layouts.jigsaw import THRESHOLD
from dissensus.corpus.readers.spelling import plain_number
from dissensus.corpus.spec import CorpusSpec
from dissensus.corpus.tally import tally
from dissensus.errors import InputError, listing, printable
from dissensus.outputs import check_output, head, replacing
from dissensus.stats.truth import Tally
from dissensus.studies.dialect import load_yaml, one_line
from dissensus.studies.loading import parse_study

FEWEST_PER_CLASS = 10  # two items each for validation and test
FEWEST_PER_PUBLISHED_SPLIT = 2
_REPEATED, _LANGUAGE_SAMPLE = 10, 2_000
_SCALE_OBJECTIVE = (
    "objective: annotator_distance  # to every vote, so that items without a majority count too"
)
_SAVED_FRAME = {b"written_by": b"dissensus init"}


@dataclass(frozen=True)
class Scaffold:
    path: Path
    corpus: Corpus
    conditions: list[str]
    warnings: list[str]


def write_study(
    spec: CorpusSpec,
    out: Path | None = None,
    name: str | None = None,
    force: bool = False,
    frame: pd.DataFrame | None = None,
) -> Scaffold:
    """Write a study of the files in `spec`, or of `frame`, which is then saved beside the study file."""
    corpus = read_corpus(spec) if frame is None else read_frame(frame, spec)
    spec = spec.model_copy(update={"layout": corpus.reading.layout or spec.layout})
    if described := _annotator_file(spec, corpus):
        corpus = with_annotator_file(corpus, spec := spec.model_copy(update={"annotator_file": described}))
        corpus.reading.passed_over.remove(described.name)
    name = name or _slug(out.stem if out else corpus.name)
    out = out or Path(f"{name}.yaml")
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out}: a study file ends in .yaml. Give --out a name such as {name}.yaml.")
    copy = None if frame is None else out.with_suffix(".parquet")
    check_output(out, "a study file", _is_study)
    if copy:
        check_output(copy, "a DataFrame that init saved", _is_saved_frame)
    for path in (out, copy):
        if path is not None and path.exists() and not force:
            raise InputError(
                f"{path}: the file exists. Choose another with --out, or replace it with --force."
            )

    votes = tally(corpus.votes, corpus.items["item_id"], corpus.classes)
    by_share = spec.share is not None or spec.layout == "jigsaw"
    conditions, warnings = _conditions(corpus, votes, by_share)
    sections = [
        _heading(name, corpus, votes),
        _corpus_block(spec.model_copy(update={"path": copy}) if copy else spec, out),
        _fields_block(corpus),
        _split_block(corpus),
        _task_block(corpus, by_share),
        _metadata_block(corpus),
        "\n".join(["conditions:", *conditions.values()]),
        "# Models: lr, rf, lgbm, gru, minilm, albert, bert, ensemble and cascade need no setup.\n"
        "# Choose by --models, or:\n"
        "# budgets: {quick: [lr, lgbm], full: [lr, lgbm, minilm]}",
        _encoder_block(corpus),
        "# The metric that chooses models, and optionally a class's precision or recall to hold:\n"
        f"{_SCALE_OBJECTIVE if _is_scale(corpus) else '# objective: f1_macro'}\n"
        f"# decision: {printable(one_line({'class': _rarest(corpus, votes), 'recall': 0.8}))}",
        "# The share of new items that a model sends to a person; or give target_error in its place:\n"
        "# review: {review_budget: 0.2}",
    ]
    text = "\n\n".join(filter(None, sections)) + "\n"
    parse_study(load_yaml(text), str(out))
    if frame is not None and copy:
        cells = frame_cells(frame)
        table = pa.table(cells.loc[:, ~cells.columns.duplicated(keep=False)].reset_index(drop=True))
        with replacing(copy) as file:
            pq.write_table(table.replace_schema_metadata(_SAVED_FRAME), file)
    with replacing(out) as file:
        file.write(text.encode())
    return Scaffold(out, corpus, list(conditions), warnings)


def _is_study(path: Path) -> bool:
    """By its keys and not by parsing it, so that one with a typing error can be written anew."""
    return {"corpus", "conditions"} <= set(re.findall(r"^(\w+):", head(path), re.MULTILINE))


def _is_saved_frame(path: Path) -> bool:
    return bool(pq.read_schema(path).metadata == _SAVED_FRAME)


def _conditions(corpus: Corpus, votes: Tally, by_share: bool) -> tuple[dict[str, str], list[str]]:
    """The lines of each condition, and what stands in the way of a run."""
    labels = (votes.shares[:, 1] >= THRESHOLD).astype(int) if by_share else votes.plurality

    def per_class(kept: np.ndarray) -> np.ndarray:
        return np.bincount(labels[kept], minlength=len(corpus.classes))

    def splittable(kept: np.ndarray) -> bool:
        parts = [(corpus.items["split"] == name).to_numpy() for name in _published_splits(corpus)]
        in_each_part = all(per_class(kept & part).min() >= FEWEST_PER_PUBLISHED_SPLIT for part in parts)
        return in_each_part and per_class(kept).min() >= FEWEST_PER_CLASS

    base, kept, meaning = "majority", votes.majority, "more than half of the votes are for one class"
    if by_share:
        kept, meaning = np.ones(len(labels), bool), "each labelled by the task's threshold"
    elif not splittable(kept) and splittable(~votes.tied):
        base, kept, meaning = "plurality", ~votes.tied, "one class has the most votes"
    plans = {base: ({"agreement": base}, f"{kept.sum():,} items: {meaning}")}
    if splittable(votes.unanimous) and votes.unanimous.sum() < kept.sum():
        plans["pure"] = (
            {"agreement": "unanimous"},
            f"{votes.unanimous.sum():,} items: two votes or more, all alike",
        )
    if votes.disagreed[kept].any():
        plans["soft"] = {"agreement": base, "target": "soft"}, f"as '{base}', but trained on the vote shares"
    every = {"agreement": "any", "target": "soft"} | ({"loss": "ordinal"} if _is_scale(corpus) else {})
    if _is_scale(corpus):
        plans = plans if splittable(kept) else {}
        plans["soft"] = every, f"all {len(labels):,} items, trained on the vote shares"
    if votes.disagreed.any() and not by_share and _annotators_repeat(corpus):
        about = "every item; lr and networks learn each annotator's view, and can answer for them"
        if corpus.annotators is not None:
            about += (
                f"\n  # It may also see 'attributes: {printable(one_line(list(corpus.annotators)[1:9]))}'"
            )
        plans["perspectives"] = every | {"target": "perspectives"}, about
    task = {"task": "binary"} if by_share else {}
    lines = {
        name: f"  # {about}\n  {name}: {one_line(task | settings)}"
        for name, (settings, about) in plans.items()
    }

    sizes = zip(corpus.classes, per_class(kept), strict=True)
    rare = [f"'{label}' ({size})" for label, size in sizes if size < FEWEST_PER_CLASS]
    warning = (
        f"Too rare to split well, with fewer than {FEWEST_PER_CLASS} items each: {listing(rare)}. Add items, "
        "or merge classes under 'tasks' in the study file."
    )
    warnings = [warning] if rare and not _is_scale(corpus) else []
    if not corpus.ordinal and len(corpus.classes) > 3 and all(map(plain_number, corpus.classes)):
        warnings.append("The classes are numbers. If they are grades of a scale, add --ordinal.")
    return lines, warnings


def _is_scale(corpus: Corpus) -> bool:
    return corpus.ordinal and len(corpus.classes) > 2


def _annotators_repeat(corpus: Corpus) -> bool:
    """Whether most votes are by people who cast several."""
    loads = corpus.votes["annotator"].value_counts()
    whole = not (corpus.votes["weight"] % 1).any()
    return whole and len(loads) > 1 and 2 * loads[loads >= _REPEATED].sum() > len(corpus.votes)


def _annotator_file(spec: CorpusSpec, corpus: Corpus) -> Path | None:
    """The one that lies in a LeWiDi corpus's folder."""
    names = [name for name in corpus.reading.passed_over if "annotators_meta" in name]
    if spec.layout != "lewidi" or spec.annotator_file or len(names) != 1 or not spec.files[0].is_dir():
        return None
    with suppress(InputError):  # some are not valid JSON, and a study can do without
        with_annotator_file(corpus, spec.model_copy(update={"annotator_file": spec.files[0] / names[0]}))
        return spec.files[0] / names[0]
    return None


def _fields_block(corpus: Corpus) -> str:
    if not corpus.text_fields:
        return ""
    return (
        "# Models read these apart. The last is the text that is judged, and the others are its context.\n"
        f"text_fields: {one_line(list(map(field_name, corpus.text_fields)))}"
    )


def _encoder_block(corpus: Corpus) -> str:
    if is_english(corpus.items["text"].iloc[:: 1 + len(corpus.items) // _LANGUAGE_SAMPLE]):
        return ""
    return (
        "# The texts do not all look English, so 'minilm' stands for the multilingual encoder here.\n"
        "models:\n  minilm: minilm-multilingual"
    )


def _rarest(corpus: Corpus, votes: Tally) -> str:
    return corpus.classes[votes.shares.sum(axis=0).argmin()]


def _heading(name: str, corpus: Corpus, votes: Tally) -> str:
    size = f"{len(corpus.items):,} items" + (f", {votes.totals.sum():,.0f} votes" if corpus.counted else "")
    if "split" in corpus.items and (omitted := corpus.items["split"].isna().sum()):
        size += f", of which {omitted:,} items are in no split and take no part"
    return (
        f"# {size}. Classes: {printable(listing(corpus.classes))}.\n"
        "# Every key is described in docs/own-data.md (corpus) and docs/study-files.md.\n"
        f"name: {one_line(name)}"
    )


def _corpus_block(spec: CorpusSpec, out: Path) -> str:
    files = spec.relocated(lambda file: _seen_from(out, file))
    path = files.pop("path")
    path = path[0] if isinstance(path, list) and len(path) == 1 else path
    settings = [f"  {key}: {one_line(value)}" for key, value in (files | spec.reading()).items()]
    return "\n".join(
        ["corpus:", f"  path: {one_line(path)}  # a relative path starts at this file", *settings]
    )


def _seen_from(out: Path, file: Path) -> str:
    """Relative where the two share a folder, so that they can be moved together."""
    folder, file = out.resolve().parent, file.parent.resolve() / file.name
    if folder.parts[:2] != file.parts[:2]:
        return file.as_posix()
    return Path(os.path.relpath(file, folder)).as_posix()


def _published_splits(corpus: Corpus) -> set[str]:
    """Empty unless they are enough for a study."""
    present = set(corpus.items["split"].dropna()) if "split" in corpus.items else set()
    return present if {"train", "test"} <= present else set()


def _split_block(corpus: Corpus) -> str:
    """Drawn by text, because row numbers stand in for missing ids, and sorting the file changes them."""
    if published := _published_splits(corpus):
        by = "" if "validation" in published else ", by: text"
        return f"split: {{source: published{by}}}  # the corpus's own; 'stratified' draws a new one"
    lasting = "# Items keep their parts as the file grows. Another 'seed' here draws a new split.\n"
    return (
        lasting + "split: {source: stratified, shares: [0.6, 0.2, 0.2], by: text}  # train, validation, test"
    )


def _task_block(corpus: Corpus, by_share: bool) -> str:
    first, *rest = corpus.classes
    if by_share:
        threshold = one_line({"threshold": {rest[0]: THRESHOLD}})
        return f"tasks:\n  binary: {threshold}  # an item has this class from this share of its votes"
    if len(rest) < 2:
        return ""
    merged = printable(one_line({"classes": {"first": [first], "rest": rest}}))
    advice = "# To merge classes, define a task and add 'task: merged' to a condition:"
    return f"{advice}\n# tasks:\n#   merged: {merged}"


def _metadata_block(corpus: Corpus) -> str:
    if not corpus.metadata_columns:
        return ""
    return (
        f"# Other columns: {printable(listing(corpus.metadata_columns, 8))}.\n"
        "# To use one, say when it is known (posting, later or annotation), and add\n"
        "# 'metadata: [COLUMN]' to a condition:\n"
        "# metadata:\n"
        "#   COLUMN: {kind: category, known: posting}"
    )


def _slug(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", letters.lower()))[:60].strip("-") or "study"
