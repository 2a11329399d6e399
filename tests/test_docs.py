"""The manual and the notebooks, followed in a copy of the project."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import nbformat
import numpy as np
import pandas as pd
import pytest
import typer
import yaml
from nbclient import NotebookClient

from dissensus.cli import app
from dissensus.corpus.simulated import simulate_corpus
from dissensus.models.base import Callback, Setup
from dissensus.studies.plan import make_plan
from tests import services
from tests.manual import PAGES, PROJECT, anchors, blocks, commands, links, tokens
from tests.models.test_families import CLASSES, planted

# Every other command of the manual is run.
LEFT_OUT = {
    "needs a real corpus": r"\b(ambiguity|boundary|metadata|dataset\.json)\b|^make (study|results)",
    "is this suite, or serves until Ctrl-C": r"^make (test|ui)",
    "measures speed": r"benchmarks[/.]",
}
BLOCKS_LEFT_OUT = {"installs packages": "pip install", "needs PostgreSQL; see test_cluster.py": "postgresql+"}
PORTS = ("5001", "8786")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def offline_commands(page):
    kept = [
        block for block in blocks(page, "sh") if not any(text in block for text in BLOCKS_LEFT_OUT.values())
    ]
    found = [command for block in kept for command in commands(block)]
    return [command for command in found if not re.search("|".join(LEFT_OUT.values()), command)]


def examples(page):
    return [block for block in blocks(page, "python") if "SLURMCluster" not in block]


def shell(script, folder):
    """Stops at the first failure, and ends the servers that the script left in the background."""
    for port in PORTS:
        script = script.replace(port, str(services.free_port()))
    log = folder / "output.txt"
    with log.open("w") as output:
        options = {"cwd": folder, "env": services.environment(), "stdout": output, "stderr": output}
        process = subprocess.Popen(["bash", "-exc", script], start_new_session=True, **options)
        try:
            assert process.wait() == 0, log.read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return log.read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """After `make demo`, with the user's files that the manual names. They are simulated."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("Makefile", "MLproject", "conda.yaml", "pyproject.toml", "constraints.txt"):
        shutil.copy2(PROJECT / name, folder)
    (folder / "notebooks").mkdir()
    (folder / ".venv" / "bin").mkdir(parents=True)  # stands for the installed one
    (folder / ".venv" / "bin" / "dissensus").symlink_to(services.PROGRAMS / "dissensus")
    (folder / ".venv" / "bin" / "activate").touch()
    (folder / ".venv" / ".installed").touch()

    corpus = simulate_corpus(200, seed=1)
    votes = corpus.votes.merge(corpus.items).rename(columns={"text": "post", "annotator": "worker"})
    votes[["post", "worker", "label"]].to_csv(folder / "votes.csv", index=False)
    first = votes.drop_duplicates("post")
    verdicts = np.where(first["label"] == "content", "happy", "unhappy")
    first[["post"]].assign(verdict=verdicts).to_csv(folder / "verdicts.csv", index=False)
    first[["post"]].to_csv(folder / "new-posts.csv", index=False)
    first[["post", "label"]].to_csv(folder / "llm.csv", index=False)
    simulate_corpus(200, seed=2).items["text"].rename("post").to_csv(folder / "unlabelled.csv", index=False)
    first[["post"]].set_axis(["text"], axis=1).to_csv(folder / "posts.csv", index=False)
    first[["post"]].set_axis(["body"], axis=1).to_excel(folder / "posts.xlsx", index=False)
    shell("make demo", folder)
    return folder


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("disagreement", "between “grumbling” and “furious”"),
        ("quadrants", '<td class="text">multiclass-majority</td>'),
        ("model_in_use", "<th>needs_review</th>"),
    ],
)
def test_a_notebook_runs_on_the_demo(project, monkeypatch, name, shows):
    monkeypatch.setenv("PATH", services.environment()["PATH"])
    notebook = nbformat.read(PROJECT / "notebooks" / f"{name}.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(
        cell.outputs or re.search(r"^\s*(def|class|for|if)\b", cell.source, re.M) for cell in cells
    )
    NotebookClient(notebook, resources={"metadata": {"path": project / "notebooks"}}).execute()
    outputs = [output for cell in cells for output in cell.outputs]
    shown = "".join(output.get("text") or output.data.get("text/html", "") for output in outputs)
    assert shows in shown
    assert ("<img" in shown) == (name != "model_in_use")


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_the_python_examples_run(project, page):
    (project / "example.py").write_text("\n".join(examples(page)))
    done = subprocess.run([sys.executable, "example.py"], cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page", [page for page in PAGES if offline_commands(page)], ids=lambda page: page.stem
)
def test_the_offline_commands_run(project, page):
    (project / "votes.yaml").unlink(missing_ok=True)  # two pages write it
    script = "\n".join(offline_commands(page))
    assert "Traceback" not in shell(script, project)
    for name in re.findall(r"dissensus predict .*--out (\S+\.csv)", script):
        assert {"label", "needs_review"} < set(pd.read_csv(project / name))


@each_page
def test_the_other_commands_have_only_options_that_exist(page):
    assert not any(token.type == "code_block" for token in tokens(page)), "fence it, so that it is checked"
    for command in (command for block in blocks(page, "sh") for command in commands(block)):
        program, name, *arguments = shlex.split(command)
        if program == "dissensus":
            found = typer.main.get_command(app).commands[name]
            found = found.commands[arguments[0]] if name == "queue" else found
            known = {option for given in found.params for option in given.opts}
            assert {argument for argument in arguments if argument.startswith("--")} <= known


@pytest.mark.parametrize(
    "block",
    [block for page in PAGES for block in blocks(page, "yaml")],
    ids=lambda block: block.split(":")[0],
)
def test_each_piece_of_a_study_file_is_valid(tmp_path, block):
    rest = {"name": "mine", "corpus": {"path": "votes.csv"}, "conditions": {"all": {}}}
    given = yaml.safe_load(block)
    missing = {key: value for key, value in rest.items() if key not in given}
    (tmp_path / "study.yaml").write_text(block + (yaml.safe_dump(missing) if missing else ""))
    plan = make_plan(tmp_path / "study.yaml")
    assert all(
        plan.model_spec(name).family == model["family"] for name, model in given.get("models", {}).items()
    )


def test_the_example_of_a_new_family_learns_and_is_stored(tmp_path):
    names = {}
    exec(blocks(PROJECT / "docs" / "architecture.md", "python")[0], names)
    fitted, loaded = (names["BayesModel"](Setup(classes=CLASSES), {"alpha": 0.1}) for _ in range(2))
    fitted.fit(planted(0), planted(1), Callback())
    fitted.save_weights(tmp_path)
    loaded.load_weights(tmp_path)
    assert (loaded.predict_proba(planted(2)).argmax(axis=1) == planted(2).labels).mean() > 0.9


@each_page
def test_every_link_leads_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
