import os
from pathlib import Path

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
