"""The Learning With Disagreements shared tasks: an object keyed by item id, one file per split."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dissensus.commas import split_list
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.assembly import assemble
from dissensus.corpus.readers.layouts.long import long_ballots
from dissensus.corpus.readers.records import Row, records_table
from dissensus.corpus.readers.sources import Source, corpus_name
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

KEYS = {"text", "annotations", "annotators"}
_SHAPE = "a LeWiDi item, with 'text', and 'annotations' and 'annotators' joined by commas"
# These restate the votes, so as metadata they could only leak the label.
_DERIVED = {"hard_label", "soft_label", "number of annotations"}


def read_lewidi(sources: Sequence[Source], spec: CorpusSpec) -> Corpus:
    fields: dict[str, None] = {}

    def rows_of(record: dict[str, Any], source: Source) -> list[Row]:
        fields.update(dict.fromkeys(text_fields(record["text"])))
        item = {key: value for key, value in unlabelled_row(record, spec).items() if key not in _DERIVED}
        # Every file counts its ids from 1.
        item["id"] = (
            f"{source.split or source.path.stem}-{record['id']}" if len(sources) > 1 else record["id"]
        )
        votes = _votes(record)
        return [
            {**item, **_own_info(item, place, len(votes)), "annotators": who, "annotations": label}
            for place, (who, label) in enumerate(votes)
        ] or [item]

    table = records_table(sources, spec, _SHAPE, rows_of)
    chosen = chosen_fields(fields, spec)
    if len(chosen) > 1 and set(chosen) <= set(table.single_names) - KEYS - {"id"}:
        table = replace(table, text_fields=tuple(chosen))
    columns = {"item": "id", "annotator": "annotators", "label": "annotations"}
    spec = spec.model_copy(update=columns | ({"text": None} if chosen else {}))
    corpus = assemble(corpus_name(sources), table, long_ballots(table, spec), spec)
    if chosen:
        corpus.reading.columns["text"] = chosen
    return corpus


def unlabelled_row(record: dict[str, Any], spec: CorpusSpec) -> Row:
    """The turns of a dialogue are one text, and each a column too: all of them, or those of `--text`."""
    row = {key: value for key, value in record.items() if key not in KEYS}
    fields = text_fields(record["text"])
    if chosen := chosen_fields(fields, spec):
        apart = {name: fields.get(name) for name in chosen if len(chosen) > 1 and name not in KEYS}
        return {**apart, **row, "text": "\n".join(filter(None, map(fields.get, chosen)))}
    return {**row, "text": record["text"]}


def text_fields(text: Any) -> dict[str, Any]:
    """ConvAbuse has them as JSON inside a string."""
    if isinstance(text, str) and text.startswith('{"'):
        with suppress(ValueError, RecursionError):
            text = json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    return text if isinstance(text, dict) else {}


def chosen_fields(fields: Collection[str], spec: CorpusSpec) -> list[str]:
    if spec.text in (None, "text"):
        return list(fields)
    named = [name.removeprefix("text.") for name in split_list(str(spec.text))]
    return named if set(named) <= set(fields) else []


def _own_info(item: Row, place: int, size: int) -> Row:
    """`other_info` may describe each of the annotators, in a list that runs beside theirs."""
    if not isinstance(info := item.get("other_info"), dict):
        return {}
    lists = {key: v.split(",") for key, v in info.items() if "annotator" in key and isinstance(v, str)}
    return {"other_info": info | {key: each[place] for key, each in lists.items() if len(each) == size}}


def _votes(record: dict[str, Any]) -> list[tuple[Any, Any]]:
    labels, annotators = record["annotations"], record["annotators"]
    if isinstance(labels, dict):  # the form of the 2025 edition
        return [(who, v.split(",") if isinstance(v, str) and "," in v else v) for who, v in labels.items()]
    labels, annotators = (part.split(",") if isinstance(part, str) else part for part in (labels, annotators))
    if len(labels) != len(annotators):
        raise InputError(
            f"there are {len(labels)} annotations and {len(annotators)} annotators. "
            "Make the two lists equally long."
        )
    return list(zip(annotators, labels, strict=True))
