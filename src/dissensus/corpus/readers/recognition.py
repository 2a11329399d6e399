"""Which layout a corpus has."""

from collections.abc import Sequence

from dissensus.corpus.readers.formats import stream_chunks
from dissensus.corpus.readers.formats.json_files import early_keys
from dissensus.corpus.readers.formats.opening import format_of, readable
from dissensus.corpus.readers.layouts import hatexplain, jigsaw, label_studio, lewidi
from dissensus.corpus.readers.sources import Source
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing

_JSON_KEYS = {"hatexplain": hatexplain.KEYS, "label-studio": label_studio.KEYS, "lewidi": lewidi.KEYS}


def recognise(sources: Sequence[Source], spec: CorpusSpec) -> str:
    """The layout that the block names, else the one of its column options, else the one of the file."""
    if spec.layout:
        return spec.layout
    # --label alone may also choose among the questions of a Label Studio export.
    if spec.table_layout and (spec.annotator or not spec.label):
        return spec.table_layout
    path = sources[0].path
    with readable(path):
        keys = early_keys(path, spec) if format_of(path) == "json" else set()
    layout = next((name for name, needed in _JSON_KEYS.items() if needed <= keys), None)
    if spec.label:
        return "label-studio" if layout == "label-studio" else "long"
    if layout:
        return layout
    first = next(stream_chunks(path, [*jigsaw.COLUMNS[1:], *spec.columns], spec), None)
    columns = [] if first is None else [name.strip() for name in first if name.strip()]
    if not columns:
        raise InputError(f"{path}: it is empty: there are no columns and no rows. Export it again.")
    if all(matching_names(name, columns) for name in jigsaw.COLUMNS):
        return "jigsaw"
    raise no_layout(str(path), columns)


def no_layout(source: str, columns: Sequence[str]) -> InputError:
    return InputError(
        f"{source}: it is not clear which columns hold the votes. Give --text COL and one of: "
        "--annotator COL --label COL (a row per vote), --votes A,B,C (a column per annotator), --counts "
        "A,B,C (a column per class), --share COL, --vote-list COL, or --label COL alone. The columns are: "
        f"{listing(f'{name:.40}' for name in columns)}."
    )
