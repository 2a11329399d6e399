from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dissensus.corpus.corpus import SPLITS, Corpus
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.splitting import SplitSpec, split_corpus
from dissensus.corpus.tally import tally
from dissensus.errors import InputError

CORPUS = simulate_corpus(600)


def parts(corpus, spec):
    split = split_corpus(corpus, spec).corpus.items.set_index("item_id")["split"]
    return corpus.items["item_id"].map(split)


def with_items(**columns):
    return replace(CORPUS, items=CORPUS.items.assign(**columns))


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_every_vote_pattern_is_divided_by_the_shares(seed):
    split = parts(CORPUS, SplitSpec(seed=seed))
    patterns = [str(row) for row in tally(CORPUS.votes, CORPUS.items["item_id"], CORPUS.classes).counts]
    found = pd.crosstab(pd.Series(patterns), split)[["train", "validation", "test"]].to_numpy()
    assert abs(found - found.sum(axis=1, keepdims=True) * [0.6, 0.2, 0.2]).max() <= 2


def test_texts_and_groups_stay_together_even_when_chained():
    texts = [f"{'Text' if row % 2 else 'text'} {row // 2}!" for row in range(600)]
    groups = [None if row % 8 in (0, 7) else f"g{(row + 1) // 2}" for row in range(600)]
    split = parts(with_items(text=texts, group=groups), SplitSpec())
    assert (split.groupby(split.index // 8).nunique() == 1).all()
    assert split.value_counts(normalize=True)["train"] == pytest.approx(0.6, abs=0.04)


def test_the_seed_matters_and_the_row_order_does_not():
    split = parts(CORPUS, SplitSpec())
    shuffled = replace(CORPUS, items=CORPUS.items.sample(frac=1, random_state=0))
    assert parts(shuffled, SplitSpec()).sort_index().equals(split)
    assert (parts(CORPUS, SplitSpec(seed=1)) != split).mean() > 0.4


def test_a_published_split_without_validation_gives_up_training_items():
    corpus = with_items(split=["train"] * 400 + ["test"] * 190 + [None] * 10)
    split = parts(corpus, SplitSpec(source="published"))
    assert split[400:].equals(corpus.items["split"][400:])
    assert (split[:400] == "validation").sum() == pytest.approx(100, abs=3)


def test_a_missing_published_split_is_refused():
    with pytest.raises(InputError, match="names no training and test items"):
        parts(CORPUS, SplitSpec(source="published"))


def corpus_of(rows, own_ids=True):
    """From rows of an id, a text and a string of votes."""
    ids = [row[0] if own_ids else str(number) for number, row in enumerate(rows, 1)]
    items = pd.DataFrame({"item_id": ids, "text": [row[1] for row in rows]})
    votes = [(item, None, label, 1.0) for item, row in zip(ids, rows, strict=True) for label in row[2]]
    votes = pd.DataFrame(votes, columns=["item_id", "annotator", "label", "weight"])
    return Corpus("made up", items, votes, ("a", "b"), own_ids=own_ids)


def new_rows(random, count):
    def row():
        text = " ".join(f"w{word}" for word in random.integers(5_000, size=12))
        return f"i{random.integers(10**12)}", text, "".join(random.choice(["a", "b"], 3, p=[0.7, 0.3]))

    return [row() for _ in range(count)]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["ids", "none", "index"]))
def test_random_edits_move_no_item_and_put_no_copy_across_the_split(seed, ids):
    random = np.random.default_rng(seed)
    rows, removed, record, first_part = new_rows(random, 150), [], None, {}
    for _ in range(6):
        corpus = replace(corpus_of(rows, ids == "ids"), own_ids=ids != "none")
        split = split_corpus(corpus, SplitSpec(), record)
        record, items = split.record, split.corpus.items
        assert len(items) == len(rows)
        for (name, _, _), part in zip(rows, items["split"], strict=True):
            # A retweet's name is that of its source, with a mark.
            assert first_part.setdefault(name.split("+")[0], part) == part
        back, removed = removed, [rows.pop(random.integers(len(rows))) for _ in range(random.integers(20))]
        name, text, _ = rows[random.integers(len(rows))]
        rows += [*new_rows(random, random.integers(40)), *back]
        rows.append((f"{name}+{random.integers(10**9)}", f"RT @you: {text} so true", "ab"))
        rows = [(name, text, votes + "b" * random.integers(2)) for name, text, votes in rows]
        if random.random() < 0.5:
            rows = [rows[index] for index in random.permutation(len(rows))]


