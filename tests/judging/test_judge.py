"""`judge`, on simulated votes."""

import json
import warnings
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.stats.multitest import multipletests
from typer.testing import CliRunner

from dissensus import InputError, judge
from dissensus.cli import app
from dissensus.render.table import inert
from dissensus.stats.alternative_annotator import alternative_test

PEOPLE = ["ann", "bo", "cy", "di", "ed"]
GRADES = np.array([1, 2, 5])
WIDE = {"item": "id", "votes": PEOPLE}


def sheet(size=300, seed=0, blank=0.0):
    """Each gives the true grade with their own chance, and else a random one."""
    random = np.random.default_rng(seed)
    truth, table = random.integers(3, size=size), pd.DataFrame({"id": [f"i{n}" for n in range(size)]})
    skills = dict(zip(PEOPLE, np.linspace(0.55, 0.85, 5), strict=True)) | {
        "good": 0.9,
        "fair": 0.7,
        "poor": 0.3,
    }
    for name, skill in skills.items():
        codes = np.where(random.random(size) < skill, truth, random.integers(3, size=size))
        table[name] = pd.Series(GRADES[codes], dtype=float).mask(random.random(size) < blank)
    return table.assign(text="text " + table["id"])


def figures(table, candidates, **options):
    return judge(table, candidates, **WIDE | options).to_dict()["candidates"]


def by_the_definition(table, candidate, epsilon, ordinal):
    def score(label, others):
        return -np.sqrt(np.mean((others - label) ** 2)) if ordinal else np.mean(others == label)

    table = table[table[candidate].notna() & (table[PEOPLE].notna().sum(axis=1) >= 2)]
    p_values, shares = {}, []
    for person in (person for person in PEOPLE if table[person].count() >= 30):
        own = table.dropna(subset=person)
        rest = [row[~np.isnan(row)] for row in own[[other for other in PEOPLE if other != person]].to_numpy()]
        human, rival = (np.array(list(map(score, own[name], rest))) for name in (person, candidate))
        with warnings.catch_warnings(action="ignore"):
            lead = (human >= rival).astype(int) - (rival >= human)
            p_values[person] = ttest_1samp(lead, epsilon, alternative="less").pvalue
        shares.append(np.mean(rival >= human))
    return p_values, multipletests(list(p_values.values()), 0.05, "fdr_by")[0].mean(), np.mean(shares)


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize(("seed", "size", "epsilon"), [(0, 60, 0.2), (1, 200, 0.1), (2, 400, 0.15)])
def test_the_test_is_the_defined_one(seed, size, epsilon, ordinal):
    table = sheet(size, seed, blank=0.28)
    for name, found in figures(table, "good,fair,poor", epsilon=epsilon, ordinal=ordinal).items():
        p_values, winning_rate, advantage = by_the_definition(table, name, epsilon, ordinal)
        assert {who: row["p_value"] for who, row in found["annotators"].items()} == pytest.approx(p_values)
        assert (found["winning_rate"], found["advantage"]) == pytest.approx((winning_rate, advantage))
        assert found["passed"] == (winning_rate >= 0.5)
        assert found["advantage_ci"][0] < advantage < found["advantage_ci"][1]


def test_a_good_labeller_passes_and_a_poor_one_fails_as_the_baseline_does(tmp_path):
    sheet().to_csv(tmp_path / "votes.csv", index=False)
    command = ["judge", str(tmp_path / "votes.csv"), "--votes", ",".join(PEOPLE), "--candidates", "good,poor"]
    said = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    assert "good passes: it can stand in for 5 of 5 annotators, on 300 items." in said
    assert "poor fails" in said
    found = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["candidates"]
    assert [found["good"]["winning_rate"], found["poor"]["winning_rate"]] == [1, 0]
    assert found["good"]["baseline"]["passed"] is False


def test_the_best_labeller_that_should_fail_passes_in_under_a_twentieth_of_the_runs():
    def run(items, skill, seed):
        random = np.random.default_rng(seed)
        knows = random.random((items, 6)) < [*[0.7] * 5, skill]
        labels = np.where(knows, random.integers(3, size=(items, 1)), random.integers(3, size=knows.shape))
        votes = np.stack([*np.indices((items, 5)), labels[:, :5]]).reshape(3, -1)
        return alternative_test(np.eye(3)[labels[:, :5]].sum(axis=1), votes, labels[:, 5], 1 - np.eye(3), 0.1)

    large = run(200_000, 0.53, 0)
    assert (large.human_wins - large.candidate_wins).mean() == pytest.approx(0.1, abs=0.005)
    for items in (40, 200):
        assert np.mean([run(items, 0.53, seed).passed for seed in range(1, 401)]) < 0.05


