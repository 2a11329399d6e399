"""A home as its user sees it, through plain MLflow."""

from dataclasses import dataclass
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.utils.file_utils import local_file_uri_to_path
from pytest import MonkeyPatch

from dissensus.cli.home_commands import relocate
from dissensus.hashing import file_digest
from dissensus.steps.runner import STEPS, run_steps
from dissensus.studies.plan import make_plan

NAME = "small-majority"
ASKED = pd.DataFrame({"text": ["lovely, perfect cake", "the soup was dreadful", "plain tea", "?"]})
WITHOUT_REPORT = ("curate", "tune", "evaluate", "register")  # which takes most of the time


@dataclass
class Copy:
    folder: Path

    @property
    def uri(self):
        return f"sqlite:///{self.folder.as_posix().replace('%', '%25')}/mlflow.db"

    @property
    def client(self):
        return mlflow.MlflowClient(self.uri, self.uri)

    def run(self, steps=STEPS, **options):
        run_steps(make_plan(self.folder / "study.yaml", **options), self.folder, steps)

    def heal(self, **options):
        self.run(WITHOUT_REPORT, **options)

    def relocated(self):
        relocate(str(self.folder))
        return self

    def runs(self, step, status="FINISHED"):
        query = f"tags.step = '{step}' and status = '{status}'"
        experiment = self.client.get_experiment_by_name("small").experiment_id
        return self.client.search_runs([experiment], query, order_by=["start_time ASC"])

    def champion(self):
        return self.client.get_model_version_by_alias(NAME, "champion")

    def files(self, what):
        """The folder of the champion's model, evaluation or fit, or of a step's first run."""
        if what == "model":
            return Path(local_file_uri_to_path(self.champion().source))
        run = (
            self.client.get_run(self.champion().run_id)
            if what in ("evaluation", "fit")
            else self.runs(what)[0]
        )
        run = self.client.get_run(run.data.tags["fit_run"]) if what == "fit" else run
        return Path(local_file_uri_to_path(run.info.artifact_uri))

    def answers(self, model=f"models:/{NAME}@champion", registry=None):
        with MonkeyPatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", self.uri)
            patch.setattr("mlflow.tracking._model_registry.utils._registry_uri", registry or self.uri)
            return mlflow.pyfunc.load_model(model).predict(ASKED).round(9).to_dict()

    def contents(self):
        return {path: path.is_file() and file_digest(path) for path in self.folder.rglob("*")}
