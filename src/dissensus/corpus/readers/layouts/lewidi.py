"""The Learning With Disagreements shared tasks: an object keyed by item id, one file per split."""

from collections.abc import Sequence
from typing import Any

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
    def rows_of(record: dict[str, Any], source: Source) -> list[Row]:
        item = {key: value for key, value in unlabelled_row(record).items() if key not in _DERIVED}
        # Every file counts its ids from 1.
        item["id"] = (
            f"{source.split or source.path.stem}-{record['id']}" if len(sources) > 1 else record["id"]
        )
        return [{**item, "annotators": who, "annotations": label} for who, label in _votes(record)] or [item]

    table = records_table(sources, spec, _SHAPE, rows_of)
    spec = spec.model_copy(update={"item": "id", "annotator": "annotators", "label": "annotations"})
    return assemble(corpus_name(sources), table, long_ballots(table, spec), spec)


def unlabelled_row(record: dict[str, Any]) -> Row:
    """The turns of a dialogue are one text."""
    text = record["text"]
    row = {key: value for key, value in record.items() if key not in KEYS}
    return {**row, "text": "\n".join(filter(None, text.values())) if isinstance(text, dict) else text}


def _votes(record: dict[str, Any]) -> list[tuple[Any, Any]]:
    labels, annotators = record["annotations"], record["annotators"]
    if isinstance(labels, dict):  # the form of the 2025 edition
        return list(labels.items())
    labels, annotators = (part.split(",") if isinstance(part, str) else part for part in (labels, annotators))
    if len(labels) != len(annotators):
        raise InputError(
            f"there are {len(labels)} annotations and {len(annotators)} annotators. "
            "Make the two lists equally long."
        )
    return list(zip(annotators, labels, strict=True))
