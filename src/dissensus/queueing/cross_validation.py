"""Out-of-sample probabilities for a study's training items."""

import numpy as np
import pandas as pd

from dissensus.console import LiveLine
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.corpus.tally import tally
from dissensus.errors import InputError, unknown
from dissensus.models import model_class
from dissensus.models.base import Callback, Setup
from dissensus.stats.bootstrap import sampling_units
from dissensus.studies.plan import Plan

FOLDS = 5
_FEWEST_ITEMS = 50
_MOST_LEARNT = 30_000  # by one fit


def cross_validated(plan: Plan, corpus: Corpus, name: str) -> np.ndarray:
    """Items by classes, from the model's first settings. `corpus` is split, and in a random order.

    Held-out items get NaN, and teach nothing. If a model chose which of their labels are looked at again,
    they would drift towards its answers, and it would score too well on them.
    """
    if name not in plan.single_models:
        raise InputError(f"--model: {unknown('single model', name, plan.single_models)}")
    spec, study, items = plan.model_spec(name), plan.study, corpus.items
    shares = tally(corpus.votes, items["item_id"], corpus.classes).shares
    found, training = np.full(shares.shape, np.nan), np.flatnonzero(items["split"] == "train")
    groups = items["group"].to_numpy(object)[training] if "group" in items else None
    units = sampling_units(len(training), groups)
    units = (
        pd.Series(units).groupby(pd.factorize(items["text"].iloc[training])[0]).transform("min").to_numpy()
    )
    with LiveLine(f"Cross-validating {name}") as line:
        for fold in range(FOLDS if len(training) >= _FEWEST_ITEMS else 0):
            asked, rest = training[units % FOLDS == fold], training[units % FOLDS != fold][:_MOST_LEARNT]
            stopping = rest[: len(rest) // 10 if spec.supports.epochs else 0]
            learnt = rest[len(stopping) :]
            present = np.flatnonzero(shares[learnt].sum(axis=0))
            if len(present) < 2 or not len(asked):
                continue
            setup = Setup(
                classes=tuple(corpus.classes[index] for index in present),
                cleaning=study.cleaning,
                long_texts=study.long_texts,
                seed=study.seed,
            )
            model = model_class(spec.family)(setup, spec.settings)
            model.prepare()
            data = Dataset.of(items[["text"]], shares[:, present])
            model.fit(data.take(learnt), data.take(stopping), Callback())
            found[asked] = 0
            found[np.ix_(asked, present)] = model.predict_proba(Inputs(items[["text"]].iloc[asked]))
            line.count("fold", fold + 1, FOLDS)
    return found
