import pandas as pd
import pytest
import yaml

import dissensus
from dissensus.corpus.readers import read_corpus
from dissensus.corpus.splitting import split_corpus
from dissensus.studies.loading import load_study
from dissensus.studies.schema import Study

WIDE = {"votes": ["x", "y", "z"]}


def voted(*patterns):
    """Twelve items for each pattern of three votes."""
    rows = [(f"dish {n} {pattern}", *pattern) for pattern in patterns for n in range(12)]
    return pd.DataFrame(rows, columns=["text", "x", "y", "z"])


def load(path):
    return Study.parse(yaml.safe_load(path.read_text(encoding="utf-8")), str(path))


@pytest.mark.parametrize(
    ("patterns", "conditions"),
    [
        (["aaa", "bbb", "aab"], ["majority", "pure", "soft", "perspectives"]),
        (["aaa", "bba"], ["majority", "soft", "perspectives"]),
        (["aaa", "bbb"], ["majority"]),
        (["a  ", "b  "], ["majority"]),
    ],
)
def test_conditions_are_those_that_the_votes_support(tmp_path, patterns, conditions):
    assert list(load(dissensus.init(voted(*patterns), tmp_path / "s.yaml", **WIDE)).conditions) == conditions


def test_no_pure_condition_where_the_published_test_set_has_none(tmp_path):
    frame = voted("aaa", "bbb", "aab", "bba").assign(split=["train"] * 24 + ["test"] * 24)
    assert list(load(dissensus.init(frame, tmp_path / "s.yaml", **WIDE)).conditions) == [
        "majority",
        "soft",
        "perspectives",
    ]


def test_plurality_where_majorities_are_rare(tmp_path):
    frame = pd.DataFrame({"text": "soup", "votes": ["a,a,b,c", "b,b,a,c", "c,c,a,b"] * 10})
    study = load(dissensus.init(frame, tmp_path / "s.yaml", vote_list="votes"))
    assert [condition.agreement for condition in study.conditions.values()] == ["plurality", "plurality"]


def test_shares_get_a_threshold_and_a_split_is_kept(tmp_path):
    frame = pd.DataFrame({"text": "soup", "no: #1": [0.5, 0.1] * 10, "split": ["train"] * 16 + ["test"] * 4})
    study = load(dissensus.init(frame, tmp_path / "s.yaml", share="no: #1"))
    assert study.tasks["binary"].threshold == {"no: #1": 0.5}
    assert {condition.task for condition in study.conditions.values()} == {"binary"}
    assert study.split.source == "published"


def test_study_and_data_can_move_together(tmp_path):
    (tmp_path / "old").mkdir()
    data = tmp_path / "old" / "Café votes [1].csv"
    voted(["no", "no", "007"], ["007"] * 3).to_csv(data, index=False)
    dissensus.init(data, tmp_path / "old" / "studies" / "Café 1.yaml", classes=["no", "007"], **WIDE)
    folder = (tmp_path / "old").rename(tmp_path / "new") / "studies"
    study = load(folder / "Café 1.yaml")
    assert (study.name, read_corpus(study.corpus.relative_to(folder)).classes) == ("cafe-1", ("no", "007"))


def test_a_frame_is_saved_as_it_was_read(tmp_path):
    frame = voted("aaa", "bba").assign(x=lambda f: [[vote, vote, "b"] for vote in f["x"]]).rename_axis("key")
    study = load(dissensus.init(frame, tmp_path / "s.yaml", item="key", vote_list="x"))
    saved = read_corpus(study.corpus.relative_to(tmp_path))
    pd.testing.assert_frame_equal(saved.votes, dissensus.read_corpus(frame, item="key", vote_list="x").votes)


def test_a_study_is_replaced_only_with_force(tmp_path):
    out = dissensus.init(voted("aaa", "bbb"), tmp_path / "s.yaml", **WIDE)
    with pytest.raises(dissensus.InputError, match="--force"):
        dissensus.init(voted("aaa", "bbb"), out, **WIDE)
    assert load(dissensus.init(voted("aaa", "bbb"), out, name="t", force=True, **WIDE)).name == "t"


@pytest.mark.parametrize("existing", ["s.yaml", "s.parquet"])
def test_not_even_force_replaces_another_kind_of_file(tmp_path, existing):
    mine = b"services: {}\n" if existing == "s.yaml" else voted("aaa").to_parquet()
    (tmp_path / existing).write_bytes(mine)
    with pytest.raises(dissensus.InputError, match="is not replaced"):
        dissensus.init(voted("aaa", "bbb"), tmp_path / "s.yaml", force=True, **WIDE)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [mine]


def test_a_rare_class_is_named(tmp_path):
    with pytest.warns(UserWarning, match=r"'c' \(2\)"):
        dissensus.init(voted("aaa", "bbb", "ccc")[:26], tmp_path / "s.yaml", **WIDE)


@pytest.mark.parametrize(
    "published", [{}, {"split": ["train", "train", "test"] * 12}], ids=["all", "validation"]
)
def test_sorting_a_file_without_ids_keeps_its_split(tmp_path, published):
    frame, parts = voted("aaa", "bbb", "aab").assign(**published), []
    for rows in (frame, frame[::-1]):
        study = load_study(dissensus.init(rows, tmp_path / "s.yaml", force=True, **WIDE))
        corpus = read_corpus(study.corpus)
        parts.append(split_corpus(corpus, study.split).corpus.items.set_index("text")["split"].to_dict())
    assert parts[0] == parts[1]
    assert len(set(parts[0].values())) == 3


def test_names_that_look_like_numbers_come_back_as_written(tmp_path):
    names = ["1e5", "1_0", "no"]
    frame = voted("aaa", "bbb").set_axis(["text", *names], axis=1)
    assert load_study(dissensus.init(frame, tmp_path / "s.yaml", votes=names)).corpus.votes == names
