"""Every label rule, against a planted truth."""

import numpy as np
import pandas as pd
import pytest

from dissensus.corpus.aggregation import posterior
from dissensus.corpus.conditions import Condition
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.curation import apply_condition
from dissensus.corpus.tasks import Task

RULES = ("majority", "dawid-skene", "mace")


def planted(classes, size=1_500, annotators=18, votes=5):
    """A third of the annotators always give the last class, and the others are right four times in five."""
    random = np.random.default_rng(0)
    truth = random.integers(len(classes), size=size)
    voters = random.random((size, annotators)).argsort(axis=1)[:, :votes]
    wrong = (truth[:, None] + random.integers(1, len(classes), voters.shape)) % len(classes)
    given = np.where(random.random(voters.shape) < 0.8, truth[:, None], wrong)
    given[voters % 3 == 0] = len(classes) - 1
    ids = np.array([f"i{number:04d}" for number in range(size)])
    table = {"item_id": ids.repeat(votes), "annotator": voters.ravel().astype(str), "weight": 1.0}
    items = pd.DataFrame({"item_id": ids, "text": ids, "split": "train"})
    items.loc[: size // 10, "split"] = np.resize(["validation", "test"], size // 10 + 1)
    corpus = Corpus(
        "simulated", items, pd.DataFrame(table | {"label": np.array(classes)[given.ravel()]}), classes
    )
    return corpus, pd.Series(np.array(classes)[truth], ids)


def targets(corpus, rule):
    rows = apply_condition(corpus, Task(), Condition(agreement="plurality", train_rule=rule), 0).rows
    rows = rows[rows["split"] == "train"]
    return pd.DataFrame(np.stack(rows["target"]), rows["item_id"], corpus.classes)


@pytest.mark.parametrize("classes", [("no", "yes"), ("yes", "no"), ("c", "a", "b")])
def test_the_rules_that_weigh_annotators_beat_the_majority(classes):
    corpus, truth = planted(classes)
    found = {rule: targets(corpus, rule).idxmax(axis=1) for rule in RULES}
    right = {rule: (labels == truth[labels.index]).mean() for rule, labels in found.items()}
    assert right["majority"] > 0.75
    assert min(right["dawid-skene"], right["mace"]) > max(0.87, right["majority"] + 0.04)


@pytest.mark.parametrize("rule", RULES)
def test_no_rule_depends_on_the_order_of_classes_annotators_or_votes(rule):
    corpus, _ = planted(("a", "b", "c"), 400, votes=3)
    votes = corpus.votes.assign(annotator=corpus.votes["annotator"].map(lambda name: f"{int(name) * 7 % 18}"))
    other = Corpus("simulated", corpus.items, votes.sample(frac=1, random_state=0), ("c", "a", "b"))
    pd.testing.assert_frame_equal(targets(other, rule)[["a", "b", "c"]], targets(corpus, rule), atol=1e-5)


@pytest.mark.parametrize("rule", RULES[1:])
def test_very_many_votes_on_an_item_do_not_underflow(rule):
    corpus, truth = planted(("a", "b", "c"), 60, annotators=1_500, votes=1_500)
    labels = posterior(rule, corpus.votes, truth.index, corpus.classes).argmax(axis=1)
    assert (np.array(corpus.classes)[labels] == truth).all()


@pytest.mark.parametrize("rule", RULES[1:])
def test_the_rules_equal_crowd_kit_where_that_gets_everything_in_order_and_runs_to_the_end(rule):
    from crowdkit.aggregation import MACE, DawidSkene

    corpus, truth = planted(("a", "b", "c"), 300)
    codes = {"task": "item_id", "worker": "annotator", "label": "label"}
    table = pd.DataFrame({name: pd.factorize(corpus.votes[column])[0] for name, column in codes.items()})
    reference = MACE(n_restarts=1, n_iter=100) if rule == "mace" else DawidSkene(tol=-np.inf)
    theirs = reference.fit_predict_proba(table)[[0, 1, 2]].to_numpy()
    ours = posterior(rule, corpus.votes, truth.index, corpus.votes["label"].unique())
    assert ours == pytest.approx(theirs, abs=1e-3)