def test_items_that_come_one_at_a_time_keep_every_class_balanced():
    rows, record = new_rows(np.random.default_rng(0), 160), None
    for size in range(100, 161):
        split = split_corpus(corpus_of(rows[:size]), SplitSpec(), record)
        record = split.record
    labels = [row[2].count("a") > 1 for row in rows]
    found = pd.crosstab(np.array(labels), split.corpus.items["split"])[list(SPLITS)].to_numpy()
    assert abs(found - found.sum(axis=1, keepdims=True) * [0.6, 0.2, 0.2]).max() <= 2


def test_an_item_with_an_id_keeps_its_part_when_its_text_is_rewritten():
    random = np.random.default_rng(0)
    rows = new_rows(random, 100)
    before = split_corpus(corpus_of(rows), SplitSpec())
    rewritten = [(old[0], new[1], new[2]) for old, new in zip(rows, new_rows(random, 100), strict=True)]
    after = split_corpus(corpus_of(rewritten), SplitSpec(), before.record)
    assert after.corpus.items["split"].equals(before.corpus.items["split"])
    assert after.new == 0


def test_a_validation_part_that_was_taken_from_published_training_items_holds():
    published, spec = with_items(split=["test"] * 100 + ["train"] * 500), SplitSpec(source="published")
    before = split_corpus(replace(published, items=published.items[:450]), spec)
    after = split_corpus(published, spec, before.record).corpus.items["split"]
    assert after[:450].equals(before.corpus.items["split"])
    assert (after == "validation").sum() == pytest.approx(125, abs=3)


def test_held_out_copies_in_a_published_split_are_counted_and_dropped_unless_the_protocol_keeps_them():
    rows = new_rows(np.random.default_rng(0), 60)
    rows += [(f"copy{source}", f"{rows[source][1]} indeed", "a") for source in (0, 1, 45, 55)]
    corpus = corpus_of(rows)
    split = ["train"] * 40 + ["validation"] * 10 + ["test"] * 10 + ["validation", "test", "test", None]
    corpus = replace(corpus, items=corpus.items.assign(split=split))
    dropping = split_corpus(corpus, SplitSpec(source="published")).corpus
    assert dropping.items.equals(corpus.items[:60])
    assert list(dropping.dropped.values()) == [1, 2, 1]
    keeping = split_corpus(corpus, SplitSpec(source="published", copies="keep"))
    assert keeping.corpus.items.equals(corpus.items)
    assert [note[:22] for note in keeping.notes] == ["1 of the 11 validation", "2 of the 12 test items"]


def test_groups_that_are_named_later_are_not_scored_across_the_split():
    before = split_corpus(CORPUS, SplitSpec())
    after = split_corpus(with_items(group=[f"g{row // 2}" for row in range(600)]), SplitSpec(), before.record)
    assert (after.corpus.items.groupby("group")["split"].nunique() == 1).all()
    assert (after.corpus.items["split"] == "train").sum() == (before.corpus.items["split"] == "train").sum()


def test_a_short_text_in_every_group_does_not_chain_the_groups_into_one():
    texts = [text if row % 6 else "ok" for row, text in enumerate(CORPUS.items["text"])]
    split = parts(with_items(text=texts, group=[f"g{row // 6}" for row in range(600)]), SplitSpec())
    assert split.value_counts()["test"] >= 90
    assert split[::6].dropna().nunique() == 1


@pytest.mark.parametrize("own_ids", [True, False])
def test_an_export_that_masks_mentions_and_swaps_two_texts_moves_no_text(own_ids):
    rows = [
        (name, f"@{name} {text} &amp; so", votes)
        for name, text, votes in new_rows(np.random.default_rng(0), 200)
    ]
    before = split_corpus(corpus_of(rows, own_ids), SplitSpec())
    edited = [(name, text.replace(name, "user").replace("&amp;", "&"), votes) for name, text, votes in rows]
    edited[:2] = [(rows[1][0], *rows[0][1:]), (rows[0][0], *rows[1][1:])]
    if own_ids:
        edited[2:50] = [(name, text[::-1], votes) for name, text, votes in edited[2:50]]
    after = split_corpus(corpus_of(edited, own_ids), SplitSpec(), before.record)
    assert after.corpus.items["split"].equals(before.corpus.items["split"])
