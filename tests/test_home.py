import pytest

from dissensus.errors import InputError, first_line
from dissensus.home import find_home


def test_the_home_is_the_option_then_the_tracking_files_folder_then_the_working_directory(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert find_home().tracking_uri == f"sqlite:///{tmp_path}/mlflow.db"
    assert find_home("a b").optuna_uri == f"sqlite:///{tmp_path}/a b/optuna.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///stores/runs.db")
    assert (find_home().folder, find_home("a b").folder) == (tmp_path / "stores", tmp_path / "a b")
    assert find_home("a b").tracking_uri == f"sqlite:///{tmp_path}/stores/runs.db"


@pytest.mark.parametrize("uri", ["./mlruns", "file:///tmp/mlruns"])
def test_the_file_store_is_refused_with_a_remedy(uri, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(InputError, match="sqlite:///"):
        find_home(tmp_path)


@pytest.mark.parametrize("address", ["x://me:hunter2@host/db", "x://host/db?a=1&sslpassword=hunter2"])
def test_no_part_of_a_password_survives_wherever_a_message_is_cut(address):
    assert not [n for n in range(350, 400) if "hun" in first_line(OSError(" ".join(["x" * n, address])))]
