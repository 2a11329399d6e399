"""The queues and `judge` with a study and its store, on simulated votes."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

import dissensus
from dissensus import InputError
from dissensus.cli import app
from dissensus.corpus.assignment import text_hashes
from dissensus.corpus.simulated import simulate_corpus
from dissensus.queueing import new
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model

MODEL = "models:/small-all@champion"
CORPUS = simulate_corpus(900)
ALL_VOTES = CORPUS.votes.merge(CORPUS.items)[["item_id", "text", "annotator", "label"]]
ALL_VOTES["text"] = "@cafe " + ALL_VOTES["text"]
VOTES, POOL = ALL_VOTES[:1200], ALL_VOTES.drop_duplicates("item_id")[["item_id", "text"]]
COLUMNS = {"item": "item_id", "annotator": "annotator", "label": "label"}


def write(folder, votes=VOTES, **blocks):
    votes.to_csv(folder / "votes.csv", index=False)
    study = {"name": "small", "corpus": {"path": "votes.csv", "simulated": True, **COLUMNS}}
    study |= {"conditions": {"all": {}}, "models": {"lr": {"family": "lr"}}, "budgets": {"quick": ["lr"]}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study | blocks))
    return folder / "study.yaml"


def parts(home):
    newest = max((home / "splits").iterdir(), key=lambda path: path.stat().st_mtime_ns)
    return pd.read_csv(newest).dropna().set_index("item_id")["part"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    run_steps(make_plan(write(folder)), folder, ("curate", "tune", "evaluate", "register"))
    return folder


def test_no_model_ranks_a_held_out_item_or_learns_from_one(tmp_path):
    random = np.random.default_rng(0)
    votes = VOTES.assign(
        label=VOTES["label"].mask(random.random(1200) < 0.1, VOTES["label"][::-1].to_numpy())
    )
    doubts = dissensus.queue_doubts(write(tmp_path, votes), 10_000, home=tmp_path)
    held_out = doubts["item_id"].map(parts(tmp_path)) != "train"
    assert held_out.sum() > 10
    assert doubts["reason"].str.contains("the text").equals(~held_out)
    wanted = dissensus.queue_votes(tmp_path / "study.yaml", 10_000, home=tmp_path)
    assert set(wanted["item_id"][wanted["reason"].str.contains("model")].map(parts(tmp_path))) == {"train"}

    # Another model moves the training items' figures, and no other.
    study = write(tmp_path, votes, models={"lr": {"family": "lr", "settings": {"max_terms": 25}}})
    for queue, before, figure in (
        (dissensus.queue_doubts, doubts, "doubt"),
        (dissensus.queue_votes, wanted, "value"),
    ):
        after = queue(study, 10_000, home=tmp_path)
        for training in (True, False):
            first, second = (
                q[figure][(q["item_id"].map(parts(tmp_path)) == "train") == training] for q in (before, after)
            )
            assert (first.tolist() == second.tolist()) != training


def test_doubts_go_by_the_studys_task_and_can_be_one_annotators(tmp_path):
    tasks = {"binary": {"classes": {"content": ["content"], "unhappy": ["grumbling", "furious"]}}}
    study = write(tmp_path, tasks=tasks, conditions={"all": {"task": "binary"}})
    every = dissensus.queue_doubts(study, 100, home=tmp_path)
    assert set(every["vote"]) == {"content", "unhappy"}
    name = every["annotator"].mode()[0]
    options = ["--budget", "100", "--annotators", name, "--home", tmp_path, "--out", tmp_path / "d.csv"]
    said = CliRunner().invoke(app, ["queue", "doubts", *map(str, [study, *options])], catch_exceptions=False)
    assert f"To go over with {name}" in said.output
    assert (
        pd.read_csv(tmp_path / "d.csv")["item_id"].tolist()
        == every["item_id"][every["annotator"] == name].tolist()
    )
    for option, message in {
        "annotators": "unknown annotator",
        "task": "unknown task",
        "model": "single model",
    }.items():
        with pytest.raises(InputError, match=message):
            dissensus.queue_doubts(study, 5, home=tmp_path, **{option: "other"})


def test_votes_go_to_a_tasks_threshold(tmp_path):
    yes = np.tile([0, 2, 5, 10], 10)
    table = pd.DataFrame({"text": POOL["text"][:40], "yes": yes, "no": 10 - yes})
    corpus = {"path": "votes.csv", "counts": ["no", "yes"]}
    for threshold, border in ((0.5, "no: 5, yes: 5"), (0.2, "no: 8, yes: 2")):
        blocks = {
            "tasks": {"flag": {"threshold": {"yes": threshold}}},
            "conditions": {"all": {"task": "flag"}},
        }
        queue = dissensus.queue_votes(write(tmp_path, table, corpus=corpus, **blocks), 5, home=tmp_path)
        assert set(queue["votes"]) == {border}


def test_whether_a_label_depends_on_a_doubt_goes_by_the_tasks_threshold(tmp_path):
    votes = VOTES.assign(label=np.where(VOTES["label"] == "content", "no", "yes"))
    blocks = {"tasks": {"any": {"threshold": {"yes": 0.3}}}, "conditions": {"all": {"task": "any"}}}
    doubts = dissensus.queue_doubts(write(tmp_path, votes, **blocks), 1000, home=tmp_path)
    doubts = doubts[doubts["annotator"] != ""]
    # One of three votes is enough for yes.
    lone = (doubts["votes"] == "no: 2, yes: 1") & (doubts["vote"] == "yes")
    decides = lone | (doubts["votes"] == "no: 3")
    assert lone.any() and not decides.all()
    assert (doubts["kind"] == "label").equals(decides)


@pytest.mark.parametrize("item", ["item_id", None])
def test_a_pick_is_a_training_item_however_an_export_spells_it(home, tmp_path, item):
    pool = POOL[400:].assign(item_id="-" + POOL["item_id"])
    corpus = {"path": "votes.csv", **COLUMNS, "item": item}
    run_steps(make_plan(write(tmp_path, corpus=corpus)), tmp_path, ("curate",))
    with downloaded_model(MODEL, str(home)) as folder:
        picks = dissensus.queue_new(folder, pool, 40, home=tmp_path, study="small", out=tmp_path / "new.csv")
    sheet = pd.read_csv(tmp_path / "new.csv").assign(annotator="new", label="content")[VOTES.columns]
    back = dissensus.read_corpus(pd.concat([VOTES, sheet]), **COLUMNS | {"item": item}).items[-40:]
    assert back["text"].tolist() == picks["text"].tolist()
    assert not item or back["item_id"].tolist() == picks["item_id"].tolist()

    sheet["text"] = sheet["text"].str.replace("@cafe", "@USER") + " https://example.org/1"
    study = write(tmp_path, pd.concat([VOTES, sheet]), corpus=corpus)
    run_steps(make_plan(study), tmp_path, ("curate",))
    record = pd.read_csv(next((tmp_path / "splits").iterdir())).set_index("text_hash")["part"]
    assert set(record[text_hashes(sheet["text"].str.removeprefix("'"))]) == {"train"}


def test_new_texts_are_the_unsure_ones_and_go_to_training_under_any_draw(home):
    POOL.to_csv(home / "pool.csv", index=False)
    options = [MODEL, home / "pool.csv", "--budget", 60, "--out", home / "new.csv", "--home", home]
    CliRunner().invoke(app, ["queue", "new", *map(str, options)], catch_exceptions=False)
    picks = pd.read_csv(home / "new.csv")
    assert picks["item_id"].tolist() == dissensus.queue_new(MODEL, POOL, 60, home=home)["item_id"].tolist()
    assert picks["item_id"].nunique() == 60
    assert not picks["item_id"].isin(VOTES["item_id"]).any()
    contested = ALL_VOTES.groupby("item_id")["label"].nunique() > 1
    assert contested[picks["item_id"]].mean() > contested.mean()

    # They come back as the sheet spells them, among items that no one picked.
    spelt = ALL_VOTES["item_id"].map(picks.set_index("item_id")["text"]).fillna(ALL_VOTES["text"])
    for seed in (0, 1):
        run_steps(
            make_plan(write(home, ALL_VOTES.assign(text=spelt), split={"seed": seed})), home, ("curate",)
        )
        assert set(parts(home)[picks["item_id"]]) == {"train"}
        assert parts(home).drop(VOTES["item_id"]).nunique() == 3
    assert dissensus.queue_new(MODEL, POOL, 60, home=home).empty


def test_a_stream_picks_what_one_look_at_all_rows_does(home, monkeypatch):
    pool = simulate_corpus(600, seed=5).items[["item_id", "text"]]
    pool.loc[:20, "text"] = ["", *(f"zz{number}" for number in range(20))]
    whole = dissensus.queue_new(MODEL, pool, 10, home=home)
    assert whole["text"].str.startswith("We came").all()
    monkeypatch.setattr("dissensus.corpus.readers.formats.parquet.CHUNK_ROWS", 100)
    monkeypatch.setattr(new, "_WAITING_ROWS", 150)
    assert len(set(dissensus.queue_new(MODEL, pool, 10, home=home)["item_id"]) & set(whole["item_id"])) >= 8
    assert dissensus.queue_new(MODEL, pool[:0], 10, home=home).empty


def test_a_models_folder_needs_its_study_and_cannot_be_judged(home, tmp_path):
    with downloaded_model(MODEL, str(home)) as folder:
        shutil.copytree(folder, tmp_path / "model")
    pool = pd.DataFrame({"text": ["the tea was plain but the staff were slow"]})
    with pytest.raises(InputError, match="--study NAME"):
        dissensus.queue_new(tmp_path / "model", pool, 5, home=home)
    assert len(dissensus.queue_new(tmp_path / "model", pool, 5, home=home, study="small")) == 1
    with pytest.raises(InputError, match="does not say what its model has learnt"):
        dissensus.judge(VOTES, [tmp_path / "model"], **COLUMNS)


def test_a_registered_model_is_judged_on_what_it_has_not_learnt(home):
    record = pd.read_csv(next((home / "splits").glob("*seed0.csv"))).dropna().set_index("item_id")["part"]
    learnt = VOTES["item_id"][VOTES["item_id"].map(record) != "test"]
    found = dissensus.judge(ALL_VOTES, MODEL, home=home, **COLUMNS).to_dict()["candidates"][MODEL]
    assert learnt.nunique() <= found["learnt"] == 900 - found["items"] < 400
    assert found["kappa"]["all"]["candidate"] > 0.4
    with pytest.raises(InputError, match=r"only 0 items .* that it has learnt"):
        dissensus.judge(VOTES[VOTES["item_id"].isin(learnt)], MODEL, home=home, **COLUMNS)


def test_a_learnt_item_is_known_by_its_id_when_its_text_is_edited(home):
    def judged(votes):
        return dissensus.judge(votes, MODEL, home=home, **COLUMNS).to_dict()["candidates"][MODEL]

    edited = judged(VOTES.assign(text="rewritten as " + VOTES["item_id"]))
    record = pd.read_csv(next((home / "splits").glob("*seed0.csv"))).dropna().set_index("item_id")["part"]
    assert edited["items"] == (record[VOTES["item_id"].unique()] == "test").sum() == 400 - edited["learnt"]


@pytest.mark.parametrize("merged", ["grumbling", "unhappy"])
def test_a_model_is_judged_in_the_classes_of_its_task(tmp_path, merged):
    tasks = {"binary": {"classes": {"content": ["content"], merged: ["grumbling", "furious"]}}}
    study = write(tmp_path, tasks=tasks, conditions={"all": {"task": "binary"}})
    run_steps(make_plan(study), tmp_path, ("curate", "tune", "evaluate", "register"))
    by_hand = ALL_VOTES.replace({"label": {"grumbling": merged, "furious": merged}})
    as_cast, wanted = (
        dissensus.judge(votes, MODEL, home=tmp_path, **COLUMNS) for votes in (ALL_VOTES, by_hand)
    )
    assert f"'furious' as '{merged}'" in as_cast.summary()
    found = as_cast.to_dict()["candidates"][MODEL]
    assert found | {"class_of": None} == wanted.to_dict()["candidates"][MODEL]


@pytest.mark.parametrize("apart", [[], ["first", "text"]])
def test_new_pairs_have_a_column_for_each_field_and_go_to_training(tmp_path, apart):
    pairs, corpus = ALL_VOTES.assign(first="=hello"), {"path": "votes.csv", "text": "first,text", **COLUMNS}
    study = write(tmp_path, pairs[:1200], corpus=corpus, text_fields=apart)
    run_steps(make_plan(study), tmp_path, ("curate", "tune", "evaluate", "register"))
    pool = pairs.drop_duplicates("item_id")[["item_id", "first", "text"]]
    picks = dissensus.queue_new(MODEL, pool, 20, home=tmp_path, text="first,text")
    assert picks["text"].equals(picks["first"] + "\n" + picks["source_text"])
    run_steps(make_plan(write(tmp_path, pairs, corpus=corpus)), tmp_path, ("curate",))
    assert set(parts(tmp_path)[picks["item_id"]]) == {"train"}
