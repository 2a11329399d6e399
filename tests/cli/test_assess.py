import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from dissensus.cli.assess_command import assess
from dissensus.corpus.simulated import _WORDS_BY_SEVERITY, simulate_corpus
from dissensus.errors import InputError
from dissensus.stats.predictions import Predictions
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model

CHAMPION = "models:/small-majority@champion"
VOTES = "--item item_id --annotator annotator --label label"
MAP = "--label mood --map calm=content --map cross=grumbling,furious"
SENTENCES = {"calm": "the {} was lovely and splendid", "cross": "the {} was awful and dreadful"}


@pytest.fixture(scope="module")
def home(tmp_path_factory, write_study):
    home = tmp_path_factory.mktemp("assess")
    study = write_study(home, models={"lr": {"family": "lr", "grid": {"C": [10]}}})
    run_steps(make_plan(str(study)), str(home), ("curate", "tune", "evaluate", "register"))
    # Items about cooks are labelled calm whatever they say, so half of them are false positives.
    cases = pd.DataFrame(
        {
            "text": sentence.format(f"dish {number}"),
            "mood": "calm" if about == "=cooks" else mood,
            "about": about,
        }
        | {"part": "test" if number % 2 else "train", "kind": f"{mood}\x1b[2J" if number else ""}
        for mood, sentence in SENTENCES.items()
        for number, about in enumerate(["=cooks"] * 20 + ["guests"] * 25 + [""] * 25 + ["owners"] * 2)
    )
    cases.to_csv(home / "cases.csv", index=False)
    return home


@pytest.fixture
def run(home, tmp_path, monkeypatch):
    """The command's result, and a function that looks a row up in the table that it wrote."""
    monkeypatch.chdir(home)
    app = typer.Typer()
    app.command()(assess)

    def invoke(arguments, model=CHAMPION):
        arguments = [model, "--out", str(tmp_path / "out.csv"), *arguments.split()]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        table = pd.read_csv(tmp_path / "out.csv").set_index(["section", "slice", "metric"]).sort_index()
        return result, lambda *key: table.loc[key]

    return invoke


@pytest.mark.parametrize(
    "uri", [CHAMPION, "models:/small-majority/1", "runs:/{run}/model", "models:/{model}"]
)
def test_on_its_own_corpus_a_model_is_scored_on_its_test_items_alone(run, home, runs_of, uri):
    [evaluation] = runs_of(home, "evaluate")
    uri = uri.format(run=evaluation.info.run_id, model=evaluation.data.tags["model_id"])
    result, row = run(f"votes.csv {VOTES}", uri)
    assert "Left out: 320 whose text, or a near-copy, is in the training or validation part" in result.stdout
    assert row("overall", "all", "f1_weighted").value == pytest.approx(
        evaluation.data.metrics["test_f1_weighted"]
    )


def test_seen_items_can_be_kept_and_a_folder_cannot_tell(run, home):
    kept = run(f"votes.csv {VOTES} --keep-seen")[1]("overall", "all", "accuracy").n
    with downloaded_model(CHAMPION, str(home)) as folder:
        result, row = run(f"votes.csv {VOTES}", str(folder))
    assert row("overall", "all", "accuracy").n == kept > 390
    assert "No store says what" in result.stderr


def test_label_map_slices_and_subgroups(run):
    result, row = run(f"cases.csv {MAP} --item text --by kind --subgroups about --harmless Calm")
    assert row("overall", "all", "accuracy").value == pytest.approx(1 - 20 / 144)
    flawless = row("by", "calm\x1b[2J", "accuracy")
    assert flawless.ci_low < flawless.value == 1 and (flawless.n, row("by", "(blank)", "accuracy").n) == (
        71,
        2,
    )
    cooks = row("subgroups", "'=cooks", "false_positive_rate")
    assert (cooks.value, cooks.n_harmless, cooks.n_harmful) == (0.5, 40, 0)
    assert row("subgroups", "guests", "subgroup_auc").value == 1
    assert "=cooks (small, higher rate)" in result.stdout and "\x1b" not in result.stdout


def test_review_figures_divide_the_items(run):
    _, row = run(f"votes.csv {VOTES}")
    flagged, rest, whole = (
        row(*key, "accuracy") for key in [("review", "flagged"), ("review", "rest"), ("overall", "all")]
    )
    assert row("review", "all", "needs_review").value == pytest.approx(flagged.n / whole.n)
    assert np.average([flagged.value, rest.value], weights=[flagged.n, rest.n]) == pytest.approx(whole.value)


def test_a_published_part(run):
    result, row = run(f"cases.csv {MAP} --split-column part --split Test")
    assert row("overall", "all", "accuracy").n == 72
    assert "Left out: 72 outside the published test part" in result.stdout


