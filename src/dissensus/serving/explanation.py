"""The words that drove a decision, found by leaving each one out. It needs nothing but a model's answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dissensus.corpus.text import word_spans
from dissensus.serving.predictor import Predictor

MAX_WORDS = 200  # distinct ones per text; each costs a prediction
MAX_CHARACTERS = 10_000  # of a longer text, the two ends are explained
_BATCH_TEXTS = 2_000
_BATCH_CHARACTERS = 1_000_000
_SMALLEST_PROBABILITY = 1e-15
_SHARE_OF_STRONGEST = 0.15  # the best token F1 on HateXplain's validation posts, see docs/predict.md
_LEAST_WEIGHT = 1e-3  # rounding alone moves a neural model's log-odds from batch to batch

Spans = list[tuple[int, int]]


class Word(NamedTuple):
    text: str
    start: int  # `text` is the raw text's [start:end]
    end: int
    weight: float  # the fall in the log-odds of the predicted class without this word


def word_weights(predictor: Predictor, table: pd.DataFrame) -> list[list[Word]]:
    """Each row's words in the order of its text, or of its last text field.

    A word is left out wherever it occurs, in any letter case, so its occurrences share one weight.
    Only the MAX_WORDS distinct words that are nearest to the text's two ends are weighed and returned.
    """
    whole = predictor.decide(table)
    setup, table = predictor.model.setup, predictor.inputs(table).table
    texts, rest = (
        table[judged := setup.text_fields[-1]].tolist(),
        table.filter([*setup.input_columns, *setup.optional_columns]),
    )
    gaps = list(map(_middle, texts))
    texts = [
        text[:start] + " " * (end > start) + text[end:]
        for text, (start, end) in zip(texts, gaps, strict=True)
    ]
    shown = predictor.decide(rest.assign(**{judged: texts})) if any(end for _, end in gaps) else whole
    log_odds = _log_odds(shown.probabilities, whole.decisions)
    weighed: list[list[Word]] = [[] for _ in texts]
    for batch in _batches(texts):
        rows = np.array([row for row, _ in batch])
        shortened = rest.iloc[rows].reset_index(drop=True)
        shortened[judged] = [_without(texts[row], spans) for row, spans in batch]
        falls = log_odds[rows] - _log_odds(predictor.decide(shortened).probabilities, whole.decisions[rows])
        for (row, spans), fall in zip(batch, falls.tolist(), strict=True):
            cut, resumed = gaps[row]
            for start, end in spans:
                shift = resumed - cut - 1 if resumed and start > cut else 0
                weighed[row].append(Word(texts[row][start:end], start + shift, end + shift, fall))
    return [sorted(words, key=lambda word: word.start) for words in weighed]


def driving_words(words: Sequence[Word]) -> list[Word]:
    """Those of one text's words that are worth showing, strongest first, with every occurrence."""
    strongest = max((word.weight for word in words), default=0.0)
    least = max(_SHARE_OF_STRONGEST * strongest, _LEAST_WEIGHT)
    return sorted((word for word in words if word.weight >= least), key=lambda word: -word.weight)


def _middle(text: str) -> tuple[int, int]:
    """The span that is left out of a long text, between words where there are spaces."""
    if len(text) <= MAX_CHARACTERS:
        return 0, 0
    start, end = MAX_CHARACTERS // 2, len(text) - MAX_CHARACTERS // 2
    before, after = text.rfind(" ", start - 100, start + 1), text.find(" ", end - 1, end + 100)
    return before if before > 0 else start, after + 1 if after > 0 else end


def _batches(texts: Sequence[str]) -> Iterator[list[tuple[int, Spans]]]:
    """Pairs of a row and the places of one word. Their texts fit in memory however long each one is."""
    batch: list[tuple[int, Spans]] = []
    characters = 0
    for row, text in enumerate(texts):
        places: dict[str, Spans] = {}
        for start, end in word_spans(text):
            places.setdefault(text[start:end].casefold(), []).append((start, end))
        found = list(places.values())
        if len(found) > MAX_WORDS:
            found.sort(key=lambda spans: min(spans[0][0], len(text) - spans[-1][1]))
        for spans in found[:MAX_WORDS]:
            batch.append((row, spans))
            characters += len(text)
            if len(batch) == _BATCH_TEXTS or characters >= _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    if batch:
        yield batch


def _without(text: str, spans: Spans) -> str:
    """One space takes each word's place, so that its neighbours do not run together."""
    ends = [0, *(end for _, end in spans)]
    starts = [*(start for start, _ in spans), len(text)]
    return " ".join(filter(None, (text[end:start].strip() for end, start in zip(ends, starts, strict=True))))


def _log_odds(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    # The other classes are summed, because 1 - p loses its digits where the model is sure.
    chosen = np.arange(probabilities.shape[1]) == classes[:, None]
    sides = [np.where(side, probabilities, 0).sum(axis=1) for side in (chosen, ~chosen)]
    return np.subtract(*np.log(np.maximum(sides, _SMALLEST_PROBABILITY)))
