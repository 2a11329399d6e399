"""Score a model on a corpus. Whatever can be refused is refused before the first prediction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dissensus.console import LiveLine
from dissensus.corpus.columns import field_name
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.rationales import marked_tokens
from dissensus.corpus.readers.spelling import label_key
from dissensus.corpus.subgroups import SubgroupSpec, find_columns, harmless_classes, memberships, names_in
from dissensus.corpus.tasks import find_label
from dissensus.errors import InputError, listing, located
from dissensus.evaluation.annotators import GroupScore, annotator_metric, group_scores
from dissensus.evaluation.baseline import class_shares, constant_predictions, evaluate_baseline
from dissensus.evaluation.explanations import MEASURES, post_scores
from dissensus.evaluation.label_map import Entry, LabelMap, map_labels
from dissensus.evaluation.rows import Contrast, corrected
from dissensus.evaluation.selection import Selection, select_items
from dissensus.evaluation.subgroups import SubgroupFigures, measure_subgroups
from dissensus.serving.explanation import word_weights
from dissensus.serving.predictor import Predictor
from dissensus.stats.bootstrap import Estimate
from dissensus.stats.metric import Metric, Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.scores import Measure, estimates, evaluate, mean_among, paired_difference

BLANK = "(blank)"
_BATCH_ITEMS = 2_000
_BATCH_POSTS = 100  # each word of an explained post costs a prediction


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `dissensus assess`."""

    label_map: Sequence[Entry] = ()
    part: str | None = None
    by: Sequence[str] = ()
    subgroups: Sequence[str] = ()
    harmless: Sequence[str] = ()
    explain: bool = False
    strangers: bool = False


@dataclass(frozen=True)
class Result:
    """A row of the tidy table."""

    section: str
    column: str
    slice: str
    metric: str
    estimate: Estimate
    n: int | None


@dataclass(frozen=True)
class Assessment:
    label_map: LabelMap
    selection: Selection
    results: list[Result]
    headline: list[str]  # the metrics to show first
    subgroups: SubgroupFigures | None
    rivals: dict[str, dict[str, Estimate]]  # the other models' headline scores
    contrasts: list[Contrast]  # each of those minus this model's
    groups: list[GroupScore]  # of annotators
    known: tuple[int, int] | None  # for a model of perspectives: how many annotators it knows, of how many


def assess_model(
    predictor: Predictor,
    corpus: Corpus,
    request: Request,
    learnt: pd.Series | None = None,
    others: Mapping[str, Predictor] | None = None,
) -> Assessment:
    """Items that copy one of the `learnt` texts are left out. `others` are compared with it, by name."""
    corpus = corpus if request.label_map else _on_its_scale(corpus, predictor)
    label_map = map_labels(request.label_map, corpus.classes, predictor.model.setup.classes)
    maps = {
        name: _same_labels(name, other, corpus, request, label_map) for name, other in (others or {}).items()
    }
    task = label_map.task_with(predictor.threshold, corpus.ordinal)
    selection = select_items(corpus, task, request.part, learnt)
    items, bootstrap = selection.labelled_items, selection.truth.labelled.bootstrap
    with located("--by"):
        columns = [column for wanted in request.by for column in find_columns(corpus, wanted)]
        slices = {column: _slices(items[column]) for column in columns}
    harmless = _harmless(corpus, request, label_map)
    with located("--subgroups"):
        members = memberships(corpus, request.subgroups) if request.subgroups else None
    marked = _rationales(corpus, items) if request.explain else {}

    truth, cast = selection.truth, selection.truth.panels
    if cast and request.strangers:
        people = None if cast.attributes is None else cast.attributes.rename(lambda name: f"\n{name}")
        truth = replace(
            truth, panels=(cast := replace(cast, annotators="\n" + cast.annotators, attributes=people))
        )
        selection = replace(selection, truth=truth)
    scored = _scored(predictor, label_map, selection, corpus)
    names = pd.Index(cast.annotators).unique() if cast and predictor.model.setup.perspectives else None
    known = None if names is None else (int(names.isin(predictor.model.people.index).sum()), len(names))
    metrics = metrics_for(truth.classes, truth.ordinal)
    baseline = Scored(truth, constant_predictions(class_shares(truth, False), truth, metrics["accuracy"]))
    results = [
        Result(section, "", "all", name, value, len(metrics[name].counted(scored).truth))
        for section, scores in (
            ("overall", evaluate(scored)),
            ("baseline", evaluate_baseline(baseline, truth)),
        )
        for name, value in scores.items()
    ]
    headline = [
        name
        for name in dict.fromkeys(
            [
                *task.headline_metrics,
                predictor.model.setup.objective,
                *([annotator_metric(truth).name] if known else []),
            ]
        )
        if name in metrics
    ]
    correct, measures = scored.labelled.correct, {}
    if (flagged := scored.labelled.predictions.needs_review) is not None:
        measures["review", "", "all", "needs_review"] = mean_among(flagged)
        measures["review", "", "flagged", "accuracy"] = mean_among(correct, flagged)
        measures["review", "", "rest", "accuracy"] = mean_among(correct, ~flagged)
    for column, masks in slices.items():
        measures |= {
            ("by", column, name, "accuracy"): mean_among(correct, mask) for name, mask in masks.items()
        }
    if marked:
        measures |= dict(_explanation_measures(predictor, items, marked, correct))
    results += [Result(*key, value, measures[key].n) for key, value in estimates(bootstrap, measures).items()]
    figures = (
        None
        if members is None
        else measure_subgroups(members, pd.Index(selection.items["item_id"]), scored, harmless)
    )
    rivals = {name: _scored(other, maps[name], selection, corpus) for name, other in (others or {}).items()}
    compared = [metrics[name] for name in headline]
    contrasts = [row for metric in compared for row in _contrasts(metric, scored, rivals)]
    scores = {name: evaluate(rival, compared) for name, rival in rivals.items()}
    return Assessment(
        label_map, selection, results, headline, figures, scores, contrasts, group_scores(scored), known
    )


