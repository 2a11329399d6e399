"""The loop: read a chunk, answer it in batches, write it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dissensus.corpus.readers.unlabelled import Rows, read_rows, with_free_names
from dissensus.corpus.spec import CorpusSpec
from dissensus.serving.asking import ANNOTATOR, known_names
from dissensus.serving.explanation import Word, driving_words, word_weights
from dissensus.serving.predictor import Predictor
from dissensus.serving.progress import Progress
from dissensus.serving.writing import EXPLANATION, check_answers_file, write_answers
from dissensus.stats.predictions import class_columns

_BATCH_ROWS = 2_000
_EXPLAINED_BATCH_ROWS = 100  # each word costs as much as a row


def score_file(
    predictor: Predictor,
    out: Path,
    spec: CorpusSpec,
    *,
    params: Mapping[str, float | None] | None = None,
    keep: Sequence[str] = (),
    with_text: bool = True,
    explain: bool = False,
    annotator: str | None = None,
) -> Progress:
    """Write an answer for each row of the files in `spec` to `out`. `annotator` names a column."""
    check_answers_file(out, spec)
    setup = predictor.model.setup
    whom = {ANNOTATOR: annotator, **{name: name for name in setup.attributes}} if annotator else {}
    keep = [*filter(None, [annotator]), *keep]
    chunks = read_rows(spec, predictor.column_kinds, keep, with_text, setup.text_fields, whom)
    first = next(chunks)  # a wrong column is refused before any folder is made
    with Progress() as progress:
        write_answers(out, _answered(predictor, chain([first], chunks), params, explain, progress))
    return progress


def _answered(
    predictor: Predictor,
    chunks: Iterable[Rows],
    params: Mapping[str, float | None] | None,
    explain: bool,
    progress: Progress,
) -> Iterator[pa.Table]:
    size = _EXPLAINED_BATCH_ROWS if explain else _BATCH_ROWS
    for inputs, carried in chunks:
        batches: list[pd.DataFrame] = []
        explanations: list[list[dict[str, object]]] = []
        for start in range(0, max(len(inputs), 1), size):
            batch = inputs.iloc[start : start + size]
            batches.append(predictor.predict(batch, params))
            if explain:
                explanations += map(_explanation, word_weights(predictor, batch))
            progress.add(batch["text"], batches[-1], len(predictor.model.setup.text_fields))
            if ANNOTATOR in batch:
                progress.strangers += known_names(batch[ANNOTATOR], predictor.model.people).count(None)
        answers = pd.concat(batches).astype(
            dict.fromkeys(["label", *class_columns("view_of", predictor.panel)], "str")
        )
        columns = {name: pa.array(column) for name, column in answers.items()}
        if explain:
            columns["explanation"] = pa.array(explanations, EXPLANATION)
        given = {name: pa.array(column) for name, column in with_free_names(carried, list(columns)).items()}
        yield pa.table(given | columns)


def _explanation(words: Sequence[Word]) -> list[dict[str, object]]:
    """Each driving word once, strongest first. Those that touch are joined, as in scripts without spaces."""
    runs: list[Word] = []
    for word in sorted(driving_words(words), key=lambda word: word.start):
        if runs and runs[-1].end == word.start:
            last = runs.pop()
            word = Word(last.text + word.text, last.start, word.end, max(last.weight, word.weight))
        runs.append(word)
    distinct: dict[str, Word] = {}
    for run in sorted(runs, key=lambda run: -run.weight):
        distinct.setdefault(run.text.casefold(), run)
    return [{"word": run.text, "weight": run.weight} for run in distinct.values()]
