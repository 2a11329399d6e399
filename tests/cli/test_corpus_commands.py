import json
import subprocess
import sys

import pandas as pd
import pytest
import typer
import yaml
from typer.testing import CliRunner

import dissensus
from dissensus.cli import corpus_commands

COUNTS = ["--text", "review", "--counts", 'fine, "so, so"']


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(f"dish {n}", n % 4, 3 - n % 4) for n in range(48)]
    pd.DataFrame(rows, columns=["review", "fine", "so, so"]).to_csv("my votes.csv", index=False)
    app = typer.Typer()
    app.command()(corpus_commands.audit)
    app.command()(corpus_commands.init)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_audit_prints_json_alone_and_agrees_with_python(run, tmp_path):
    figures = json.loads(run("audit", "my votes.csv", *COUNTS, "--json", "--home", "state").stdout)
    assert [figures[key] for key in ("items", "votes", "unanimous", "ties")] == [48, 144, 24, 0]
    assert list((tmp_path / "state/reports/audit-my votes").glob("*.html"))
    frame = pd.read_csv("my votes.csv")
    assert (
        dissensus.audit(frame, text="review", counts=["fine", "so, so"]).to_dict()["alpha"]
        == figures["alpha"]
    )


@pytest.mark.parametrize("name", ["audit.json", "audit.html", "audit-load.pdf"])
def test_audit_replaces_no_file_that_is_not_an_audit(run, tmp_path, name):
    mine = pd.read_csv("my votes.csv").to_json(orient="records", indent=2)
    (tmp_path / name).write_text(mine)
    with pytest.raises(dissensus.InputError, match=f"{name}: this file exists"):
        run("audit", name if name == "audit.json" else "my votes.csv", *COUNTS, "--out", ".")
    assert [path.read_text() for path in tmp_path.glob("audit*")] == [mine]


def test_audit_replaces_an_earlier_audit(run, tmp_path):
    for counts in ('fine,"so, so"', '"so, so",fine'):
        run("audit", "my votes.csv", "--text", "review", "--counts", counts, "--out", ".")
    assert json.loads((tmp_path / "audit.json").read_text())["classes"] == ["so, so", "fine"]


def test_audit_needs_two_classes_for_a_boundary(run):
    with pytest.raises(dissensus.InputError, match="not two classes"):
        run("audit", "my votes.csv", *COUNTS, "--boundary", "fine")


def test_init_writes_the_options_and_prints_the_next_command(run, tmp_path):
    assert run("init", "my votes.csv", *COUNTS, "--ordinal").stdout.endswith("dissensus run my-votes.yaml\n")
    assert yaml.safe_load((tmp_path / "my-votes.yaml").read_text())["corpus"] == {
        "path": "my votes.csv",
        "layout": "counts",
        "text": "review",
        "counts": ["fine", "so, so"],
        "ordinal": True,
    }


def test_no_quotes_reaches_the_reader(run, tmp_path):
    (tmp_path / "raw.tsv").write_text('text\tlabel\n"hot" soup\ta\ncake\tb\n')
    assert "Read 2 items" in run("init", "raw.tsv", "--label", "label", "--no-quotes").stdout


def test_importing_the_commands_loads_nothing_heavy():
    code = "import sys, dissensus.cli.corpus_commands; print({'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
