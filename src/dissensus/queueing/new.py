"""Which unlabelled texts to label next: those that the model is unsure of, and unlike each other."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from dissensus.console import LiveLine, duration
from dissensus.corpus.copies import Copies
from dissensus.corpus.readers.unlabelled import Rows
from dissensus.corpus.text import clean, words
from dissensus.queueing.queue import Queue, ranked
from dissensus.render.formats import counted
from dissensus.serving.predictor import Predictor
from dissensus.stats.metrics import METRICS, class_metric_name
from dissensus.stats.review import Abstention

_RARITY = 0.5  # a class weighs by its share to the power of minus this
_OFF_FOCUS = 0.25
_BATCH_ROWS = 2_000
_WAITING_ROWS = 20_000
_UNREAD = 0.01  # a model is unsure of a text without a known word, but mostly because it is noise


def usefulness(
    probabilities: np.ndarray, sizes: np.ndarray, focus: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 1, how close each item is to a border between two classes; and those two.

    Rare classes, by `sizes`, reach further and count for more. Borders off the class in `focus` count less.
    """
    weights = ((sizes + 1) / (sizes + 1).min()) ** -_RARITY
    weighed = probabilities * weights
    pair = np.argsort(-weighed, axis=1)[:, :2]
    first, second = np.take_along_axis(weighed, pair, axis=1).T / weighed.sum(axis=1)
    if focus is not None:
        weights = np.where(np.arange(len(sizes)) == focus, 1, weights * _OFF_FOCUS)
    return (1 - first + second) * weights[pair].max(axis=1), pair


def choose(
    texts: pd.Series, scores: np.ndarray, known: pd.Series, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and values of up to `count` texts, best first.

    Copies of `known` texts and of better ones are out. The others lose value by their likeness to a pick.
    """
    order = np.argsort(-scores, kind="stable")
    ranks = np.r_[np.zeros(len(known), int), np.arange(1, len(order) + 1)]
    order = order[~Copies(pd.concat([known, texts.iloc[order]])).follows(ranks)[len(known) :]]
    if not len(order):
        return order, scores[order]
    vectors = _vectors(texts.iloc[order], known)
    by_word, values, own = vectors.T.tocsr(), scores[order] + 1e-9, scores[order] + 1e-9
    picks, worth = [], []
    for _ in range(min(count, len(order))):
        picks.append(best := int(values.argmax()))
        worth.append(values[best])
        span = slice(*vectors.indptr[best : best + 2])
        likeness = vectors.data[span] @ by_word[vectors.indices[span]]
        np.minimum(values, own * (1 - likeness**2).clip(0), out=values)
        values[best] = -1
    return order[picks], np.array(worth)


def _vectors(texts: pd.Series, known: pd.Series) -> csr_array:
    """Words weigh by their rarity among `known` texts, so a flood of one template does not hide its words."""
    sample = known.iloc[:: 1 + len(known) // _WAITING_ROWS].tolist()
    counter = CountVectorizer(analyzer=lambda text: words(clean(text, "light")) or [""], binary=True)
    found = counter.fit_transform([*sample, *texts.tolist()])
    before, present = csr_array(found[: len(sample)]), csr_array(found[len(sample) :])
    rarity = np.log((len(sample) + 2) / (before.sum(axis=0) + 1))
    return csr_array(normalize(csr_array(present * rarity)))


def priorities(predictor: Predictor) -> tuple[np.ndarray, int | None]:
    """The classes' sizes in validation, and the class that the objective or the operating point names."""
    classes, objective = predictor.model.setup.classes, predictor.model.setup.objective
    review, point = predictor.review, predictor.rule.point
    sizes = review.known.truth.class_sizes if isinstance(review, Abstention) else np.ones(len(classes))
    named = [
        index
        for index, label in enumerate(classes)
        if (point and point.label == label)
        or any(metric.per_class and class_metric_name(metric.name, label) == objective for metric in METRICS)
    ]
    return sizes, named[0] if named else None


def rank_new(
    predictor: Predictor, chunks: Iterable[Rows], known: pd.Series, budget: int, fields: Sequence[str] = ()
) -> Queue:
    """One pass. It holds twice the budget, and the rows that could still displace one of those."""
    (sizes, focus), classes = priorities(predictor), np.array(predictor.model.setup.classes)
    waiting: list[pd.DataFrame] = []
    least, total = -1.0, 0

    def best(count: int) -> pd.DataFrame:
        pool = pd.concat(waiting, ignore_index=True)
        picks, values = choose(pool["text"], pool["score"].to_numpy(), known, count)
        return pool.iloc[picks].assign(value=values)

    with LiveLine("Scoring") as line:
        for inputs, carried in chunks:
            ids = carried.astype("str").agg("|".join, axis=1) if carried.shape[1] > 1 else carried.iloc[:, 0]
            for start in range(0, max(len(inputs), 1), _BATCH_ROWS):
                batch = inputs.iloc[start : start + _BATCH_ROWS]
                found = predictor.predictions(predictor.inputs(batch))
                scores, leading = usefulness(found.probabilities, sizes, focus)
                chances = np.take_along_axis(found.probabilities, leading, axis=1)
                scores *= 1 if found.unread is None else np.where(found.unread, _UNREAD, 1)
                rows = batch[["text"]].assign(item_id=ids, score=scores)
                rows = rows.assign(**{f"field {name}": batch[name] for name in fields})
                rows[["first", "second"]], rows[["p_first", "p_second"]] = leading, chances
                waiting.append(rows[(scores > least) & (rows["text"] != "")])
                total += len(batch)
                line.show(f"{total:,} rows in {duration(line.seconds)}")
            if sum(map(len, waiting)) > 2 * budget + max(_WAITING_ROWS, 2 * budget):
                waiting = [kept := best(2 * budget)]
                least = kept["value"].iloc[-1] if len(kept) == 2 * budget else least
        picks = best(budget)
    reasons = [
        f"on the border of '{classes[first]}' ({p_first:.0%}) and '{classes[second]}' ({p_second:.0%})"
        for first, second, p_first, p_second in picks[["first", "second", "p_first", "p_second"]].to_numpy(
            object
        )
    ]
    summary = [f"{counted(len(picks), 'text')} of {counted(total, 'row')}"]
    if len(picks) < min(budget, total):
        summary.append("The other rows are blank, or copies of the corpus's texts or of these")
    items = picks[["item_id", "text"]].assign(**{name: picks[f"field {name}"] for name in fields})
    return Queue(ranked(items, fields, reasons, value=picks["value"].to_numpy().round(5)), summary)
