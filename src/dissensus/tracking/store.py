"""One study's experiment in MLflow.

Every call names its run. MLflow's active run and experiment belong to `mlflow run` or to the user.
"""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Param, RunTag
from mlflow.exceptions import MlflowException

from dissensus.errors import InputError, without_passwords
from dissensus.home import Home, create_database, opening_store
from dissensus.tracking import heartbeat
from dissensus.tracking.artifacts import Artifacts
from dissensus.tracking.connection import reading_client, writing_client
from dissensus.tracking.records import STORE_FORMAT, Point, Run, as_metric, plain_run, safe_key
from dissensus.tracking.relocation import FIRST_FOLDER, LEFT_BEHIND, STORE_FILE, with_folder
from dissensus.version import VERSION

PARENT = "mlflow.parentRunId"
LOST = "lost"  # the tag of a run or a version whose files are lost or damaged
StoreError = MlflowException
_PAGE = 1_000


class Store:
    def __init__(self, home: Home, study: str, create: bool = True, only_read: bool = False) -> None:
        """With `only_read`, nothing is written to the home, not even a lock."""
        self.home, self.study = home, study
        self._shared = home.tracking_file != home.folder / "mlflow.db"  # other homes may use it too
        self._found: dict[str, list[Run]] = {}  # answers of `find`, good until the next write
        # Two first starts would race on the schema's migrations.
        with nullcontext() if only_read else home.lock("stores"):
            for uri, variable in [] if only_read else home.mlflow_stores:
                with opening_store("MLflow", uri, variable):
                    create_database(uri, lambda draft: MlflowClient(draft, draft).search_experiments())
            self.client = reading_client(home) if only_read else writing_client(home, study)
            experiment = self.client.get_experiment_by_name(study)
            if experiment is None and (only_read or not create):
                raise InputError(
                    f"{without_passwords(home.tracking_uri)} holds no runs of the study '{study}'. "
                    "Check --home, or begin with 'dissensus run' or 'dissensus curate'."
                )
            if experiment is None:
                location = (home.artifacts / study).as_uri() if home.artifacts else None
                tags = {"mlflow.experimentKind": "custom_model_development"}
                experiment = self.client.get_experiment(self.client.create_experiment(study, location, tags))
        self.experiment, self.experiment_id = experiment, experiment.experiment_id
        self.files = Artifacts(self.client, home.folder / ".scratch" / study, self._found.clear, only_read)
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment '{study}' is deleted. Restore it with 'mlflow experiments restore "
                f"-x {experiment.experiment_id}', or rename the study."
            )
        if only_read or not home.tracking_file:
            return
        if STORE_FILE not in experiment.tags:
            self.client.set_experiment_tag(self.experiment_id, STORE_FILE, str(home.tracking_file))
        elif experiment.tags[STORE_FILE] != str(home.tracking_file):
            raise InputError(
                f"{home.tracking_file} was moved or copied from {experiment.tags[STORE_FILE]} without the "
                f"study's artifacts, which were at {experiment.artifact_location}. Bring them to "
                f"{home.folder / 'artifacts' / study}, or make that folder to have them rebuilt."
            )

    def as_before_moves(self, settings: Any) -> Any:
        """With the paths that the home's folders first had, so that a key stays when the home moves."""
        first, file = self.experiment.tags.get(FIRST_FOLDER), self.home.tracking_file
        return with_folder(settings, file.parent, first) if first and file else settings

    def find(self, status: str | None = "FINISHED", **tags: str) -> list[Run]:
        """Runs with these tags, oldest first. The values are hashes and checked names, never free text."""
        clauses = [f"tags.`{name}` = '{value}'" for name, value in tags.items()]
        clauses += [f"attributes.status = '{status}'"] if status else []
        if (query := " and ".join(clauses)) not in self._found:
            self._found[query] = list(self._search(query))
        return self._found[query]

    def _search(self, query: str) -> Iterator[Run]:
        token, order = None, ["attributes.start_time ASC"]
        while True:
            page = self.client.search_runs(
                [self.experiment_id], query, max_results=_PAGE, order_by=order, page_token=token
            )
            yield from map(plain_run, page)
            if not (token := page.token):
                return

    def first(self, **tags: str) -> Run | None:
        return next(iter(self.find(**tags)), None)

    def by_use(self, status: str | None = None, **tags: str) -> list[Run]:
        """As `find`, with the one that was used last first."""
        return sorted(self.find(status, **tags), key=lambda run: -int(run.tags.get("used", 0)))

    def mark_used(self, run_id: str, **tags: str) -> None:
        """Later steps follow the data and the weights that were used last."""
        self.log(run_id, tags={"used": time.time_ns(), **tags})

    def get(self, run_id: str) -> Run:
        return plain_run(self.client.get_run(run_id))

    def get_if_there(self, run_id: str) -> Run | None:
        try:
            return self.get(run_id) if run_id else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None

    def begin(self, name: str, tags: Mapping[str, object]) -> str:
        common = {"study": self.study, "format": STORE_FORMAT, "dissensus": VERSION, "home": self.home.id}
        text_tags = {key: str(value) for key, value in {**common, **tags}.items()}
        self._found.clear()
        return self.client.create_run(self.experiment_id, tags=text_tags, run_name=name).info.run_id

    def reopen(self, run_id: str) -> None:
        self.log(run_id, tags={"home": self.home.id})
        self.client.update_run(run_id, "RUNNING")

    def end(self, run_id: str, status: str = "FINISHED") -> None:
        self._found.clear()
        self.client.set_terminated(run_id, status)

    def retire(self, run: Run) -> None:
        """A run without its files is not done. A trial keeps its score, and is fitted again if it wins."""
        is_trial = run.tags["step"] == "trial"
        self.log(run.id, tags={LOST: "files"} | ({"has_model": "false"} if is_trial else {}))
        if not is_trial:
            self.end(run.id, "KILLED")

    def reinstate(self, run: Run) -> None:
        if run.tags["step"] == "trial":
            self.log(run.id, tags={"has_model": "true"})
        else:
            self.end(run.id)
        self.client.delete_tag(run.id, LOST)

    @contextmanager
    def start(self, name: str, tags: Mapping[str, object]) -> Iterator[str]:
        """A new run, which is FINISHED only if the block completes."""
        run_id = self.begin(name, tags)
        try:
            yield run_id
        except BaseException as error:
            with suppress(Exception):  # the store may be the cause; then the next command closes the run
                self._discard(self.get(run_id), "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.end(run_id)

    @contextmanager
    def working(self) -> Iterator[None]:
        """For a command that holds the study's lock: tidy up after killed ones, and after itself."""
        shutil.rmtree(self.files.scratch_root, ignore_errors=True)
        self.files.scratch_root.mkdir(parents=True, exist_ok=True)
        try:
            self.close_abandoned()
            with (
                heartbeat.beating(self.client, self.experiment_id, self.home.id)
                if self._shared
                else nullcontext()
            ):
                yield
            self.close_abandoned()  # a request that was sent twice may have made a second run
        finally:
            shutil.rmtree(self.files.scratch_root, ignore_errors=True)

    def close_abandoned(self) -> None:
        """With the study's lock held, whatever this home has RUNNING is nobody's work any more."""
        self._found.clear()
        for run in self.find("RUNNING", home=self.home.id):
            if self._shared:  # a copy of this home on another machine would pass for it
                self.end(run.id, "KILLED")
            else:
                self._discard(run, "KILLED")
        for run in self.find("RUNNING", home=LEFT_BEHIND):
            self._discard(run, "KILLED")
        for home in heartbeat.dead_homes(self.client, self.experiment_id):
            for run in self.find("RUNNING", home=home):
                self.end(run.id, "KILLED")
            heartbeat.forget(self.client, self.experiment_id, home)

    def _discard(self, run: Run, status: str) -> None:
        """Remove what an unfinished run has half written."""
        with suppress(OSError, MlflowException):  # files that stay do no harm
            for model in self.client.search_logged_models(
                [self.experiment_id], f"source_run_id = '{run.id}'"
            ):
                self.files.delete(model.artifact_location)
                self.client.delete_logged_model(model.model_id)
            if run.tags.get("step") != "search":
                self.files.delete(run.artifact_uri)
        self.end(run.id, status)

    def log(
        self,
        run_id: str,
        *,
        params: Mapping[str, object] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        self._found.clear()
        self.client.log_batch(
            run_id,
            [as_metric(Point(name, value, 0, time.time())) for name, value in (metrics or {}).items()],
            [Param(safe_key(name), str(value)) for name, value in (params or {}).items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
            synchronous=True,
        )

    def log_curves(self, run_id: str, points: list[Point]) -> None:
        if points:
            self.client.log_batch(run_id, list(map(as_metric, points)), synchronous=True)

    def curve(self, run_id: str, name: str) -> dict[int, float]:
        return {point.step: point.value for point in self.client.get_metric_history(run_id, safe_key(name))}

    def datasets(self, run_id: str) -> set[tuple[str, str]]:
        """The name and fingerprint of each."""
        inputs = self.client.get_run(run_id).inputs.dataset_inputs
        return {(given.dataset.name, given.dataset.digest) for given in inputs}

    def log_datasets(self, run_id: str, datasets: list[tuple[str, str, str, int]]) -> None:
        """Each is a name, a fingerprint, its use and a number of rows."""
        source = json.dumps({"tags": {"study": self.study}})
        inputs = [
            DatasetInput(
                Dataset(name, fingerprint, "code", source, profile=json.dumps({"num_rows": rows})),
                [InputTag("mlflow.data.context", context)],
            )
            for name, fingerprint, context, rows in datasets
        ]
        self.client.log_inputs(run_id, inputs)
