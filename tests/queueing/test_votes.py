"""`queue votes`, on simulated votes."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, betabinom
from typer.testing import CliRunner

import dissensus
from dissensus import InputError, queue_votes
from dissensus.cli import app
from dissensus.queueing.belief import Belief, Votes, fit_prior
from dissensus.queueing.votes import MOST_AT_ONCE, Standing

COUNTS = {"item": "id", "counts": ["no", "yes"]}
LONG = {"item": "id", "annotator": "who", "label": "label"}


def counted(*patterns):
    """After the patterns come 200 items with three votes each, so that the prior is an ordinary one."""
    yes = np.random.default_rng(0).binomial(3, np.random.default_rng(1).beta(1, 1, 200))
    table = pd.DataFrame([*patterns, *zip(3 - yes, yes, strict=True)], columns=["no", "yes"])
    return table.assign(id=table.index.astype("str"), text=lambda table: "text " + table["id"])


def as_votes(counts):
    item, label = np.nonzero(counts)
    return Votes(item, np.full(len(item), -1), label, counts[item, label].astype(float), counts.shape)


def test_votes_go_to_items_that_lack_them_and_none_to_the_settled_or_the_divided(tmp_path):
    table = counted((1, 1), (2, 1), (3, 0), (12, 0), (15, 15), (21, 19))
    queue = queue_votes(table, 10_000, divided=tmp_path / "divided.csv", **COUNTS)
    first = queue.groupby("item_id")["rank"].min()
    assert first["0"] < first["1"] < first["2"]
    assert not {"3", "4", "5"} & set(first.index)
    assert pd.read_csv(tmp_path / "divided.csv")["item_id"].tolist() == [5, 4]
    assert queue["reason"][first["0"] - 1].startswith("tied; 50% chance")
    assert queue["votes"][first["1"] - 1] == "no: 2, yes: 1"


@pytest.mark.parametrize(("ahead", "behind"), [(2, 2), (3, 2), (4, 2), (6, 5)])
def test_the_gain_and_the_risk_are_near_those_of_the_exact_beta_binomial(ahead, behind):
    votes = as_votes(np.array([[ahead, behind]]))
    standing = Standing.of(Belief(votes, np.ones((1, 2)), np.ones(2), np.zeros(1, bool)))
    assert standing.risk[0] == pytest.approx(beta.cdf(0.5, ahead + 1, behind + 1))
    more = np.arange(MOST_AT_ONCE + 1)
    edge = 2 * (behind + 1 + more) / (ahead + behind + 2 + MOST_AT_ONCE) - 1
    exact = betabinom.pmf(more, MOST_AT_ONCE, behind + 1, ahead + 1) @ edge.clip(0)
    assert standing.values[0] @ 2.0 ** np.arange(MOST_AT_ONCE) == pytest.approx(exact, rel=0.15)


def test_the_prior_finds_the_planted_one():
    random = np.random.default_rng(0)
    counts = random.multinomial(5, random.dirichlet([3, 1.5, 0.5], 4000))
    assert fit_prior(counts)[0] == pytest.approx([3, 1.5, 0.5], rel=0.12)


def test_five_queued_votes_beat_seven_even_ones_and_keep_the_rare_class():
    random = np.random.default_rng(0)
    shares = random.beta(2.5, 1.5, 3000)
    sold = np.eye(2)[(random.random((3000, 30)) < shares[:, None]).astype(int)].cumsum(axis=1)
    taken = np.zeros(3000, int)
    for _ in range(12):
        standing = Standing.of(Belief.fit(as_votes(sold[np.arange(3000), taken])))
        np.add.at(taken, standing.within(29 - taken).buy(1000)[0], 1)

    def right(counts):
        return (1 + np.sign(counts[:, 1] - counts[:, 0]) * np.sign(shares - 0.5)) / 2

    queued = right(sold[np.arange(3000), taken])
    assert taken.mean() == 4
    assert queued.mean() > right(sold[:, 6]).mean()
    assert queued[shares < 0.5].mean() > right(sold[:, 4])[shares < 0.5].mean() - 0.02


def panel():
    """Two people on each item. One of five guesses, and one is strict."""
    random = np.random.default_rng(0)
    severity, rows = random.normal(size=900), []
    for item, level in enumerate(severity):
        for who in random.choice(["ann", "bo", "cy", "guess", "strict"], 2, replace=False):
            seen = random.normal() if who == "guess" else level + random.normal(0.5 * (who == "strict"), 0.3)
            rows.append((str(item), f"text {item}", who, "yes" if seen > 0 else "no"))
    return pd.DataFrame(rows, columns=["id", "text", "who", "label"])


def test_a_guessers_vote_settles_nothing_and_a_strict_annotators_does():
    table = panel()
    corpus = dissensus.read_corpus(table, **LONG)
    weights = pd.Series(Belief.fit(Votes.of(corpus)).weights).groupby(corpus.votes["annotator"]).mean()
    assert weights["guess"] < 0.3 < 0.85 < weights.drop("guess").min()
    queue = queue_votes(table, 10_000, **LONG).drop_duplicates("item_id")
    agreed = queue[queue["votes"].str.endswith("2") & ~queue["votes"].str.contains(",")]
    guessed = agreed["voted_by"].str.contains("guess")
    assert agreed["rank"][guessed].max() < agreed["rank"][~guessed].min()
    assert agreed["reason"].str.contains("unreliable").equals(guessed)


def single_votes():
    random = np.random.default_rng(0)
    chance = random.choice([0.1, 0.9], 400)
    table = pd.DataFrame({"id": range(400), "label": np.where(random.random(400) < chance, "yes", "no")})
    table = table.assign(text="text " + table["id"].astype("str"))
    opposed = set(table["id"][(table["label"] == "yes") != (chance > 0.5)].astype("str"))
    return table, table[["id"]].assign(p_no=1 - chance, p_yes=chance), opposed


def test_votes_go_first_where_a_model_disagrees_but_not_for_held_out_items(tmp_path):
    table, answers, opposed = single_votes()
    answers.sample(frac=1, random_state=0).to_csv(tmp_path / "answers.csv", index=False)
    queue = queue_votes(table, 200, probabilities=tmp_path / "answers.csv", item="id", label="label")
    first = queue.drop_duplicates("item_id").head(len(opposed))
    assert set(first["item_id"]) == opposed
    assert first["reason"].str.contains("the model disagrees").all()
    split = table.assign(split=np.where(table["id"] < 200, "train", "test"))
    queue = queue_votes(split, 4000, probabilities=answers, item="id", label="label")
    test = queue[queue["item_id"].astype(int) >= 200].drop_duplicates("item_id")
    assert len(test) == 200
    assert test.groupby("votes")["value"].nunique().eq(1).all()


@given(
    st.lists(st.tuples(*[st.integers(0, 9)] * 3).filter(any), min_size=2, max_size=12),
    st.integers(1, 60),
    st.integers(2, 12),
)
def test_any_queue_is_ranked_within_its_limits_and_the_start_of_a_longer_one(patterns, budget, most):
    counts = np.array(patterns)
    standing = Standing.of(Belief.fit(as_votes(counts))).within(most - counts.sum(axis=1))
    items, before = standing.buy(budget)
    assert len(items) <= budget
    assert (np.diff(standing.values[items, before]) <= 0).all()
    assert (counts.sum(axis=1)[items] + before < most).all()
    assert before.tolist() == pd.Series(items).groupby(items).cumcount().tolist()
    assert standing.buy(budget + 7)[0][:budget].tolist() == items.tolist()


def test_the_order_of_the_file_changes_nothing():
    table = panel()
    assert queue_votes(table, 300, **LONG).equals(queue_votes(table[::-1], 300, **LONG))


def command(folder, *more):
    arguments = ["queue", "votes", folder / "votes.csv", "--item", "id", "--counts", "no,yes", "--budget", 5]
    return CliRunner().invoke(app, list(map(str, [*arguments, *more])), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    counted((1, 1)).replace("text 0", "=cmd|' /C calc'!A0").to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path


def test_text_stays_text_in_a_sheet_and_label_studios_export_reads_back(folder):
    for name in ("q.csv", "q.json", "q.jsonl") * 2:  # a queue replaces an earlier one
        assert "5 votes wanted" in command(folder, "--out", folder / name).output
    assert pd.read_csv(folder / "q.csv")["text"][0] == "'=cmd|' /C calc'!A0"
    tasks = json.loads((folder / "q.json").read_text())
    assert [task["data"] for task in tasks] == list(map(json.loads, (folder / "q.jsonl").open()))
    assert tasks[0]["data"]["text"] == "=cmd|' /C calc'!A0"
    for number, task in enumerate(tasks):
        result = [{"from_name": "vote", "value": {"choices": [["no", "yes"][number % 2]]}}]
        task |= {"id": 900 + number, "annotations": [{"completed_by": number, "result": result}]}
    (folder / "q.json").write_text(json.dumps(tasks))
    back = dissensus.read_corpus(folder / "q.json", item="item_id")
    assert sorted(back.votes["item_id"]) == sorted(task["data"]["item_id"] for task in tasks)
    with pytest.raises(InputError, match="not a queue as Dissensus left it"):
        command(folder, "--out", folder / "q.json")


@pytest.mark.parametrize("item", ["item_id", None])
def test_votes_that_come_back_from_the_sheet_join_their_items(tmp_path, item):
    old = panel()[:60].assign(
        item_id=lambda rows: "-x" + rows.pop("id"), text=lambda rows: "@" + rows["text"]
    )
    columns = {"item": item, "annotator": "who", "label": "label"}
    queue_votes(old, 5, out=tmp_path / "q.csv", **columns)
    new = pd.read_csv(tmp_path / "q.csv").assign(who=lambda rows: rows["rank"], label="yes")[old.columns]
    assert new["text"].str.startswith("'@").all()
    corpus = dissensus.read_corpus(pd.concat([old, new]), **columns)
    assert (len(corpus.items), len(corpus.votes)) == (30, 65)


@pytest.mark.parametrize("second", ["reply", "text", "reason"])
@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_votes_on_pairs_come_back_with_each_field(tmp_path, second, suffix):
    old = panel()[:60].drop(columns="id")
    old = old.assign(post="@" + old.pop("text"), **{second: "=)"})
    columns, out = {"text": f"post,{second}", "annotator": "who", "label": "label"}, tmp_path / f"q{suffix}"
    for _ in range(2):  # it is known for a queue, and replaced
        queue_votes(old, 5, out=out, **columns)
    sheet = pd.read_csv(out) if suffix == ".csv" else pd.read_json(out, lines=True)
    new = sheet.assign(who=sheet["rank"], label="yes", **{second: sheet.iloc[:, 4]})[old.columns]
    corpus = dissensus.read_corpus(pd.concat([old, new]), **columns)
    assert (len(corpus.items), len(corpus.votes)) == (30, 65)
    sheet.insert(3, "mine", "yes")
    sheet.to_csv(tmp_path / "voted.csv", index=False, quoting=2)
    with pytest.raises(InputError, match="not a queue"):
        queue_votes(old, 5, out=tmp_path / "voted.csv", **columns)


def test_a_guarded_cell_is_read_without_its_apostrophe_whether_or_not_the_corpus_has_it():
    cells = {"id": ["'-a", "'b"], "text": ["'@bob hi", "'tis"], "who": ["'@ann", "bo"], "label": ["'+", "'-"]}
    corpus = dissensus.read_corpus(pd.DataFrame(cells), item="id", annotator="who", label="label")
    assert corpus.items.to_numpy().tolist() == [["-a", "@bob hi"], ["'b", "'tis"]]
    assert (corpus.votes["annotator"].tolist(), corpus.classes) == (["@ann", "bo"], ("+", "-"))


def test_only_an_untouched_queue_is_replaced(folder):
    command(folder, "--out", folder / "q.csv")
    pd.read_csv(folder / "q.csv").assign(vote="yes").to_csv(folder / "q.csv", index=False, quoting=2)
    for name, message in {"q.csv": "not a queue", "votes.csv": "never overwritten"}.items():
        before = (folder / name).read_bytes()
        for options in (["--out", folder / name], ["--out", folder / "new.csv", "--divided", folder / name]):
            with pytest.raises(InputError, match=message):
                command(folder, *options)
        assert (folder / name).read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "--budget must be a whole number"),
        ({"budget": 2.5}, "--budget must be a whole number"),
        ({"max_votes": 1}, "2 or more"),
        ({"out": "queue.xlsx"}, "not written in this format"),
        ({"model": "lr"}, "--model does not go with annotation files"),
        ({"probabilities": pd.DataFrame({"id": [1], "p_no": [1]})}, "unknown column 'p_yes'"),
        ({"probabilities": pd.DataFrame({"id": [1], "p_no": [7], "p_yes": [0]})}, "'7' is no probability"),
        ({"probabilities": pd.DataFrame({"id": ["x"], "p_no": [1], "p_yes": [0]})}, "names an item of"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        queue_votes(counted(), **{"budget": 5, **COUNTS, **options})


def test_shares_without_counts_are_refused_and_a_settled_corpus_gets_an_empty_queue(tmp_path):
    table = pd.DataFrame({"text": ["a", "b"], "share": [0.0, 1.0], "n": 40})
    with pytest.raises(InputError, match="--total"):
        queue_votes(table, 5, share="share")
    for name in ("q.csv", "q.json", "q.jsonl") * 2:
        assert queue_votes(table, 5, share="share", total="n", out=tmp_path / name).empty


def test_an_apostrophe_that_guards_no_formula_stays():
    texts = ["'tis cold", "'\n\nquoted'", "'"]
    frame = pd.DataFrame({"text": texts, "label": ["a", "b", "a"]})
    assert dissensus.read_corpus(frame, label="label").items["text"].tolist() == texts
