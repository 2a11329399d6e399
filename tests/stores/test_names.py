import socket

import pytest

from dissensus.errors import InputError
from dissensus.home import find_home
from dissensus.steps.runner import run_steps
from dissensus.studies.plan import make_plan
from dissensus.tracking.model_uris import downloaded_model
from tests.stores.homes import NAME, WITHOUT_REPORT


def test_a_study_is_refused_another_studys_name_before_any_work(home, tmp_path, write_study, runs_of):
    first = write_study(tmp_path / "first", name="a", conditions={"b-c": {}}, models={"lr": {"family": "lr"}})
    run_steps(make_plan(first), home.folder, WITHOUT_REPORT)
    second = write_study(tmp_path / "second", name="a-b", conditions={"c": {}})
    with pytest.raises(InputError, match="'a-b-c' belongs to the study 'a'"):
        run_steps(make_plan(second), home.folder)
    assert not runs_of(home.folder, "curate", "a-b")
    assert len(home.client.search_model_versions("name = 'a-b-c'")) == 1


def test_a_strangers_registered_model_is_left_alone_until_it_is_handed_over(home):
    home.client.delete_registered_model(NAME)
    home.client.create_registered_model(NAME)
    home.client.create_model_version(NAME, str(home.folder / "theirs"))
    home.client.set_registered_model_alias(NAME, "champion", "1")
    with pytest.raises(InputError, match="belongs to no study"):
        home.run(("register",))
    assert [version.version for version in home.client.search_model_versions()] == [home.champion().version]
    home.client.delete_model_version(NAME, "1")
    home.client.set_registered_model_tag(NAME, "study", "small")
    home.run(("register",))
    assert home.champion().version == 2


@pytest.fixture
def no_connections(monkeypatch):
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("a connection was attempted"))


@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"])
@pytest.mark.parametrize("uri", ["databricks", "databricks://work", "databricks-uc", "databricks-uc://work"])
def test_databricks_is_refused_as_a_store(variable, uri, monkeypatch, tmp_path, no_connections):
    monkeypatch.setenv(variable, uri)
    with pytest.raises(InputError, match=f"{variable} names Databricks"):
        run_steps(make_plan("demo"), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "uri", ["dbfs:/models/one", "models://work@databricks/one/1", "runs://work@databricks/1/m"]
)
def test_databricks_is_refused_in_a_model_uri(uri, no_connections):
    with pytest.raises(InputError, match="names Databricks"), downloaded_model(uri, None):
        pass


def test_a_file_that_is_merely_named_after_databricks_is_taken(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///databricks/mlflow.db")
    assert find_home().folder.name == "databricks"
