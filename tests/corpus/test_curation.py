from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dissensus.corpus.conditions import Condition
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.curation import apply_condition
from dissensus.corpus.juries import Jury
from dissensus.corpus.readers import read_corpus
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.spec import CorpusSpec
from dissensus.corpus.splitting import SplitSpec, split_corpus
from dissensus.corpus.tasks import Task, find_label
from dissensus.errors import InputError

BINARY = Task(classes={"a": ["a"], "other": ["B ", "c"]})


def corpus_of(*extra):
    """Enough unanimous items in each split, then `extra`: (id, votes as letters, split, text)."""
    splits = ["train", "train", "validation", "test"]
    rows = [(f"{c}{n}", c * 3, split, f"{c} {n}") for c in "abc" for n, split in enumerate(splits)]
    items = pd.DataFrame([*rows, *extra], columns=["item_id", "votes", "split", "text"])
    votes = pd.DataFrame(
        [
            (row.item_id, f"p{n}", label, 1.0)
            for row in items.itertuples()
            for n, label in enumerate(row.votes)
        ],
        columns=["item_id", "annotator", "label", "weight"],
    )
    return Corpus("letters", items.drop(columns="votes"), votes, ("a", "b", "c"))


def extra_labels(data):
    return {row.item_id: row.label for row in data.rows.itertuples() if row.item_id.startswith("x")}


MIXED = corpus_of(
    ("x-single", "b", "train", "one"),
    ("x-border", "bbc", "train", "two"),
    ("x-tie", "abc", "train", "three"),
    ("x-plurality", "aabc", "train", "four"),
)


@pytest.mark.parametrize(
    ("task", "agreement", "expected"),
    [
        (Task(), "unanimous", {}),
        (Task(), "majority", {"x-single": "b", "x-border": "b"}),
        (Task(), "plurality", {"x-single": "b", "x-border": "b", "x-plurality": "a"}),
        (BINARY, "unanimous", {"x-border": "other"}),
        (BINARY, "majority", {"x-single": "other", "x-border": "other", "x-tie": "other"}),
    ],
)
def test_votes_are_mapped_then_counted_and_every_drop_has_a_reason(task, agreement, expected):
    data = apply_condition(MIXED, task, Condition(agreement=agreement), 0)
    assert extra_labels(data) == expected
    assert len(data.rows) + sum(data.dropped.values()) == len(MIXED.items)


def test_a_threshold_counts_an_exact_share_as_positive():
    task = Task(classes=BINARY.classes, threshold={"other": 0.5})
    assert extra_labels(apply_condition(MIXED, task, Condition(), 0))["x-plurality"] == "other"


def test_ties_join_training_with_their_shares_unless_their_text_is_held_out():
    corpus = corpus_of(
        ("x-new", "abc", None, "new"), ("x-seen", "abc", None, "A 3"), ("x-test", "abc", "test", "t")
    )
    data = apply_condition(corpus, Task(), Condition(target="soft", train_on_ties=True), 0)
    added = data.rows[data.rows["item_id"].str.startswith("x")]
    assert added[["item_id", "split"]].to_numpy().tolist() == [["x-new", "train"]]
    assert added["target"].iloc[0] == pytest.approx([1 / 3] * 3)
    assert data.dropped == {"tied, and its text or group is held out": 1, "tied vote": 1}


@pytest.mark.parametrize(
    ("corpus", "task", "condition", "message"),
    [
        (MIXED, Task(classes={"x": ["a"], "y": ["b"]}), Condition(), "no class covers the labels c"),
        (MIXED, Task(classes={"x": ["a", "b"], "y": ["b", "c"]}), Condition(), "'b' is in two classes"),
        (MIXED, Task(classes={"x": ["a"], "y": ["b", "d"]}), Condition(), "unknown label 'd'"),
        (MIXED, Task(classes={"x": ["a", "b", "c"]}), Condition(), "only the class 'x'"),
        (MIXED, Task(threshold={"a": 0.5}), Condition(), "two classes"),
        (MIXED, Task(), Condition(size=500), "only"),
        (MIXED, Task(classes=BINARY.classes, threshold={"a": 0.3}), Condition(target="soft"), "not 0.5"),
        (MIXED, Task(), Condition(target="annotators"), "no annotator has 50"),
        (replace(MIXED, items=MIXED.items[1:]), Task(), Condition(), "'a' is too rare"),
        (replace(MIXED, counted=False), Task(), Condition(agreement="unanimous"), "without vote counts"),
        (
            replace(MIXED, votes=MIXED.votes.assign(annotator=None)),
            Task(),
            Condition(train_rule="mace"),
            "no annotator ids",
        ),
    ],
)
def test_refusals(corpus, task, condition, message):
    with pytest.raises(InputError, match=message):
        apply_condition(corpus, task, condition, 0)


