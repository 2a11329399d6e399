"""Annotation files become a Corpus.

`formats` turns any file into text cells, a layout finds the votes in them, and `assembly` applies the
rules that all layouts share. docs/own-data.md describes them.
"""

from dataclasses import replace

import pandas as pd

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.assembly import assemble
from dissensus.corpus.readers.formats import check_table_size
from dissensus.corpus.readers.formats.cells import text_cells
from dissensus.corpus.readers.formats.opening import readable
from dissensus.corpus.readers.layouts.counts import counts_ballots
from dissensus.corpus.readers.layouts.hatexplain import SPLIT_FILE, read_hatexplain
from dissensus.corpus.readers.layouts.jigsaw import read_jigsaw
from dissensus.corpus.readers.layouts.label_studio import read_label_studio
from dissensus.corpus.readers.layouts.lewidi import read_lewidi
from dissensus.corpus.readers.layouts.long import long_ballots
from dissensus.corpus.readers.layouts.share import share_ballots
from dissensus.corpus.readers.layouts.vote_list import list_ballots
from dissensus.corpus.readers.layouts.wide import wide_ballots
from dissensus.corpus.readers.recognition import no_layout, recognise
from dissensus.corpus.readers.sources import Source, corpus_name, locate
from dissensus.corpus.readers.table import build_table, read_table
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError
from dissensus.hashing import file_digest

_TABLE_LAYOUTS = {
    "long": long_ballots,
    "wide": wide_ballots,
    "counts": counts_ballots,
    "share": share_ballots,
    "list": list_ballots,
}
_NAMED_LAYOUTS = {
    "hatexplain": read_hatexplain,
    "jigsaw": read_jigsaw,
    "label-studio": read_label_studio,
    "lewidi": read_lewidi,
}
_FRAME = "DataFrame"


def read_corpus(spec: CorpusSpec) -> Corpus:
    if spec.layout == "simulated":
        return _as_declared(simulate_corpus(), spec)
    sources = locate(spec)
    for source in [] if spec.sample else sources:  # a sample is drawn while the file streams
        check_table_size(source.path)
    layout = recognise(sources, spec)
    spec.check_options(layout)
    if layout in _NAMED_LAYOUTS:
        return _as_declared(_NAMED_LAYOUTS[layout](sources, spec), spec)
    table = read_table(sources, [*spec.columns, *([] if spec.text else ["text"])], spec)
    return _as_declared(
        assemble(corpus_name(sources), table, _TABLE_LAYOUTS[layout](table, spec), spec), spec
    )


def file_digests(spec: CorpusSpec) -> list[tuple[str | None, str]]:
    """Of each file that any layout would read, with its split."""
    sources = locate(spec)
    digests = []
    for source in [*sources, Source(sources[0].path.with_name(SPLIT_FILE))]:
        if source.path.is_file():
            with readable(source.path):
                digests.append((source.split, file_digest(source.path)))
    return digests


def read_frame(frame: pd.DataFrame, spec: CorpusSpec) -> Corpus:
    """Read a DataFrame by the rules for files. Errors name rows by their position."""
    if spec.layout is not None and spec.layout not in _TABLE_LAYOUTS:
        raise InputError(f"{_FRAME}: the layout '{spec.layout}' is read from its files. Pass their path.")
    if spec.table_layout is None:
        raise no_layout(_FRAME, [str(name) for name in frame])
    table = build_table([(_FRAME, None, [frame_cells(frame)])], spec.columns)
    return _as_declared(assemble("corpus", table, _TABLE_LAYOUTS[spec.table_layout](table, spec), spec), spec)


def frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame as text cells. A named index counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    flat = frame.reset_index(levels) if levels else frame
    return text_cells(flat.set_axis(pd.RangeIndex(len(flat), name="position")), _FRAME)


def _as_declared(corpus: Corpus, spec: CorpusSpec) -> Corpus:
    return replace(corpus, name=spec.name or corpus.name, simulated=spec.simulated or corpus.simulated)
