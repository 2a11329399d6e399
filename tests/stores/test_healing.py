import shutil
import sqlite3
from contextlib import closing

import optuna
import pandas as pd
import pytest

from dissensus.errors import InputError
from dissensus.tracking import seals
from tests import services
from tests.stores.conftest import BLOCKS
from tests.stores.homes import NAME, Copy

WEIGHTS = "data/predictor/coefficients.safetensors"
BOTH = pytest.mark.parametrize("kind", ["trained", "released"])


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def alter(file):
    """One bit near the end, which leaves the size and in most formats the structure."""
    content = bytearray(file.read_bytes())
    content[-2] ^= 1
    file.write_bytes(content)


def change_an_answer(file):
    table = pd.read_parquet(file)
    table.assign(prediction=table["prediction"].iloc[0]).to_parquet(file)


def change_the_data(home):
    votes = pd.read_csv(home.folder / "votes.csv")
    votes[votes["item_id"] != votes["item_id"].iloc[0]].to_csv(home.folder / "votes.csv", index=False)


def test_an_intact_study_is_left_as_it_is_and_only_its_champion_is_hashed_again(home, monkeypatch):
    (home.files("curate") / "notes.txt").write_text("the user's own")
    home.heal()
    hashed, digest = [], seals.file_digest
    monkeypatch.setattr(seals, "file_digest", lambda file: hashed.append(file) or digest(file))
    home.heal()
    assert home.files("model") / WEIGHTS in hashed
    assert not [file for file in hashed if file.is_relative_to(home.files("fit"))]
    assert [len(home.runs(step)) for step in ("curate", "trial", "evaluate", "compare")] == [1, 2, 1, 1]


@BOTH
def test_a_home_without_its_artifacts_is_rebuilt_whole(request, copy_of, kind):
    home = copy_of(kind)
    shutil.rmtree(home.folder / "artifacts")
    home.run()
    assert home.answers() == request.getfixturevalue(kind).answers()
    assert (home.files("compare") / "report.html").exists()
    assert len(home.runs("trial")) == 3  # only the winner is fitted again
    assert home.client.get_registered_model(NAME).aliases == {"champion": 2}


@BOTH
@pytest.mark.parametrize(
    ("place", "file", "harm"),
    [
        ("model", "", shutil.rmtree),
        ("model", "data/predictor/calibration.json", cut),
        ("model", "MODEL_CARD.md", lambda file: file.unlink()),
        ("fit", f"model/{WEIGHTS}", cut),
    ],
)
def test_a_model_is_restored_from_its_copy_without_training(request, copy_of, kind, place, file, harm):
    home, expected = copy_of(kind).relocated(), request.getfixturevalue(kind).answers()
    harm(home.files(place) / file)
    home.run(("register",))
    assert (home.champion().version, home.answers(), len(home.runs("trial"))) == (1, expected, 2)
    assert "## Data" in (home.files("model") / "MODEL_CARD.md").read_text()
    assert (home.files("fit") / "model" / WEIGHTS).read_bytes() == (
        home.files("model") / WEIGHTS
    ).read_bytes()


@BOTH
@pytest.mark.parametrize(
    ("place", "file", "harm"),
    [
        ("model", WEIGHTS, alter),
        ("evaluation", "predictions.parquet", change_an_answer),
        ("curate", "train/items.parquet", cut),
    ],
)
def test_an_altered_file_is_noticed_and_made_again(request, copy_of, kind, place, file, harm):
    home, original = copy_of(kind).relocated(), request.getfixturevalue(kind)
    harm(home.files(place) / file)
    harmed = (home.files(place) / file).read_bytes()
    home.heal()
    assert (home.files(place) / file).read_bytes() != harmed
    assert home.answers() == original.answers()
    assert home.champion().run_id == home.runs("evaluate")[-1].info.run_id


def test_compare_alone_refuses_an_altered_file_and_run_mends_it_with_the_stored_report(home):
    change_an_answer(home.files("evaluation") / "predictions.parquet")
    cut(home.files("compare") / "report.html")
    shutil.rmtree(home.folder / "reports")
    with pytest.raises(InputError, match=r"predictions.parquet.* lost or damaged.*dissensus run"):
        home.run(("compare",))
    home.run()
    page = (home.folder / "reports" / "small" / "report.html").read_text()
    assert (home.files("compare") / "report.html").read_text() == page


