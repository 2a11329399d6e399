"""The stored answers of earlier champions on today's held-out items."""

import pandas as pd

from dissensus.evaluation.results import Incumbent
from dissensus.hashing import digest
from dissensus.tracking.curated import Curated
from dissensus.tracking.records import Run
from dissensus.tracking.registry import aliased
from dissensus.tracking.store import Store


def incumbent_tags(curated: Curated, condition: str) -> dict[str, str]:
    data = curated.fingerprint(condition, "train", "validation", "held_out")
    return {"step": "incumbent", "condition": condition, "data": digest(data, curated.classes(condition))}


def latest_incumbents(curated: Curated) -> list[Run]:
    """Each condition's last on today's data. It stays in the report once it has been replaced."""
    found = (curated.store.find(**incumbent_tags(curated, name)) for name in curated.study.conditions)
    return [runs[-1] for runs in found if runs]


def read_incumbent(curated: Curated, run: Run) -> Incumbent:
    with curated.store.files.downloaded(run, "predictions.parquet") as path:
        predictions = pd.read_parquet(path)
    condition = run.tags["condition"]
    same_validation = run.tags["chosen_on"] == curated.fingerprint(condition, "validation")
    return Incumbent(condition, run.tags["version"], run.tags["model"], predictions, same_validation)


def record_comparison(store: Store, name: str, version: str, verdict: str) -> None:
    store.client.set_model_version_tag(name, version, "comparison", verdict)


def deployed_versions(curated: Curated) -> dict[str, tuple[str, str]]:
    """The number and the evaluation run of each condition's champion."""
    study = curated.study
    found = {
        name: aliased(curated.store, study.registered_name(name), "champion") for name in study.conditions
    }
    return {name: (version.number, version.run_id) for name, version in found.items() if version}
