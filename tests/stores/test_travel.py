import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import mlflow
import pytest

import dissensus
from dissensus.errors import InputError
from dissensus.home import find_home
from dissensus.serving.packaging import read_mlflow_model
from dissensus.tracking.model_uris import downloaded_model
from dissensus.tracking.store import Store
from tests.stores.homes import ASKED, NAME, Copy

_WATCHED: list[tuple[str, list]] = []


def _audit(event, arguments):
    if _WATCHED and event.startswith(("open", "os.", "shutil.", "sqlite3.connect")):
        _WATCHED[0][1].extend(given for given in arguments if _WATCHED[0][0] in str(given)[:500])


sys.addaudithook(_audit)


@contextmanager
def untouched(home):
    """Nothing in the folder is opened, listed or changed."""
    before, touched = home.contents(), []
    _WATCHED.append((str(home.folder), touched))
    try:
        yield
    finally:
        _WATCHED.clear()
    assert not touched
    assert home.contents() == before


@pytest.mark.parametrize("kind", ["trained", "released"])
def test_a_copy_works_on_its_own_files_alone(request, copy_of, kind):
    original, copy = request.getfixturevalue(kind), copy_of(kind, "a café, 100%")
    expected, evaluation = original.answers(), original.champion().run_id
    original.client.list_artifacts(evaluation)  # MLflow now remembers the original's folder for this run
    with untouched(original):
        with downloaded_model(f"models:/{NAME}@champion", str(copy.folder)) as folder:
            assert read_mlflow_model(folder).predict(ASKED).round(9).to_dict() == expected
        copy.heal()
        assert len(copy.runs("trial")) == 2
        logged = copy.client.get_run(evaluation).data.tags["model_id"]
        for uri in (f"models:/{NAME}/1", f"runs:/{evaluation}/model", f"models:/{logged}"):
            assert copy.answers(uri) == expected
        assert copy.client.download_artifacts(evaluation, "test.json")
        copy.heal(seeds=2)
        assert copy.files("repeat").is_relative_to(copy.folder)


def test_one_command_moves_every_study_and_frees_the_old_place(home, tmp_path, write_study):
    other = Store(find_home(home.folder), "other")
    unfinished, expected = other.begin("trial", {"step": "trial"}), home.answers()
    users = home.client.create_experiment("mine", str(home.folder / "mlruns" / "7"))
    moved = Copy(home.folder.rename(tmp_path / "moved")).relocated()
    assert moved.answers() == expected
    assert moved.client.get_experiment(users).artifact_location == (moved.folder / "mlruns" / "7").as_uri()
    assert moved.client.get_run(unfinished).info.artifact_uri.startswith(moved.folder.as_uri())
    with Store(find_home(moved.folder), "other").working():
        assert moved.client.get_run(unfinished).info.status == "KILLED"
    assert not home.folder.exists()
    with untouched(moved):
        write_study(home.folder)
        home.run(("curate",))
        assert not home.runs("trial")


def test_a_study_at_work_under_another_path_keeps_its_paths(copy_of, trained):
    copy = copy_of("trained")
    with find_home(copy.folder).lock("study small"):
        Store(find_home(copy.folder), "other")
    assert copy.files("model").is_relative_to(trained.folder)


def test_a_database_that_left_its_files_behind_is_refused_until_it_is_told_where_they_are(
    home, tmp_path, monkeypatch
):
    alone = Copy(
        shutil.copytree(home.folder, tmp_path / "alone", ignore=lambda *_: ["artifacts", "mlflow.db"])
    )
    (home.folder / "mlflow.db").rename(alone.folder / "mlflow.db")
    with pytest.raises(InputError, match="without the study's artifacts"):
        alone.heal()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", alone.uri)
    home.heal()
    assert (len(alone.runs("trial")), alone.champion().version) == (2, 1)
    moved = Copy(home.folder.rename(tmp_path / "moved"))  # and now the files move without the database
    moved.heal()
    assert len(alone.runs("trial")) == 2
    assert alone.files("model").is_relative_to(moved.folder)


