"""The layouts that read their own files. Tools are recognised later, from their tables."""

from collections.abc import Sequence

from dissensus.corpus.readers.formats import first_columns
from dissensus.corpus.readers.formats.json_files import early_keys
from dissensus.corpus.readers.formats.opening import format_of, readable
from dissensus.corpus.readers.layouts import hatexplain, jigsaw, label_studio, lewidi
from dissensus.corpus.readers.sources import Source
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.spec import CorpusSpec

_JSON_KEYS = {"hatexplain": hatexplain.KEYS, "label-studio": label_studio.KEYS, "lewidi": lewidi.KEYS}


def recognise(sources: Sequence[Source], spec: CorpusSpec) -> str | None:
    if spec.layout in ("hatexplain", "jigsaw", "lewidi"):
        return spec.layout
    if spec.names_the_columns or spec.layout not in (None, "label-studio"):
        return None
    path = sources[0].path
    with readable(path):
        keys = early_keys(path, spec) if format_of(path) == "json" else set()
    layout = next((name for name, needed in _JSON_KEYS.items() if needed <= keys), None)
    if spec.layout:
        return "label-studio" if keys and "annotation_id" not in keys else None
    if spec.table_layout:  # --label alone may choose among the questions of Label Studio
        return layout if layout == "label-studio" and spec.label else None
    if layout is None:
        columns = first_columns(path, [*jigsaw.COLUMNS[1:], *spec.columns], spec)
        return "jigsaw" if all(matching_names(name, columns) for name in jigsaw.COLUMNS) else None
    return layout