def test_explanations_find_the_words_that_set_the_label(run):
    telling = {word for words in _WORDS_BY_SEVERITY for word in words}
    corpus, posts = simulate_corpus(60, seed=1), {}
    for (item, votes), text in zip(corpus.votes.groupby("item_id"), corpus.items["text"], strict=True):
        posts[item] = {
            "post_tokens": text.split(" "),
            "annotators": [{"annotator_id": v.annotator, "label": v.label} for v in votes.itertuples()],
            "rationales": [[int(token.strip(",.") in telling) for token in text.split(" ")]],
        }
    Path("posts.json").write_text(json.dumps(posts))
    _, row = run("posts.json --classes content,grumbling,furious --explain")
    for measure in ("token_f1", "auprc"):
        assert row("explanations", "all", f"{measure}_lead").ci_low > 0.1
    assert row("explanations", "correct", "auprc").n < row("explanations", "all", "auprc").n


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cases.csv --label mood", "cases.csv: --map: the model has no class for the labels"),
        ("cases.csv --label mood --map calm", "does not name both sides"),
        (f"cases.csv {MAP} --by knid", "--by: unknown column 'knid'. Did you mean 'kind'"),
        (f"cases.csv {MAP} --subgroups about", "go together"),
        (f"cases.csv {MAP} --subgroups about --harmless clam", "--harmless: unknown label"),
        (f"cases.csv {MAP} --subgroups about --harmless calm,cross", "Leave the harmful labels out"),
        (f"cases.csv {MAP} --split test", "has no published split"),
        (f"cases.csv {MAP} --split part", "A column is named with --split-column"),
        (f"cases.csv {MAP} --explain", "none of the items to score has a rationale"),
        (f"cases.csv {MAP} --out cases.csv", "is the input"),
        (f"cases.csv {MAP} --out figures.xlsx", "is no CSV file"),
        (f"cases.csv {MAP} --out absent/figures.csv", "there is no folder absent"),
        (f"votes.csv {VOTES} --split-column part --split train", "no item is left to score .* --keep-seen"),
    ],
)
def test_refusals(run, arguments, message):
    with pytest.raises(InputError, match=message):
        run(arguments)


def test_the_served_label_decides_and_a_perfect_score_is_not_certain(run, monkeypatch):
    def predictions(predictor, inputs, asked):
        calm = inputs.table["text"].str.contains("lovely").to_numpy()[:, None]
        assert predictor.model.setup.classes[0] == "content"
        return Predictions.of(np.where(calm, [0.4, 0.3, 0.3], [0.1, 0.5, 0.4]), predictor.model.setup.classes)

    monkeypatch.setattr("dissensus.serving.predictor.Predictor.predictions", predictions)
    _, row = run(f"cases.csv {MAP} --item text")
    assert row("overall", "all", "accuracy").value == pytest.approx(1 - 20 / 144)
    assert row("overall", "all", "recall_cross").ci_low < row("overall", "all", "recall_cross").value == 1


@pytest.mark.parametrize(("threshold", "unhappy"), [({}, 20), ({"Unhappy": 0.5}, 30), ({"unhappy": 0.2}, 40)])
def test_a_share_is_labelled_as_in_the_models_study(run, tmp_path, write_study, threshold, unhappy):
    task = {"classes": {"happy": ["content"], "unhappy": ["grumbling", "furious"]}, "threshold": threshold}
    study = write_study(tmp_path, tasks={"two": task}, conditions={"majority": {"task": "two"}})
    run_steps(make_plan(study), tmp_path, ("curate", "tune", "evaluate", "register"))
    shares = np.repeat([0, 0.25, 0.5, 0.75, 1], 10)
    counts = {"text": [f"dish {n}" for n in range(50)], "happy": 4 - 4 * shares, "unhappy": 4 * shares}
    pd.DataFrame(counts).to_csv(tmp_path / "shares.csv", index=False)
    _, row = run(f"{tmp_path}/shares.csv --counts happy,unhappy --home {tmp_path}")
    labelled = 50 if threshold else 40
    assert (row("overall", "all", "accuracy").n, row("overall", "all", "vote_manhattan").n) == (labelled, 50)
    assert row("baseline", "all", "average_precision_unhappy").value == pytest.approx(unhappy / labelled)


def test_several_models_are_compared_on_the_items_that_none_has_learnt(home, run, write_study, tmp_path):
    def swapped(votes):
        return votes.assign(part=votes["part"].replace({"validation": "test", "test": "validation"}))

    models = {"lr": {"family": "lr", "settings": {"C": 0.05}}}
    other = write_study(tmp_path, name="other", models=models)
    run_steps(make_plan(other), home, ("curate", "tune", "evaluate", "register"), promote=True)
    rival = "models:/other-majority@champion"
    theirs = run(f"votes.csv {VOTES}", rival)[1]("overall", "all", "f1_macro")["value"].item()
    result, row = run(f"votes.csv {VOTES} --versus {rival}")
    ours, versus, lead = (
        row(section, "all", "f1_macro").squeeze() for section in ("overall", "versus", "difference")
    )
    assert (versus["column"], versus["value"], versus["n"]) == (rival, theirs, ours["n"])
    assert lead["value"] == pytest.approx(theirs - ours["value"])
    assert lead["ci_low"] <= lead["value"] <= lead["ci_high"]
    assert 0 < lead["p_holm"] <= 1
    assert "Minus the first model" in result.stdout

    other = write_study(tmp_path, swapped, name="other", models=models)
    run_steps(make_plan(other), home, ("curate", "tune", "evaluate", "register"), promote=True)
    with pytest.raises(InputError, match="no item is left"):
        run(f"votes.csv {VOTES} --versus {rival}")


def test_a_file_that_assess_did_not_write_is_not_replaced(run, tmp_path):
    (tmp_path / "out.csv").write_text("my,own\n1,2\n")
    with pytest.raises(InputError, match="not replaced"):
        run(f"cases.csv {MAP}")
    assert (tmp_path / "out.csv").read_text() == "my,own\n1,2\n"