@BOTH
def test_a_deleted_logged_model_is_logged_again_and_takes_the_aliases(request, copy_of, kind):
    home, expected = copy_of(kind).relocated(), request.getfixturevalue(kind).answers()
    left, evaluation = home.files("model"), home.client.get_run(home.champion().run_id)
    home.client.set_registered_model_alias(NAME, "production", "1")
    home.client.delete_logged_model(evaluation.data.tags["model_id"])
    home.run(("register",))
    shutil.rmtree(left)  # as 'mlflow gc' does
    for uri in (
        f"models:/{NAME}@champion",
        f"models:/{NAME}@production",
        f"runs:/{evaluation.info.run_id}/model",
    ):
        assert home.answers(uri) == expected
    home.run(("register",))
    assert (len(home.client.search_model_versions()), len(home.runs("trial"))) == (2, 2)


@BOTH
def test_a_champion_from_earlier_data_gets_its_files_back(request, copy_of, kind):
    home = copy_of(kind).relocated()
    shutil.rmtree(home.files("model"))
    change_the_data(home)
    home.heal()
    assert home.answers(f"models:/{NAME}/1") == request.getfixturevalue(kind).answers()


def test_a_champion_past_saving_loses_its_alias_until_its_files_return(home, tmp_path):
    expected, folders = home.answers(), [home.files("model"), home.files("fit"), home.files("evaluation")]
    away = [folder.rename(tmp_path / str(number)) for number, folder in enumerate(folders)]
    change_the_data(home)
    home.run(("curate",))
    assert not home.client.get_registered_model(NAME).aliases
    for folder, place in zip(away, folders, strict=True):
        folder.rename(place)
    home.run(("curate",))
    assert (home.champion().version, home.answers(), len(home.runs("evaluate"))) == (1, expected, 1)
    assert [run.data.tags["has_model"] for run in home.runs("trial")] == ["true", "false"]


def test_nothing_counts_as_lost_while_its_disk_is_away(home, tmp_path):
    disk = (home.folder / "artifacts").rename(tmp_path / "disk")
    (home.folder / "artifacts").symlink_to(disk)
    mounted = disk.rename(tmp_path / "mounted")
    with pytest.raises(InputError, match="Mount its disk"):
        home.run()
    disk.mkdir()  # an empty mount point
    with pytest.raises(InputError, match="out of reach"):
        home.run()
    mounted.replace(disk)
    home.heal()
    assert (home.champion().version, len(home.runs("trial")), len(home.runs("evaluate"))) == (1, 2, 1)


def spoil_a_value(file):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE trial_params SET distribution_json = '{\"na'")


def spoil_a_page(file):
    content = file.read_bytes()
    file.write_bytes(content[:8192] + b"\xff" * 8192 + content[16384:])


@pytest.mark.parametrize(
    "harm", [cut, spoil_a_page, spoil_a_value, lambda file: file.write_text("noise" * 99)]
)
def test_a_corrupt_optuna_store_is_set_aside_and_rebuilt_without_training(home, harm):
    harm(file := home.folder / "optuna.db")
    harmed = file.read_bytes()
    home.run(("tune",))
    (summary,) = optuna.get_all_study_summaries(f"sqlite:///{file}")
    assert (summary.n_trials, len(home.runs("trial"))) == (2, 2)
    assert [kept.read_bytes() for kept in home.folder.glob("optuna.db.damaged-*")] == [harmed]


def test_a_file_that_is_named_as_the_optuna_store_by_mistake_is_left_alone(home, monkeypatch):
    monkeypatch.setenv("DISSENSUS_OPTUNA_STORAGE", f"sqlite:///{home.folder}/votes.csv")
    with pytest.raises(InputError, match="DISSENSUS_OPTUNA_STORAGE"):
        home.run(("tune",))
    assert (home.folder / "votes.csv").exists()


def test_files_on_a_server_are_healed_too(home, tmp_path, write_study, monkeypatch):
    port, served = services.free_port(), tmp_path / "server" / "artifacts"
    with services.mlflow_server(home.uri, served.parent, port) as server:
        remote = Copy(write_study(tmp_path / "remote", name="far", **BLOCKS).parent)
        services.wait_for(port, server)
        monkeypatch.setenv("no_proxy", services.HOST)
        monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"http://{services.HOST}:{port}")
        with pytest.raises(InputError, match="Set MLFLOW_TRACKING_URI to it too"):
            remote.heal()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{services.HOST}:{port}")
        remote.heal()
        (weights,) = served.glob(f"*/models/*/artifacts/{WEIGHTS}")
        whole = weights.read_bytes()
        alter(weights)
        alter(next(served.rglob("summary.json")))  # of the same size, so it shows only when it is read
        next(served.rglob("predictions.parquet")).unlink()
        remote.heal()
    assert weights.read_bytes() == whole
    runs = home.client.search_runs([home.client.get_experiment_by_name("far").experiment_id])
    assert sorted(run.data.tags["step"] for run in runs if run.info.status == "KILLED") == [
        "curate",
        "evaluate",
    ]
    assert home.client.get_registered_model("far-majority").aliases == {"champion": 2}
