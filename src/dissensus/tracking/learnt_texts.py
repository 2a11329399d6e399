"""The items that a stored model may have learnt from, as its MLflow store records them."""

from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.exceptions import MlflowException

from dissensus.tracking.model_uris import find_stored

_LEARNT_FROM = ("train", "validation")


def learnt_texts(uri: str, home: str | None) -> pd.Series | None:
    """None for a model that is named by its folder, and where the store has lost the curation."""
    stored = find_stored(uri, home)
    items = None if stored is None else learnt_items(stored.client, stored.run_id)
    return None if items is None else items["text"]


def learnt_items(client: MlflowClient, run_id: str) -> pd.DataFrame | None:
    """All training and validation items of the study at the time, whichever of them the condition kept."""
    try:
        curations = curations_of(client, run_id)
    except MlflowException:
        return None
    for curation in curations:
        with suppress(MlflowException, OSError, ValueError), TemporaryDirectory() as folder:
            files = [client.download_artifacts(curation, f"{s}/items.parquet", folder) for s in _LEARNT_FROM]
            return pd.concat(map(pd.read_parquet, files), ignore_index=True)
    return None


def curations_of(client: MlflowClient, run_id: str) -> list[str]:
    """Those that have the very datasets of the fit, the newest from before the run first."""
    run = client.get_run(run_id)
    fit = client.get_run(run.data.tags.get("fit_run", run_id))
    used = _datasets(fit)
    every = client.search_runs([fit.info.experiment_id], "tags.step = 'curate'", ViewType.ALL)
    curations = [found for found in every if found.info.status == "FINISHED" or "lost" in found.data.tags]
    curations.sort(key=lambda found: (found.info.start_time > run.info.start_time, "lost" in found.data.tags))
    return [found.info.run_id for found in curations if used and used <= _datasets(found)]


def _datasets(run: Any) -> set[tuple[str, str]]:
    return {(given.dataset.name, given.dataset.digest) for given in run.inputs.dataset_inputs}