def _on_its_scale(corpus: Corpus, predictor: Predictor) -> Corpus:
    """Grades of a model's scale are that scale, also where a batch lacks some."""
    own, grades = {label_key(name): name for name in corpus.classes}, predictor.model.setup.classes
    if not (predictor.rule.ordinal and set(own) <= set(map(label_key, grades))):
        return corpus
    return replace(corpus, classes=tuple(own.get(label_key(name), name) for name in grades), ordinal=True)


def _scored(predictor: Predictor, label_map: LabelMap, selection: Selection, corpus: Corpus) -> Scored:
    items, cast, fields = selection.items, selection.truth.panels, predictor.model.setup.text_fields
    if fields[1:] and not set(fields) <= set(corpus.text_fields):  # other names go by their order
        if len(fields) != len(corpus.text_fields):
            raise InputError(
                f"the model reads {listing(map(field_name, fields))}. Name {len(fields)} columns with --text."
            )
        items = items.assign(
            **{own: items[given] for own, given in zip(fields, corpus.text_fields, strict=True)}
        )
    parts = [
        predictor.on_votes(batch, cast and cast[batch.index.to_numpy()])
        for batch in _batches(items, _BATCH_ITEMS, "Predicting")
    ]
    return Scored(selection.truth, label_map.apply(Predictions.joined(parts)))


def _same_labels(name: str, other: Predictor, corpus: Corpus, request: Request, first: LabelMap) -> LabelMap:
    with located(name):
        own = map_labels(request.label_map, corpus.classes, other.model.setup.classes)
        if own.classes != first.classes:
            raise InputError(
                f"it would be scored in the classes {listing(own.classes)}, and the first model in "
                f"{listing(first.classes)}. Assess them one at a time."
            )
    return own


def _contrasts(metric: Metric, scored: Scored, rivals: dict[str, Scored]) -> list[Contrast]:
    size, rows = len(metric.counted(scored).truth), []
    for name, rival in rivals.items():
        value, p_value = paired_difference(metric, rival, scored)
        rows.append(
            Contrast(
                contrast="versus",
                condition="",
                model=name,
                metric=metric.name,
                estimate=value,
                n=size,
                p_value=p_value,
            )
        )
    return corrected(rows)


def _slices(cells: pd.Series) -> dict[str, np.ndarray]:
    names = names_in(cells)
    masks = {name: cells.index.isin(found.index) for name, found in names.groupby(names)}
    blank = ~cells.index.isin(names.index)
    return masks | ({BLANK: blank} if blank.any() else {})


def _harmless(corpus: Corpus, request: Request, label_map: LabelMap) -> tuple[str, ...]:
    if bool(request.subgroups) != bool(request.harmless):
        raise InputError("--subgroups COL and --harmless LABEL go together. Give both, or neither.")
    if not request.harmless:
        return ()
    with located("--harmless"):
        named = [find_label(typed, corpus.classes) for typed in request.harmless]
    spec = SubgroupSpec(columns=list(request.subgroups), harmless=named)
    if not (classes := harmless_classes(spec, label_map.task, corpus.classes)):
        raise InputError(
            "--harmless: no class is then wholly harmful, or one is partly so. Leave the harmful labels out, "
            "and name all or none of those that --map merges."
        )
    return classes


def _rationales(corpus: Corpus, items: pd.DataFrame) -> dict[str, np.ndarray]:
    marked = marked_tokens(corpus.rationales)
    if not items["item_id"].isin(list(marked)).any():
        raise InputError(
            "--explain: none of the items to score has a rationale. Give a corpus in HateXplain's layout "
            "whose posts have them, or leave --explain out."
        )
    return marked


def _batches(items: pd.DataFrame, size: int, doing: str) -> Iterator[pd.DataFrame]:
    with LiveLine(doing) as line:
        for start in range(0, len(items), size):
            yield items.iloc[start : start + size]
            line.count("item", min(start + size, len(items)), len(items))


def _explanation_measures(
    predictor: Predictor, items: pd.DataFrame, marked: dict[str, np.ndarray], correct: np.ndarray
) -> Iterator[tuple[tuple[str, str, str, str], Measure]]:
    explained = items["item_id"].isin(list(marked)).to_numpy()
    scores = np.zeros((len(explained), len(MEASURES), 2))
    for posts in _batches(items[explained], _BATCH_POSTS, "Explaining"):
        weighed = zip(posts["text"], word_weights(predictor, posts), posts["item_id"], strict=True)
        scores[posts.index] = [post_scores(text, words, marked[item]) for text, words, item in weighed]
    # The words of a wrong answer speak for another class than the one that the annotators gave reasons for.
    for name, mask in {"all": explained, "correct": explained & correct}.items():
        for measure, (found, chance) in zip(MEASURES, scores.transpose(1, 2, 0), strict=True):
            for suffix, values in {"": found, "_chance": chance, "_lead": found - chance}.items():
                yield ("explanations", "", name, measure + suffix), mean_among(values, mask)
