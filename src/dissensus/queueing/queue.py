"""A ranked queue, and its file."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.joins import joined_text
from dissensus.corpus.readers.spelling import tidy
from dissensus.corpus.readers.unlabelled import with_free_names
from dissensus.errors import InputError, listing
from dissensus.hashing import shuffle_keys
from dissensus.outputs import check_output, head, replacing
from dissensus.serving.writing import write_answers

_FORMATS = (".csv", ".json", ".jsonl")
_FIRST = ["rank", "item_id", "text", "reason"]
_OTHERS = {"votes", "voted_by", "kind", "annotator", "vote", "expected", "doubt", "value", "split"}


@dataclass(frozen=True)
class Queue:
    rows: pd.DataFrame  # rank, item_id, text, reason, and what the command adds; the most useful first
    summary: list[str]


def ranked(items: pd.DataFrame, fields: Sequence[str], reasons: list[str], **columns: object) -> pd.DataFrame:
    """Where the text is joined from `fields`, they follow it, since votes come back with a column each."""
    if (
        fields and len(items) and (items[list(fields)] == "").all(axis=None)
    ):  # one column, with a comma in its name
        fields = ()
    parts = with_free_names(items[list(fields)], [*_FIRST, *_OTHERS])
    rows = pd.concat([items[["item_id", "text"]], parts], axis=1).reset_index(drop=True)
    rows.insert(0, "rank", np.arange(1, len(rows) + 1))
    rows = rows.assign(reason=reasons, **columns)
    return rows.astype({name: "str" for name in rows if name not in ("rank", "doubt", "value")})


def shuffled(corpus: Corpus) -> Corpus:
    """In an order that is the same for any order of the file, so that no source or date wins the draws."""
    order = shuffle_keys(corpus.items["item_id" if corpus.own_ids else "text"].tolist(), 0).argsort(
        kind="stable"
    )
    return replace(corpus, items=corpus.items.iloc[order].reset_index(drop=True))


def spelt_votes(counts: np.ndarray, classes: tuple[str, ...]) -> list[str]:
    """As in "hate: 2, normal: 1"."""
    return [
        ", ".join(
            f"{classes[index]}: {row[index]:g}" for index in np.argsort(-row, kind="stable") if row[index]
        )
        for row in counts
    ]


def check_budget(budget: int) -> None:
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise InputError(f"--budget must be a whole number, 1 or more; got {budget!r}.")


def check_queue_file(out: Path, inputs: Iterable[Path]) -> None:
    if out.suffix.lower() not in _FORMATS:
        raise InputError(
            f"{out}: a queue is not written in this format. End it in one of {listing(_FORMATS)}."
        )
    check_output(out, "a queue as Dissensus left it", _is_queue, inputs)


def write_queue(rows: pd.DataFrame, out: Path) -> None:
    """A `.json` file holds Label Studio's tasks."""
    table = pa.Table.from_pandas(rows, preserve_index=False)
    if out.suffix.lower() != ".json":
        return write_answers(out, [table])
    tasks = (json.dumps({"data": row}) for row in table.to_pylist())
    with replacing(out) as file:
        file.write(("[\n" + ",\n".join(tasks) + "\n]\n").encode())


def _is_queue(path: Path) -> bool:
    """One to which votes were added, or that a spreadsheet has saved, is someone's work."""
    if path.suffix.lower() == ".csv":
        quoted = re.match(r'"(.*)"\n', head(path))
        return bool(quoted) and _is_ours(pd.read_csv(path, dtype="str", keep_default_na=False))
    with path.open(encoding="utf-8") as file:
        records = json.load(file) if path.suffix.lower() == ".json" else list(map(json.loads, file))
    if not (isinstance(records, list) and all(isinstance(record, dict) for record in records)):
        return False
    rows = [record["data"] if list(record) == ["data"] else record for record in records]
    return not rows or (all(isinstance(row, dict) for row in rows) and _is_ours(pd.DataFrame(rows)))


def _is_ours(rows: pd.DataFrame) -> bool:
    names = list(rows)
    if names[:3] != _FIRST[:3] or "reason" not in names:
        return False
    fields, rest = names[3 : names.index("reason")], names[names.index("reason") + 1 :]
    if fields:  # a column that was put among them would not add up to the text
        text, *parts = (tidy(rows[name].astype("str").fillna("")) for name in ("text", *fields))
        if len(parts) < 2 or (joined_text(parts) != text).any():
            return False
    # Only a doubt names its annotator; elsewhere that column was added for the new votes.
    return (_OTHERS if "doubt" in names else _OTHERS - {"annotator", "vote"}).issuperset(rest)
