import os
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_RUN_ID", "DISSENSUS_OPTUNA_STORAGE"):
    os.environ.pop(variable, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def real_data():
    """The folder of the real corpora, which are no part of the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real corpora (../shared/data) are absent")
    return SHARED / "data"


@pytest.fixture
def nltk_data(monkeypatch):
    import nltk

    if not (SHARED / "nltk_data").is_dir():
        pytest.skip("NLTK's data (../shared/nltk_data) is absent")
    monkeypatch.setattr(nltk.data, "path", [str(SHARED / "nltk_data")])
    monkeypatch.setenv("NLTK_DATA", str(SHARED / "nltk_data"))


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of an untrained two-layer BERT that knows the words of the simulated corpus."""
    import torch
    import transformers

    from dissensus.corpus.simulated import simulate_corpus
    from dissensus.corpus.text import words

    known = sorted({word for text in simulate_corpus(300).items["text"] for word in words(text)})
    vocabulary = {token: number for number, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *known])}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary) + 1, max_position_embeddings=64, **sizes)
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def write_study():
    from tests.small_study import write_small_study

    return write_small_study


@pytest.fixture(scope="session")
def runs_of():
    """A study's MLflow runs of one step, oldest first, read without the package's own code."""
    from mlflow import MlflowClient

    def read(home, step, study="small"):
        client = MlflowClient(f"sqlite:///{home}/mlflow.db")
        experiment = client.get_experiment_by_name(study).experiment_id
        return client.search_runs([experiment], f"tags.step = '{step}'", order_by=["start_time ASC"])

    return read


@pytest.fixture(scope="session", autouse=True)
def copied_databases(tmp_path_factory):
    """MLflow's migrations take seconds. They run once here, and in every command that is launched."""
    from dissensus.tracking import store

    template, create_database = tmp_path_factory.mktemp("template") / "empty.db", store.create_database

    def create_by_copy(uri, create):
        def copy(draft):
            create_database(f"sqlite:///{template}", create)
            shutil.copy(template, unquote(draft.removeprefix("sqlite:///")))

        create_database(uri, copy)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "create_database", create_by_copy)
        yield


@pytest.fixture
def small_chunks(monkeypatch):
    for module in ("grid", "json_files", "parquet"):
        monkeypatch.setattr(f"dissensus.corpus.readers.formats.{module}.CHUNK_ROWS", 2)