@pytest.mark.parametrize("ordinal", [False, True])
def test_agreement_kappa_and_f1_are_those_of_all_pairs_of_votes(ordinal):
    table = sheet()
    table[[*PEOPLE, "fair"]] = table[[*PEOPLE, "fair"]].replace(5, 3)
    found = figures(table, "fair", ordinal=ordinal)["fair"]
    table["constant"] = float(found["baseline"]["label"])
    pairs = {"humans": list(permutations(PEOPLE, 2))}
    pairs |= {
        side: [(name, who) for who in PEOPLE]
        for side, name in [("candidate", "fair"), ("baseline", "constant")]
    }
    for side, names in pairs.items():
        given, truth = (pd.concat(table[name] for name in column) for column in zip(*names, strict=True))
        kappa = cohen_kappa_score(given, truth, weights="quadratic" if ordinal else None)
        assert found["kappa_quadratic" if ordinal else "kappa"]["all"][side] == pytest.approx(kappa, abs=1e-9)
        assert found["agreement"]["all"][side] == pytest.approx((given == truth.to_numpy()).mean())
        assert [row[side] for row in found["f1"].values()] == pytest.approx(
            f1_score(truth, given, average=None)
        )
    agreed = table[table[PEOPLE].nunique(axis=1) == 1]
    assert found["agreement"]["agreed"]["candidate"] == pytest.approx(
        (agreed["fair"] == agreed["ann"]).mean()
    )
    assert found["agreement"]["contested"]["items"] == 300 - len(agreed)


def test_an_annotator_a_column_a_file_and_a_series_are_one_candidate_and_never_a_human(tmp_path):
    table = sheet(blank=0.1).assign(twin=lambda table: table["poor"], id=lambda table: "-" + table["id"])
    alone = figures(table, "poor")["poor"]
    long = table.melt(["id", "text"], [*PEOPLE, "poor", "twin"], "who", "label").dropna()
    options = {"item": "id", "annotator": "who", "label": "label"}
    assert judge(long, ["poor", "twin"], **options).to_dict()["candidates"] == {"poor": alone, "twin": alone}
    answers = table[["id", "poor"]][::-1]
    answers.assign(id="'" + answers["id"]).to_csv(tmp_path / "answers.csv", index=False)
    sources = {"file": tmp_path / "answers.csv", "series": answers.set_index("id")["poor"]}
    assert figures(table, sources) == {"file": alone, "series": alone}
    by_text = figures(table, {"text": table[["text", "poor"]][::-1]}, item=None)["text"]
    assert by_text["advantage"] == pytest.approx(alone["advantage"])


@pytest.mark.parametrize("start", ["@", " =", " \n", "\t-", "'", "'@"])
def test_answers_in_a_csv_file_join_their_texts_whatever_those_start_with(tmp_path, start):
    table = sheet(40).assign(text=lambda table: start + table["text"])
    table[["text", "good"]].assign(text=table["text"].map(inert)).to_csv(tmp_path / "a.csv", index=False)
    assert figures(table, {"file": tmp_path / "a.csv"}, item=None)["file"]["items"] == 40


def test_a_refusal_counts_as_wrong_unless_it_is_named_as_missing():
    table = sheet().astype({"good": object})
    table.loc[:119, "good"] = "I cannot say"
    found = figures(table, "good", votes=[*PEOPLE, "good"])["good"]
    assert (found["invalid"], found["passed"], list(found["f1"])) == (120, False, ["1", "2", "5"])
    found = figures(table, "good", missing=["I cannot say"])["good"]
    assert (found["items"], found["passed"]) == (180, True)


def test_a_number_between_two_grades_is_an_answer_on_a_scale():
    table = sheet().assign(mean=lambda table: (table["good"] + table["fair"]) / 2)
    found = figures(table, "mean", ordinal=True)["mean"]
    assert found["invalid"] == 0
    assert found["advantage"] == pytest.approx(by_the_definition(table, "mean", 0.1, True)[2])


@pytest.mark.parametrize("refusal", ["N/A", "none", "-"])
def test_a_refusal_among_numbers_is_wrong_in_a_column_as_in_a_file(refusal):
    table = sheet().astype({"good": object})
    table.loc[:99, "good"], table.loc[100:109, "good"], table.loc[110:119, "good"] = refusal, None, "nan"
    found = figures(table, {"column": "good", "file": table[["id", "good"]]})
    assert found["column"] == found["file"]
    assert (found["column"]["items"], found["column"]["invalid"]) == (280, 100)
    assert figures(table, "good", missing=[refusal])["good"]["items"] == 180


