"""StudyResults on the simulated corpus, from stand-in models whose quality is planted."""

import zlib
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import softmax

from dissensus.corpus.simulated import CLASSES, simulate_corpus
from dissensus.corpus.tally import tally
from dissensus.corpus.tasks import Task
from dissensus.evaluation.results import CuratedCondition, CuratedCorpus, Evaluation, StudyResults
from dissensus.stats.calibration import apply_temperature
from dissensus.studies.schema import Study
from tests.stats.drawn import f1_weighted

NOISE = {"sharp": 0.4, "twin": 0.4, "blunt": 1.0}  # two equally good models, and a worse one

FACTORIAL = {
    "tasks": {"binary": {"classes": {"happy": ["content"], "unhappy": ["grumbling", "furious"]}}},
    "conditions": {
        "binary-pure": {"task": "binary", "agreement": "unanimous"},
        "binary-majority": {"task": "binary"},
        "multi-pure": {"agreement": "unanimous"},
        "multi-majority": {},
        "multi-small": {"size": "multi-pure"},
    },
    "report": {
        "factorial": {
            "simple_pure": "binary-pure",
            "simple_majority": "binary-majority",
            "complex_pure": "multi-pure",
            "complex_majority": "multi-majority",
            "downsampled": "multi-small",
        },
        "boundary": ["grumbling", "furious"],
        "paper": {
            "title": "A made-up paper",
            "figures": [
                {"condition": "multi-pure", "model": "sharp", "value": 0.8, "ci": [0.78, 0.82]},
                {"condition": "multi-majority", "model": "huge", "value": 0.65, "approximate": True},
            ],
        },
    },
}
TARGETS = {
    "conditions": {"hard": {}, "soft": {"target": "soft"}, "heads": {"target": "annotators"}},
    "report": {"boundary": ["grumbling", "furious"]},
}
METADATA = {
    "metadata": {
        "channel": {"kind": "category", "known": "posting"},
        "table_number": {"kind": "number", "known": "later"},
        "raters": {"kind": "number", "known": "annotation", "allow_leak": True},
    },
    "conditions": {
        "text": {},
        "posting": {"metadata": ["channel"]},
        "later": {"metadata": ["channel", "table_number"]},
        "all": {"metadata": ["channel", "raters"]},
    },
}

_corpus = cache(simulate_corpus)


def made_up_results(design, noise=NOISE, size=1800, scale=None, seeds=1, classes=CLASSES, groups=None):
    """`scale` multiplies the noise of a condition's models. A third of the items is in each split."""
    study = Study.parse({"name": "made-up", "corpus": {}, "objective": "f1_weighted", **design}, "test")
    corpus = _corpus(size)
    votes = corpus.votes.assign(label=corpus.votes["label"].map(dict(zip(CLASSES, classes, strict=True))))
    items = corpus.items[["item_id"]].assign(split=np.resize(["train", "validation", "test"], size))
    if groups:
        items["group"] = (np.arange(size) % (3 * groups)).astype(str)
    conditions, evaluations = {}, []
    for name, condition in study.conditions.items():
        task = study.tasks.get(condition.task, Task())
        names = task.class_names(classes)
        counted = tally(task.map_votes(votes, classes), items["item_id"], names)
        kept = counted.unanimous if condition.agreement == "unanimous" else counted.majority
        labels = items[["item_id", "split"]].assign(label=np.array(names)[counted.plurality])[kept]
        if condition.size:
            labels = labels.sample(len(conditions[condition.size].labels), random_state=0)
        conditions[name] = CuratedCondition(names, labels, {"too little agreement": int((~kept).sum())})
        fitted = [
            _evaluation(
                name, model, repeat, level * (scale or {}).get(name, 1), items, counted, conditions[name]
            )
            for model, level in noise.items()
            for repeat in range(seeds)
        ]
        best = max((e for e in fitted if e.repeat == 0), key=lambda e: e.validation_score)
        evaluations += [replace(e, champion=e.model == best.model) for e in fitted]
    curated = CuratedCorpus(
        "curate",
        corpus.name,
        "0123abcd",
        True,
        True,
        tuple(classes),
        items,
        votes,
        conditions,
        {"no text": 2},
    )
    return StudyResults(study, "quick", curated, list(conditions), list(noise), evaluations)


def _evaluation(condition, model, repeat, noise, items, counted, curated):
    run_id = f"{condition}-{model}-{repeat}"
    random = np.random.default_rng(zlib.crc32(run_id.encode()))
    raw = softmax(3 * (counted.shares + random.normal(0, noise, counted.shares.shape)), axis=1)
    frame = items[["item_id", "split"]].merge(curated.labels[["item_id", "label"]], how="left")
    frame[[f"p_{name}" for name in curated.classes]] = apply_temperature(raw, 1.3)
    frame[[f"raw_{name}" for name in curated.classes]] = raw
    labels = pd.Index(curated.classes).get_indexer(frame["label"].where(frame["split"] == "validation"))
    predictions = frame[frame["split"] != "train"].sample(frac=1, random_state=repeat)
    costs = {"search_seconds": 120.5, "fit_seconds": 3.0, "predict_seconds": 0.1, "items_per_second": 9000.0}
    score = f1_weighted(labels, raw)
    return Evaluation(
        condition, model, score, predictions, run_id, repeat, {"C": 1}, 4, 1, False, 1.3, costs, "cpu"
    )


def changed(results, condition, change):
    """The results with `change(evaluation)` in the place of each of the condition's evaluations."""
    return replace(
        results, evaluations=[change(e) if e.condition == condition else e for e in results.evaluations]
    )


def probabilities_on_test(evaluation):
    frame = evaluation.predictions
    return frame[frame["split"] == "test"].filter(regex="^(item_id$|p_)").reset_index(drop=True)


def metadata_results():
    """`channel` halves the noise, and is all that the models rely on. `raters` leaks the label."""
    results = made_up_results(METADATA, {"blunt": 1.0}, scale={"posting": 0.5, "later": 0.5, "all": 0.05})

    def with_shuffles(evaluation):
        intact = probabilities_on_test(evaluation)
        parts = []
        for shuffle in range(2):
            shuffled = intact.assign(item_id=np.random.default_rng(shuffle).permutation(intact["item_id"]))
            parts.append(shuffled.assign(column="channel", shuffle=shuffle))
            parts.append(intact.assign(column="table_number", shuffle=shuffle))
        return replace(evaluation, permuted=pd.concat(parts))

    screened = replace(results.corpus, leak_screen={"channel": 0.7, "table_number": 0.5, "raters": 0.97})
    return replace(changed(results, "later", with_shuffles), corpus=screened)


def jury_results():
    """The jury `strict` votes as its two jurors did. The jury `everyone` is the plain average."""
    results = made_up_results(TARGETS, {"sharp": 0.4}, scale={"heads": 2.5}, seeds=2)
    jurors = {"strict": {"simulated-00": 3.0, "simulated-01": 1.0}, "everyone": {"simulated-05": 1.0}}

    def with_juries(evaluation):
        plain, votes = probabilities_on_test(evaluation), results.corpus.votes
        weighted = votes.assign(weight=votes["annotator"].map(jurors["strict"]).fillna(0))
        scores = plain.iloc[:, 1:].to_numpy() + 10 * tally(weighted, plain["item_id"], CLASSES).counts
        strict = plain.copy()
        strict.iloc[:, 1:] = scores / scores.sum(axis=1, keepdims=True)
        juries = pd.concat([strict.assign(jury="strict"), plain.assign(jury="everyone")])
        return replace(evaluation, juries=juries, jurors=jurors)

    return changed(results, "heads", with_juries)