@pytest.mark.parametrize("rule", ["dawid-skene", "mace"])
def test_reliability_rules_see_through_random_voters_and_leave_the_test_labels_alone(rule):
    random = np.random.default_rng(0)
    truth = random.choice(list("abc"), 300)
    splits = ["train"] * 250 + ["test"] * 50
    ballots = [label * 2 + "".join(random.choice(list("abc"), 5)) for label in truth]
    corpus = corpus_of(*((f"x{n:03d}", ballots[n], splits[n], f"t{n}") for n in range(300)))
    plain, weighed = (
        apply_condition(corpus, Task(), Condition(agreement="plurality", train_rule=name), 0).rows
        for name in ("majority", rule)
    )
    training = weighed[weighed["item_id"].str.startswith("x") & (weighed["split"] == "train")]
    planted = truth[training["item_id"].str[1:].astype(int)]
    assert (training["label"] == planted).mean() < 0.93
    assert (np.array(list("abc"))[np.stack(training["target"]).argmax(axis=1)] == planted).mean() > 0.98
    assert weighed[weighed["split"] != "train"].equals(plain[plain["split"] != "train"])


def test_a_jury_shares_each_values_weight_among_its_members():
    attributes = pd.DataFrame({"annotator": list("pqrs"), "side": ["Left", "left", "right", "right"]})
    jury = Jury(attribute="side", weights={"left": 1, "right": 3})
    assert jury.seat(["p", "q", "r"], attributes) == {"p": 0.125, "q": 0.125, "r": 0.75}
    assert Jury(weights={"q": 2}).seat(["p", "q"], None) == {"q": 1}
    with pytest.raises(InputError, match="unknown annotator whom the model knows 's'"):
        Jury(weights={"s": 1}).seat(["p", "q"], None)


def test_hatexplain_gives_the_papers_conditions(real_data):
    corpus = read_corpus(CorpusSpec(path=real_data / "hatexplain" / "dataset.json"))
    heads = apply_condition(corpus, Task(), Condition(target="annotators"), 0)
    assert (heads.sizes, len(heads.annotators)) == ({"train": 15383, "validation": 1922, "test": 1924}, 106)

    corpus = split_corpus(corpus, SplitSpec(copies="keep")).corpus
    binary = Task(classes={"normal": ["normal"], "toxic": ["offensive", "hatespeech"]})
    for task, agreement, counts in [
        (binary, "unanimous", [5124, 8637]),
        (binary, "majority", [7814, 12334]),
        (Task(), "majority", [7814, 5480, 5935]),
        (Task(), "unanimous", [5124, 1761, 2960]),
    ]:
        data = apply_condition(corpus, task, Condition(agreement=agreement), 0)
        found = pd.crosstab(data.rows["label"], data.rows["split"]).loc[list(data.classes)]
        assert found.sum(axis=1).tolist() == counts
        assert found["test"].tolist() == pytest.approx(np.array(counts) * 0.2, abs=3)
    small = apply_condition(corpus, Task(), Condition(size="pure"), 0, data.sizes)
    assert small.sizes == data.sizes
    assert (small.rows["label"] == "normal").mean() == pytest.approx(7814 / 19229, abs=0.001)


def test_added_ties_leave_a_sized_conditions_held_out_items_alone():
    corpus = simulate_corpus(600)
    corpus = split_corpus(corpus, SplitSpec(copies="keep")).corpus
    corpus = replace(corpus, votes=corpus.votes[corpus.votes.index % 3 > 0])
    plain, tied = (
        apply_condition(corpus, Task(), Condition(size=200, target="soft", train_on_ties=ties), 0).rows
        for ties in (False, True)
    )
    assert tied["label"].isna().any()
    assert list(tied.query("split != 'train'")["item_id"]) == list(plain.query("split != 'train'")["item_id"])


@pytest.mark.parametrize(("typed", "meant"), [("0,50", "0.5"), ("1.0", "1"), (" good", "Good.")])
def test_a_study_file_spells_labels_as_freely_as_a_data_file(typed, meant):
    assert find_label(typed, ["0.5", "1", "Good."]) == meant
