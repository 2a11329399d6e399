"""Jigsaw's 2019 Civil Comments file. It has 1.8 million rows, so a sample is drawn while it streams."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.assembly import assemble
from dissensus.corpus.readers.formats import stream_chunks
from dissensus.corpus.readers.layouts.share import read_shares, read_totals, two_class_ballots
from dissensus.corpus.readers.sources import Source
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.readers.table import Table, build_table, read_table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, unknown
from dissensus.hashing import shuffle_keys

TEXT, ARTICLE, COMMENT_COUNT = "comment_text", "article_id", "comment_count"
COLUMNS = ("id", TEXT, "toxicity_annotator_count", ARTICLE)
CLASSES = ("non-toxic", "toxic")
THRESHOLD = 0.5
_SHARES = ("target", "toxicity")  # its name in train.csv, and in the files released after the competition
_DRAWN_BY = ("id", "toxicity_annotator_count", ARTICLE, *_SHARES)


def read_jigsaw(sources: Sequence[Source], spec: CorpusSpec) -> Corpus:
    columns = {"text": TEXT, "item": "id", "total": "toxicity_annotator_count"}
    spec = spec.model_copy(update={**columns, "classes": spec.classes or list(CLASSES)})
    if spec.sample:
        table, comments = _sample(sources, spec)
    else:
        table = read_table(sources, COLUMNS, spec)
        comments = Counter(table.column(ARTICLE, "layout").tolist())
    del comments[""]
    articles = table.column(ARTICLE, "layout")
    table.cells[COMMENT_COUNT] = articles.map(lambda article: str(comments[article] or "")).astype("str")
    spec = _with_share(table, spec)
    return assemble("Civil Comments", table, two_class_ballots(table, spec, *_toxic_votes(table, spec)), spec)


def _with_share(table: Table, spec: CorpusSpec) -> CorpusSpec:
    name = next((name for name in _SHARES if matching_names(name, list(table.cells))), _SHARES[0])
    return spec.model_copy(update={"share": name})


def _toxic_votes(table: Table, spec: CorpusSpec) -> tuple[np.ndarray, np.ndarray]:
    """The toxic votes and all votes. Only printing noise is rounded, so no comment changes its class."""
    shares = read_shares(table, spec)
    totals = read_totals(table, spec, shares)
    toxic = shares * totals
    return np.where(np.abs(toxic - toxic.round()) < 0.01, toxic.round(), toxic), totals


def _sample(sources: Sequence[Source], spec: CorpusSpec) -> tuple[Table, Counter[str]]:
    """Keep the comments of each class whose ids hash lowest, which does not depend on the row order."""
    if len(sources) > 1:
        raise InputError(f"{sources[1].path}: 'sample' draws from one file. Name only that one.")
    path = sources[0].path
    for name in spec.sample:
        if name not in spec.classes:
            raise InputError(f"{path}: sample: {unknown('class', name, spec.classes)}")
    sizes = [spec.sample.get(name, 0) for name in spec.classes]
    comments: Counter[str] = Counter()
    kept, draws, rows = pd.DataFrame(), pd.DataFrame(), 0
    for chunk, drawn in _drawn_chunks(sources[0], spec, comments):
        rows += len(drawn)
        draws = pd.concat([draws, drawn]).sort_values("key", kind="stable")
        draws = draws[draws.groupby("class").cumcount() < np.array(sizes)[draws["class"]]]
        kept = pd.concat([part[part.index.isin(draws.index)] for part in (kept, chunk) if len(part.columns)])
    for index, name in enumerate(spec.classes):
        if (found := int((draws["class"] == index).sum()) if rows else 0) < sizes[index]:
            raise InputError(
                f"{path}: the sample asks for {sizes[index]:,} {name} comments, and the file has {found:,}. "
                "Use the full train.csv, or lower 'sample' in the study file."
            )
    table = build_table([(str(path), None, [kept])], COLUMNS)
    table.dropped["comments outside the sample"] += rows - len(kept)
    return table, comments


def _drawn_chunks(
    source: Source, spec: CorpusSpec, comments: Counter[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each chunk with the class and the sort key of its comments. Counts `comments` per article."""
    for chunk in stream_chunks(source.path, COLUMNS, spec):
        needed = [any(matching_names(column, [name]) for column in _DRAWN_BY) for name in chunk]
        table = build_table([(str(source.path), None, [chunk.loc[:, needed] if any(needed) else chunk])])
        comments.update(table.column(ARTICLE, "layout").tolist())
        toxic, totals = _toxic_votes(table, _with_share(table, spec))
        keys = shuffle_keys(table.column("id", "layout").tolist(), spec.sample_seed)
        drawn = pd.DataFrame(
            {"class": (toxic >= THRESHOLD * totals).astype(int), "key": keys}, table.number_of_row
        )
        yield chunk, drawn[~np.isnan(toxic) & (totals > 0)]
