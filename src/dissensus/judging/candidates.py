"""Each candidate's label for each item, and the corpus without the votes of any candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from dissensus.commas import split_list
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.joined import joined, key_columns, read_beside, text_names
from dissensus.corpus.readers.other_columns import TypedCorpus
from dissensus.corpus.readers.spelling import label_key, matching_names
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing, located, unknown
from dissensus.judging.registered import class_of, seen_items, task_map

Source: TypeAlias = str | Path | pd.Series | pd.DataFrame
Named: TypeAlias = str | Sequence[str | Path] | Mapping[str, Source]
_BATCH_ITEMS = 2_000
_WRITTEN_GAPS = {"nan", "<na>"}  # as pandas spells a blank


@dataclass(frozen=True)
class Candidate:
    labels: pd.Series  # as written, for each item of the corpus; blank where it gave none
    learnt: int = 0  # items that a model was not asked about
    class_of: dict[str, str] = field(default_factory=dict)  # for each label, where a model's task merges some


def find_candidates(
    corpus: Corpus, spec: CorpusSpec, named: Named, home: str
) -> tuple[Corpus, dict[str, Candidate]]:
    named = split_list(named) if isinstance(named, str) else named
    sources = named if isinstance(named, Mapping) else {str(name): name for name in named}
    if not sources:
        raise InputError("--candidates names no one. Give annotator ids, columns, files or models.")
    annotators, votes = corpus.votes["annotator"].dropna().unique().tolist(), corpus.votes
    found, models = {}, {}
    missing = set(map(label_key, spec.missing)) | (_WRITTEN_GAPS - set(map(label_key, corpus.classes)))
    for name, source in sources.items():
        source = source if isinstance(source, Path | pd.Series | pd.DataFrame) else str(source)
        if isinstance(source, str) and (ids := _one(source, annotators)):
            own = corpus.votes[corpus.votes["annotator"] == ids].drop_duplicates("item_id")
            candidate = Candidate(corpus.items["item_id"].map(own.set_index("item_id")["label"]))
            votes = votes[votes["annotator"] != ids]
        elif isinstance(source, str) and source.startswith(("models:", "runs:")):
            models[name] = source
            continue
        else:
            candidate = _outside(source, corpus, spec, annotators)
        labels = candidate.labels.astype(object).fillna("").map(str)
        absent = [label for label in labels.unique() if label_key(label) in missing]
        found[name] = replace(candidate, labels=labels.mask(labels.isin(absent), ""))
    # A class that candidates alone have voted for, such as a refusal, is none of the task's.
    cast = set(votes["label"].unique())
    theirs = set(corpus.votes["label"].unique()) - cast
    classes = tuple(name for name in corpus.classes if spec.classes or name not in theirs)
    if corpus.ordinal and not spec.classes:  # the humans' scale, from their lowest grade to their highest
        used = [place for place, name in enumerate(corpus.classes) if name in cast]
        classes = corpus.classes[min(used, default=0) : max(used, default=-1) + 1]
    humans = replace(corpus, votes=votes, classes=classes)
    found |= {name: _model(uri, humans, home) for name, uri in models.items()}
    return humans, {name: found[name] for name in sources}


def _outside(source: Source, corpus: Corpus, spec: CorpusSpec, annotators: list[str]) -> Candidate:
    if isinstance(source, str):
        columns = corpus.metadata_columns
        if column := _one(source, columns) or _one(f"source_{source}", columns):
            return Candidate(_as_written(corpus, column))
        if not Path(source).exists():
            cause = unknown("annotator, column or file", source, [*columns, *sorted(annotators)])
            raise InputError(f"--candidates: {cause} A column must have one value for each item.")
        source = Path(source)
    if isinstance(source, Path) and (source / "MLmodel").exists():
        raise InputError(
            f"{source}: a folder does not say what its model has learnt. Name it as models:/NAME@champion."
        )
    if isinstance(source, pd.Series):
        source = _framed(source, corpus, spec)
    table = read_beside(source, spec, ["label"])
    return Candidate(joined(table, corpus, spec, [_label_column(table, corpus, spec)]).iloc[:, 0])


def _as_written(corpus: Corpus, column: str) -> pd.Series:
    if not isinstance(corpus, TypedCorpus) or column not in corpus.unread:
        return corpus.items[column]
    return corpus.items[column].astype(object).fillna(corpus.items["item_id"].map(corpus.unread[column]))


def _framed(labels: pd.Series, corpus: Corpus, spec: CorpusSpec) -> pd.DataFrame:
    """The index is the id or the text, with a level for each part where that has several."""
    if labels.index.nlevels == 1:
        return labels.rename_axis("item_id" if corpus.own_ids else "text").to_frame("label")
    names = split_list(spec.item or "") if corpus.own_ids else text_names(corpus)
    if None in labels.index.names and len(names) == labels.index.nlevels:
        labels = labels.rename_axis(names)
    return labels.to_frame("label")


def _one(wanted: str, names: list[str]) -> str | None:
    """A name with a * would take in humans unseen, so it stands for itself."""
    found = [name for name in matching_names(wanted, names) if name == wanted or not wanted.endswith("*")]
    if len(found) > 1:
        raise InputError(f"--candidates: '{wanted}' fits {listing(found)}. Spell it as one of them.")
    return found[0] if found else None


def _label_column(table: Table, corpus: Corpus, spec: CorpusSpec) -> str:
    for name in ("label", spec.label):
        if name and table.has(name):
            return str(table.column(name, "candidates").name)
    used = [*key_columns(table, corpus, spec), *text_names(corpus), *split_list(spec.text or "text")]
    rest = [name for name in table.cells if not any(matching_names(taken, [name]) for taken in used)]
    if len(rest) != 1:
        raise InputError(
            f"{table.name}: name the column of the labels 'label'; there are {listing(table.cells)}."
        )
    return rest[0]


def _model(uri: str, corpus: Corpus, home: str) -> Candidate:
    from dissensus.serving.packaging import read_mlflow_model
    from dissensus.tracking.learnt_texts import learnt_items
    from dissensus.tracking.model_uris import downloaded_model, find_stored
    from dissensus.tracking.splits import learnt_labels

    with downloaded_model(uri, home) as folder:
        predictor = read_mlflow_model(folder)
    classes, items, stored = predictor.model.setup.classes, corpus.items, find_stored(uri, home)
    learnt, labelled = (
        (learnt_items(stored.client, stored.run_id), learnt_labels(stored)) if stored else (None, None)
    )
    if learnt is None or labelled is None:
        raise InputError(f"the store no longer says what {uri} has learnt. Run its study again.")
    with located(uri):
        merged = class_of(corpus.classes, classes, task_map(*labelled, classes, predictor.threshold))
    seen = seen_items(corpus, learnt)
    labels, unseen = pd.Series("", items.index, object), items[~seen]
    with located(uri):
        for start in range(0, len(unseen), _BATCH_ITEMS):
            batch = unseen.iloc[start : start + _BATCH_ITEMS]
            labels[batch.index] = predictor.decide(batch).to_answers(batch.index)["label"]
    renamed = any(label_key(label) != label_key(name) for label, name in merged.items())
    return Candidate(labels, int(seen.sum()), merged if renamed else {})
