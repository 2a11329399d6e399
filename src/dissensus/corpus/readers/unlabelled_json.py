"""JSON records as flat rows. A named layout is recognised by its texts, since new items have no votes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from dissensus.corpus.readers.formats.json_files import json_records, record_chunks
from dissensus.corpus.readers.layouts import hatexplain, lewidi
from dissensus.corpus.readers.records import Row, flattened
from dissensus.corpus.readers.spelling import matching_names
from dissensus.corpus.spec import CorpusSpec


def json_rows(
    path: Path, spec: CorpusSpec, text_names: list[str]
) -> tuple[CorpusSpec, Iterator[pd.DataFrame]]:
    """The chunks, and `spec` with the layout and the columns that the first record implies."""
    records = json_records(path, [*text_names, "annotations", "post_tokens"], spec)
    if (first := next(records, None)) is None:
        return spec, iter(())
    records, record = chain([first], records), first[1]
    has_text = any(matching_names(name, list(record)) for name in text_names)
    is_nested = "." in (spec.text or "")  # the user has named the way to the text
    implied: dict[str, str] = {}
    if "post_tokens" in record and not (has_text or is_nested):
        implied = {"layout": "hatexplain"}
        records = _flattened(path, records, "HateXplain post", hatexplain.unlabelled_row)
    elif isinstance(data := record.get("data"), dict) and not (has_text or _is_in_data(spec)):
        task_id = "task_id" if matching_names("id", list(data)) else "id"
        implied = {"layout": "label-studio"} | ({"text": next(iter(data))} if len(data) == 1 else {})
        implied |= {"item": task_id} if "id" in record else {}
        records = _flattened(
            path, records, "Label Studio task", lambda task: {**task["data"], task_id: task.get("id")}
        )
    elif (set(record) >= lewidi.KEYS or isinstance(record.get("text"), dict)) and not is_nested:
        records = _flattened(path, records, "LeWiDi item", partial(lewidi.unlabelled_row, spec=spec))
        if lewidi.chosen_fields(lewidi.text_fields(record["text"]), spec):
            spec = spec.model_copy(update={"text": None})
    unset = {option: value for option, value in implied.items() if getattr(spec, option) is None}
    return spec.model_copy(update=unset), record_chunks(path, records)


def _is_in_data(spec: CorpusSpec) -> bool:
    return (spec.text or "").startswith("data.")


def _flattened(
    path: Path, records: Iterator[tuple[int, Row]], kind: str, row_of: Callable[[Row], Row]
) -> Iterator[tuple[int, Row]]:
    problem, remedy = f"the file starts with a {kind}, and this is none", "Correct the record, or remove it."
    return flattened(path, records, lambda record: [row_of(record)], problem, remedy)
