"""Annotation files become a Corpus.

`formats` turns any file into text cells, `tools` says what an annotation tool means by them, a layout finds
the votes, and `assembly` applies the rules that all share. docs/own-data.md describes them.
"""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.formats import check_table_size
from dissensus.corpus.readers.formats.cells import text_cells
from dissensus.corpus.readers.formats.opening import archive_of, readable
from dissensus.corpus.readers.joins import with_annotator_file
from dissensus.corpus.readers.layouts.hatexplain import SPLIT_FILE, read_hatexplain
from dissensus.corpus.readers.layouts.jigsaw import read_jigsaw
from dissensus.corpus.readers.layouts.label_studio import read_label_studio
from dissensus.corpus.readers.layouts.lewidi import read_lewidi
from dissensus.corpus.readers.recognition import recognise
from dissensus.corpus.readers.shapes import read_shaped
from dissensus.corpus.readers.sources import Source, corpus_name, locate, passed_over
from dissensus.corpus.readers.table import Table, build_table, read_table
from dissensus.corpus.readers.tools import MARKS
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError
from dissensus.hashing import file_digest

_NAMED_LAYOUTS = {
    "hatexplain": (read_hatexplain, "HateXplain"),
    "jigsaw": (read_jigsaw, "Jigsaw"),
    "label-studio": (read_label_studio, "Label Studio"),
    "lewidi": (read_lewidi, "LeWiDi"),
}
_FRAME = "DataFrame"


def read_corpus(spec: CorpusSpec) -> Corpus:
    if spec.layout == "simulated":
        return _as_declared(simulate_corpus(), spec)
    sources = locate(spec)
    for path in [] if spec.sample else {source.path for source in sources}:  # a sample is drawn as it streams
        check_table_size(path)
    if layout := recognise(sources, spec):
        spec.check_options(layout)
        read, title = _NAMED_LAYOUTS[layout]
        corpus = read(sources, _of_the_votes(spec))
        corpus = replace(corpus, reading=replace(corpus.reading, layout=layout, format=title))
    else:
        corpus = read_shaped(corpus_name(sources), whole_table(sources, spec), _of_the_votes(spec))
    others = [name for name in passed_over(sources, spec) if name != SPLIT_FILE]
    return _as_declared(replace(corpus, reading=replace(corpus.reading, passed_over=others)), spec)


def whole_table(sources: Sequence[Source], spec: CorpusSpec) -> Table:
    return read_table(sources, [*spec.columns, *([] if spec.text else ["text"])], spec, MARKS)


def file_digests(spec: CorpusSpec) -> list[tuple[str | None, str]]:
    """Of each file that any layout would read, with its split, or with its name where that is read too."""
    sources = locate(spec)
    digests = []
    for source in [
        *sources,
        *map(Source, [sources[0].path.with_name(SPLIT_FILE), *spec.side_files.values()]),
    ]:
        if (path := archive_of(source.path) or source.path).is_file():
            with readable(path):
                role = f"{source.split} {path.name}" if spec.annotator_from else source.split
                digests.append((role, file_digest(path)))
    return digests


def read_frame(frame: pd.DataFrame, spec: CorpusSpec) -> Corpus:
    """Read a DataFrame by the rules for files. Errors name rows by their position."""
    if spec.layout in ("hatexplain", "jigsaw", "lewidi", "simulated"):
        raise InputError(f"{_FRAME}: the layout '{spec.layout}' is read from its files. Pass their path.")
    if spec.annotator_from:
        raise InputError(
            f"{_FRAME}: it has no files or sheets. Name the annotators' column with 'annotator'."
        )
    table = build_table([(_FRAME, None, [frame_cells(frame)])], spec.columns)
    return _as_declared(read_shaped("corpus", table, _of_the_votes(spec)), spec)


def frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame as text cells. A named index counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    flat = frame.reset_index(levels) if levels else frame
    return text_cells(flat.set_axis(pd.RangeIndex(len(flat), name="position")), _FRAME)


def _of_the_votes(spec: CorpusSpec) -> CorpusSpec:
    """With an annotators' file, `attributes` names its columns."""
    return spec.model_copy(update={"attributes": []}) if spec.annotator_file else spec


def _as_declared(corpus: Corpus, spec: CorpusSpec) -> Corpus:
    corpus = with_annotator_file(corpus, spec)
    return replace(corpus, name=spec.name or corpus.name, simulated=spec.simulated or corpus.simulated)
