import json

import pandas as pd
import pytest

from dissensus import read_corpus
from dissensus.corpus import readers
from dissensus.corpus.spec import CorpusSpec


def votes_of(corpus):
    return corpus.votes[["item_id", "annotator", "label"]].to_numpy().tolist()


def post(labels, targets, **more):
    votes = zip(labels, targets, strict=True)
    annotators = [{"label": label, "annotator_id": n, "target": t} for n, (label, t) in enumerate(votes)]
    return {"post_tokens": ["cold", "soup"], "annotators": annotators, **more}


POSTS = {
    "1_gab": post(["normal"] * 3, [["None"]] * 3),
    "2_twitter_4": post(
        ["offensive", "hatespeech", "offensive"],
        [["Waiters", "Cooks"], ["Cooks", "Waiters", "Guests"], ["None"]],
        rationales=[[1, 0], [1, 1, 0], [0, 1]],
    ),
}


def test_hatexplain_folder(save):
    save(json.dumps({"train": [], "val": ["1_gab"], "test": []}), "post_id_divisions.json")
    corpus = read_corpus(save(json.dumps(POSTS), "dataset.json").parent)
    assert corpus.items.fillna({"split": "none"}).to_dict("list") == {
        "item_id": ["1_gab", "2_twitter_4"],
        "text": ["cold soup", "cold soup"],
        "split": ["validation", "none"],
        "platform": ["gab", "twitter"],
        "target_namers": [0.0, 2.0],
        "targets": ["", "Cooks|Waiters"],
    }
    assert (corpus.classes, corpus.ordinal) == (("normal", "offensive", "hatespeech"), True)
    assert corpus.rationales == {"2_twitter_4": [[1, 0], [0, 1]]}
    assert corpus.dropped == {"rationale masks that do not fit their post": 1}
    assert len(corpus.votes) == 6


def test_hatexplain_without_its_split_and_with_a_broken_post(save, refusal):
    assert "split" not in read_corpus(save(json.dumps(POSTS), "posts.json")).items
    broken = save(json.dumps({**POSTS, "3_gab": {"annotators": []}}), "posts.json")
    assert "record 3" in refusal(broken) and "'post_tokens' is missing" in refusal(broken)


def test_hatexplain_without_any_target(save):
    posts = {"1_gab": post(["normal", "offensive"], [["None"], []])}
    assert list(read_corpus(save(json.dumps(posts), "posts.json")).items["targets"]) == [""]


def annotation(who, cancelled=False, **answers):
    result = [{"from_name": name, "value": {"choices": choices}} for name, choices in answers.items()]
    return {"completed_by": who, "was_cancelled": cancelled, "result": result}


def tasks(*annotations):
    listed = [{"id": n, "data": {"review": f"dish {n}"}, "annotations": a} for n, a in enumerate(annotations)]
    return json.dumps(listed)


def test_label_studio_skips_cancelled_annotations(save):
    first = [
        annotation(1, tone=["Warm"]),
        annotation({"id": 2}, tone=["Cold"]),
        annotation(3, True, tone=["Odd"]),
        annotation(4, tone=["Odd"]) | {"last_action": "rejected"},
    ]
    corpus = read_corpus(save(tasks(first, []), "export.json"))
    assert votes_of(corpus) == [["0", "1", "Warm"], ["0", "2", "Cold"]]
    assert corpus.items.to_dict("list") == {"item_id": ["0"], "text": ["dish 0"]}
    assert (corpus.dropped["cancelled annotations"], corpus.dropped["items without a vote"]) == (1, 1)


def test_label_studio_does_not_guess_the_question_or_the_choice(save, refusal):
    both = [
        annotation(1, tone=["Warm"], topic=["Food", "Price"]),
        annotation(2, tone=["Cold"], topic=["Food"]),
    ]
    path = save(tasks(both), "export.json")
    assert "--label tone\n  for 'topic':  --label topic" in refusal(path)
    assert read_corpus(path, label="tone").classes == ("Cold", "Warm")
    assert "record 1" in refusal(path, label="topic") and "multi-label" in refusal(path, label="topic")


def lewidi(split, annotations="0,1"):
    item = {"text": f"{split} dish", "split": split, "annotations": annotations, "annotators": "Ann1,Ann2"}
    return json.dumps({"1": {**item, "soft_label": {"0": 0.5, "1": 0.5}, "other_info": {"domain": "food"}}})


def test_lewidi_files_each_count_from_one(save):
    save(lewidi("train"), "Menu_train.json")
    corpus = read_corpus(save(lewidi("dev", {"Ann2": "1"}), "Menu_dev.json").parent)
    assert votes_of(corpus) == [
        ["validation-1", "Ann2", "1"],
        ["train-1", "Ann1", "0"],
        ["train-1", "Ann2", "1"],
    ]
    assert (corpus.name, list(corpus.items["split"])) == ("Menu", ["validation", "train"])
    assert corpus.metadata_columns == ["other_info.domain"]


def test_lewidi_lists_must_match(save, refusal):
    assert "record 1: there are 3 annotations and 2 annotators" in refusal(
        save(lewidi("dev", "0,1,1"), "a.json")
    )


@pytest.fixture
def comments():
    shares = [0, 0.16666666666666666, 0.5, 0.833333] * 10
    columns = {"target": shares, "comment_text": "fine", "article_id": [1] * 30 + [2] * 10}
    return pd.DataFrame({"id": range(40), **columns, "toxicity_annotator_count": 6})


def test_jigsaw_shares_become_whole_votes(save, comments):
    corpus = read_corpus(save(comments.to_csv(index=False)))
    assert list(corpus.votes["weight"][:7]) == [6, 5, 1, 3, 3, 1, 5]
    assert list(corpus.items["comment_count"]) == [30] * 30 + [10] * 10


def test_jigsaw_sample_depends_on_the_seed_alone(save, comments, monkeypatch):
    def draw(frame, seed=0):
        path = save(frame.to_csv(index=False))
        return read_corpus(path, sample={"toxic": 3, "non-toxic": 7}, sample_seed=seed).items

    items = draw(comments)
    ids = items["item_id"].astype(int)
    assert (len(items), (comments["target"][ids] >= 0.5).sum()) == (10, 3)
    assert list(items["comment_count"]) == [30 if number < 30 else 10 for number in ids]
    assert set(draw(comments, seed=1)["item_id"]) != set(items["item_id"])
    monkeypatch.setattr("dissensus.corpus.readers.formats.grid.CHUNK_ROWS", 8)
    assert set(draw(comments[::-1])["item_id"]) == set(items["item_id"])


def test_jigsaw_sample_larger_than_the_file(save, comments, refusal):
    path = save(comments.to_csv(index=False))
    assert "asks for 5,717 toxic comments, and the file has 20" in refusal(path, sample={"toxic": 5717})
    assert "Did you mean 'toxic'" in refusal(path, sample={"toxik": 1})


def test_simulated_needs_no_file():
    corpus = readers.read_corpus(CorpusSpec(layout="simulated", name="Cafe"))
    assert (corpus.name, corpus.simulated) == ("Cafe", True)
