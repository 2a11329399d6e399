"""The texts that a stored model may have learnt from, as its MLflow store records them."""

from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from dissensus.tracking.model_uris import find_stored

_LEARNT_FROM = ("train", "validation")


def learnt_texts(uri: str, home: str | None) -> pd.Series | None:
    """All training and validation texts of the model's study, whichever of them its condition kept.

    None for a model that is named by its folder, and where the store has lost the curation.
    """
    if (stored := find_stored(uri, home)) is None:
        return None
    client = stored.client
    try:
        if (curation := _curation(client, stored.run_id)) is None:
            return None
        with TemporaryDirectory() as folder:
            files = [client.download_artifacts(curation, f"{s}/items.parquet", folder) for s in _LEARNT_FROM]
            return pd.concat([pd.read_parquet(file, columns=["text"])["text"] for file in files])
    except (MlflowException, OSError):
        return None


def _curation(client: MlflowClient, run_id: str) -> str | None:
    """The newest curation that has the very datasets of the fit."""
    run = client.get_run(run_id)
    fit = client.get_run(run.data.tags.get("fit_run", run_id))
    if not (used := _datasets(fit)):
        return None
    curations = client.search_runs([fit.info.experiment_id], "tags.step = 'curate' and status = 'FINISHED'")
    return next((found.info.run_id for found in curations if used <= _datasets(found)), None)


def _datasets(run: Any) -> set[tuple[str, str]]:
    return {(given.dataset.name, given.dataset.digest) for given in run.inputs.dataset_inputs}
