"""A saved view of MLflow's runs page, which sets the conditions side by side."""

import base64
import json
import zlib
from collections.abc import Sequence

from mlflow import MlflowClient

from dissensus.tracking.connection import all_pages
from dissensus.tracking.records import Run, safe_key
from dissensus.tracking.store import Store

_KEY = "conditions"
_TAG = f"mlflow.sharedViewState.{_KEY}"
_MODE = "workflowType=machine_learning"  # MLflow starts in its mode for tracing
_LONGEST_TAG = 5_000
_NAME_COLUMN = "attributes.`Run Name`"


def save_view(store: Store, evaluations: Sequence[Run], objective: str) -> None:
    """A row for each of `evaluations`."""
    score, run_ids = safe_key(f"test_{objective}"), ", ".join(f"'{run.id}'" for run in evaluations)
    ends = [safe_key(f"test_{objective}_ci_{end}") for end in ("low", "high")]
    charted = dict.fromkeys([score, "test_accuracy", "test_auc", "test_ece"])
    scores = [f"metrics.`{key}`" for key in (score, *ends, "test_ece")]
    columns = [*scores, "tags.`condition`", "tags.`model`"]
    # MLflow adds a chart for every metric that has none, unless it is marked as deleted.
    unwanted = sorted({key for run in evaluations for key in run.metrics} - set(charted))
    charts = [
        {"uuid": key, "type": "BAR", "metricKey": key, "metricSectionId": _KEY, "isGenerated": True}
        | {"deleted": key in unwanted}
        for key in (*charted, *unwanted)
    ]
    state = {
        "searchFilter": f"attributes.run_id IN ({run_ids})",
        "orderByKey": "tags.`condition`",
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": [_NAME_COLUMN, *columns],
        "columnWidths": {_NAME_COLUMN: 320, "tags.`condition`": 240, "tags.`model`": 90}
        | dict.fromkeys(scores[:3], 190),
        "runsHiddenMode": "SHOWALL",
        "compareRunSections": [
            {"uuid": _KEY, "name": "Model metrics", "display": True, "isGenerated": True, "columns": 2}
        ],
    }
    for view in (state | {"compareRunCharts": charts}, state):
        packed = "deflate;" + base64.b64encode(zlib.compress(json.dumps(view).encode())).decode()
        if len(packed) <= _LONGEST_TAG:
            return store.client.set_experiment_tag(store.experiment_id, _TAG, packed)


def view_links(client: MlflowClient, address: str) -> dict[str, str]:
    """By study."""
    return {
        found.name: f"{address}/#/experiments/{found.experiment_id}/runs?viewStateShareKey={_KEY}&{_MODE}"
        for found in all_pages(client.search_experiments)
        if _TAG in found.tags
    }