@pytest.mark.parametrize(
    ("grade", "votes"),
    [(0, PEOPLE), (6, PEOPLE), (100, PEOPLE), (0, [*PEOPLE, "good"]), (8, [*PEOPLE, "good"])],
)
def test_a_grade_outside_the_scale_keeps_its_distance(grade, votes):
    table = sheet()
    table["good"] = table["good"].replace(1 if grade < 1 else 5, grade)
    found = figures(table, "good", ordinal=True, votes=votes)["good"]
    p_values, _, advantage = by_the_definition(table, "good", 0.1, True)
    assert found["advantage"] == pytest.approx(advantage)
    assert {who: row["p_value"] for who, row in found["annotators"].items()} == pytest.approx(p_values)
    assert (found["invalid"], list(found["f1"])) == ((table["good"] == grade).sum(), list("12345"))


@pytest.mark.parametrize("second", ["reply", "text"])
def test_pairs_without_ids_are_joined_by_all_their_fields(tmp_path, second):
    table = sheet().drop(columns="text")
    table["post"], table[second] = (
        [f"@post {n // 20}" for n in range(300)],
        [f"-re {n % 20}" for n in range(300)],
    )
    fields = ["post", second]
    answers = table[[*fields, "good"]][::-1]
    answers.assign(**{name: "'" + answers[name] for name in fields}).to_csv(tmp_path / "a.csv", index=False)
    whole = pd.DataFrame({"text": table["post"] + "\n" + table[second], "label": table["good"]})
    series = answers.set_index(fields)["good"].rename_axis([None, None])
    sources = {"column": "good", "file": tmp_path / "a.csv", "joined": whole, "series": series}
    found = figures(table, sources, item=None, text=",".join(fields))
    assert found["column"]["items"] == 300
    assert all(other == found["column"] for other in found.values())
    with pytest.raises(InputError, match=f"Name it 'post,{second}'"):
        figures(table, {"half": answers[["post", "good"]]}, item=None, text=",".join(fields))


def test_where_the_baseline_passes_too_that_is_said():
    table = sheet(1000).replace(2, 1)
    table.loc[50:, [*PEOPLE, "poor"]] = 1
    assert "always '1', passes, so a pass here shows little" in judge(table, "poor", **WIDE).summary()


def test_without_enough_shared_items_or_annotator_ids_there_is_no_verdict():
    table = sheet().assign(few=lambda table: table["good"][:29])
    with pytest.raises(
        InputError, match=r"'few': only 29 items have its label and two human votes.* needs 30"
    ):
        figures(table, "few")
    found = figures(table, "few,good")
    assert (found["few"]["passed"], found["few"]["winning_rate"], found["good"]["passed"]) == (
        None,
        None,
        True,
    )
    crowd = table.melt(["id", "text", "good"], PEOPLE, "who", "label")
    crowd["who"] += (crowd.index // 20).astype("str")
    said = judge(crowd, "good", item="id", annotator="who", label="label").summary()
    assert "no annotator shares 30 items with it; the most is 20" in said
    unsigned = figures(table, "good", slots=True)["good"]
    assert "who cast each vote" in unsigned["untested"]
    assert unsigned["agreement"] == found["good"]["agreement"]


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        ("god", {}, "Did you mean 'good'"),
        ("", {}, "names no one"),
        ("good", {"epsilon": 10}, "--epsilon must be"),
        ("good", {"epsilon": float("nan")}, "--epsilon must be"),
        (PEOPLE, {}, "only 0 items"),
        (
            {"llm": pd.Series("toxic", [f"i{n}" for n in range(40)])},
            {},
            "such as toxic, are none of the classes",
        ),
        ({"llm": pd.Series([1, 2], ["i1", "i1"])}, {}, "'i1' has two different answers"),
        ({"llm": pd.DataFrame({"key": ["i1"], "label": 1})}, {}, "no column says which item"),
        ({"llm": pd.DataFrame({"id": ["i1"], "a": 1, "b": 2})}, {}, "name the column of the labels"),
    ],
)
def test_bad_candidates_and_options_are_refused(candidates, options, message):
    with pytest.raises(InputError, match=message):
        figures(sheet(60), candidates, **options)
