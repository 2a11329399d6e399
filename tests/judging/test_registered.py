"""What a model's study says about a corpus, on simulated votes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dissensus import InputError
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.tasks import Task
from dissensus.judging.registered import class_of, seen_items, task_map


@pytest.mark.parametrize("threshold", [{}, {"high": 0.2}])
@pytest.mark.parametrize("seed", range(5))
def test_a_tasks_map_is_found_although_no_item_is_unanimous(seed, threshold):
    random, grades = np.random.default_rng(seed), list("abcdef")
    items = pd.DataFrame({"item_id": np.arange(300).astype(str)})
    labels = np.concatenate([random.choice(grades, 4, replace=False) for _ in range(300)])
    votes = items.loc[items.index.repeat(4)].assign(annotator=None, label=labels, weight=1.0)
    task = Task(classes={"low": grades[:4], "high": grades[4:]}, threshold=threshold)
    truth = task.truth(items, votes, grades)
    labelled = items.assign(label=pd.Series(truth.labels).map(dict(enumerate(truth.classes))))
    assert task_map(votes, labelled, truth.classes, threshold) == task.class_of(grades)


def test_a_label_whose_class_is_open_is_refused_only_where_the_task_merges():
    assert class_of(("a", "b", "c"), ("a", "b"), {"a": "a", "b": "b"}) == {"a": "a", "b": "b", "c": "c"}
    with pytest.raises(InputError, match="cover c"):
        class_of(("a", "b", "c"), ("a", "b"), {"a": "a", "b": "b", "c": None})
    with pytest.raises(InputError, match="it answers with a, b"):
        class_of(("x", "y"), ("a", "b"), {"a": "a", "b": "b"})


def test_small_numbers_name_learnt_items_unless_they_are_another_corpuss():
    corpus = simulate_corpus(40)
    learnt = pd.DataFrame({"item_id": np.arange(40).astype(str), "text": [f"old{n}" for n in range(40)]})
    other = learnt.assign(text=[f"new{n}" for n in range(40)])
    assert not seen_items(replace(corpus, items=other), learnt).any()
    edited = replace(corpus, items=pd.concat([learnt[:20], other[20:]]))
    assert seen_items(edited, learnt).all()
    assert seen_items(replace(edited, own_ids=False), learnt).sum() == 20