_READ = """
import sys, dissensus
from dissensus.tracking.model_uris import downloaded_model
for home in sys.argv[1:]:
    try:
        open(f"{home}/mlflow.db", "a")
    except OSError:
        with downloaded_model("models:/small-majority@champion", home) as folder:
            report = dissensus.read_report(f"{home}/study.yaml", home=home)
            print(len(set(report.tables) - {"annotator-groups-majority"}), (folder / "MLmodel").exists())
"""


def test_reports_and_models_are_read_from_read_only_homes(copy_of, trained):
    homes = [
        copy_of("trained", "in place").relocated(),
        copy_of("trained", "moved"),
        copy_of("released", "earlier"),
    ]
    shutil.rmtree(homes[1].folder / ".locks")
    # Root obeys the modes of files once it lacks the capability to override them.
    bound = (
        ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
    )
    folders, before = [home.folder for home in homes], [home.contents() for home in homes]
    subprocess.run(["chmod", "-R", "a-w", *folders], check=True)
    try:
        printed = subprocess.check_output([*bound, sys.executable, "-c", _READ, *folders], text=True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", *folders], check=True)
    tables = len(dissensus.read_report(trained.folder / "study.yaml", home=trained.folder).tables)
    tables -= 1  # by annotators' attributes, which the earlier release did not store
    assert printed.splitlines() == [f"{tables} True"] * 3
    assert [home.contents() for home in homes] == before


def test_reading_a_copy_changes_neither_it_nor_the_original(copy_of, trained):
    copy = copy_of("trained")
    before = copy.contents()
    with untouched(trained):
        assert dissensus.read_report(copy.folder / "study.yaml", home=copy.folder).tables
    assert copy.contents() == before


def test_a_registry_of_its_own_is_used_everywhere_and_travels(home, tmp_path, monkeypatch, write_study):
    expected, uri = home.answers(), f"models:/{NAME}@champion"
    home.client.delete_registered_model(NAME)
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", "sqlite:///registry.db")
    monkeypatch.chdir(home.folder)
    shutil.copy("mlflow.db", "registry.db")  # its tables take seconds to make
    home.heal()
    assert not home.client.search_registered_models()
    assert home.answers(registry=f"sqlite:///{home.folder}/registry.db") == expected

    copy = Copy(shutil.copytree(home.folder, tmp_path / "second"))
    monkeypatch.chdir(copy.folder)
    registry = f"sqlite:///{copy.folder}/registry.db"
    with untouched(home):
        with downloaded_model(uri, None) as folder:
            assert (folder / "MODEL_CARD.md").exists()
        assert copy.relocated().answers(registry=registry) == expected
    source = mlflow.MlflowClient(copy.uri, registry).get_model_version(NAME, "1").source
    shutil.rmtree(source.removeprefix("file://"))
    copy.heal()
    assert copy.answers(registry=registry) == expected

    with pytest.raises(InputError, match="the study 'small' of another store"):
        Copy(write_study(tmp_path / "namesake").parent).heal()


def test_a_registry_that_stayed_behind_serves_the_original_until_that_is_gone(home, tmp_path, monkeypatch):
    expected, registry = home.answers(), f"sqlite:///{shutil.copy(home.folder / 'mlflow.db', tmp_path)}"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    copy = Copy(shutil.copytree(home.folder, tmp_path / "second")).relocated()
    (version,) = mlflow.MlflowClient(registry, registry).search_model_versions()
    assert version.source.startswith(home.folder.as_uri())
    shutil.rmtree(home.folder)
    copy.run(("register",))
    assert copy.answers(registry=registry) == expected


def test_encoders_that_travel_in_the_home_keep_their_searches(tmp_path, write_study, tiny_encoder):
    for name in ("one", "two"):
        shutil.copytree(tiny_encoder, tmp_path / "first" / name)
    tiny = {"family": "encoder", "settings": {"epochs": 1}, "grid": {"checkpoint": ["one", "two"]}}
    first = Copy(write_study(tmp_path / "first", models={"tiny": tiny}, budgets={"quick": ["tiny"]}).parent)
    first.run(("curate", "tune"))
    between = Copy(shutil.copytree(first.folder, tmp_path / "between")).relocated()
    last = Copy(between.folder.rename(tmp_path / "là"))
    (last.folder / "optuna.db").unlink()
    with untouched(first):
        last.run(("tune",), seeds=2)
    assert (len(last.runs("trial")), len(last.runs("repeat"))) == (2, 1)
