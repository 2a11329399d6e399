"""Before the steps: restore what is lost from its copy, or mark it as not done, so that the steps redo it.

Nothing is deleted, and a run or version whose files come back counts again.
"""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dissensus.console import say
from dissensus.errors import InputError, listing
from dissensus.models.base import Model
from dissensus.render.formats import counted
from dissensus.serving.packaging import CALIBRATION, read_mlflow_model, write_mlflow_model
from dissensus.serving.predictor import Predictor
from dissensus.steps.answers import HeldOutAnswers, HeldOutItems
from dissensus.studies.schema import Study
from dissensus.tracking import registry
from dissensus.tracking.curated import Curated
from dissensus.tracking.inspection import FITS, Inspection
from dissensus.tracking.records import Run
from dissensus.tracking.registry import CARD, LoggedModel, Version
from dissensus.tracking.seals import from_tags, stamp
from dissensus.tracking.store import LOST, Store

_MODEL_TAGS = (
    "condition",
    "task",
    "agreement",
    "target",
    "corpus",
    "simulated",
    "leaking",
    "model",
    "family",
)
_NOUNS = {"curate": "curation", "evaluate": "evaluation", "compare": "report", "incumbent": "comparison"}


def heal(study: Study, store: Store, suspects: Mapping[str, str]) -> None:
    """`suspects` has, by run id, a file that a step could not use."""
    if runs := _with_files(store):
        _Healing(study, store, Inspection(store, suspects)).run(runs)


def _with_files(store: Store) -> dict[str, Run]:
    """The runs that should have files, by id."""
    return {
        run.id: run
        for run in store.find(None)
        if run.tags.get("step") not in (None, "search")
        and (LOST in run.tags or (run.status == "FINISHED" and run.tags.get("has_model") != "false"))
    }


class _Healing:
    def __init__(self, study: Study, store: Store, inspection: Inspection) -> None:
        self.study, self.store, self.inspection = study, store, inspection

    def run(self, runs: dict[str, Run]) -> None:
        inspection = self.inspection
        inspection.check_reach()
        evaluations = [run for run in runs.values() if run.tags["step"] == "evaluate"]
        versions: dict[str, list[Version]] = defaultdict(list)
        for version in registry.study_versions(self.store, evaluations):
            if version.run_id in runs or self._is_of_this_store(version):
                versions[version.run_id].append(version)
        for run in evaluations:
            inspection.seal_earlier_model(run, runs.get(run.tags.get("fit_run", "")), run.id in versions)

        self.runs = runs = _with_files(self.store)  # with their new seals
        self.whole = {run.id for run in runs.values() if inspection.has_files(run)}
        held = {
            name: registry.aliases(self.store, name)
            for name in {v.name for of in versions.values() for v in of}
        }
        self.aliased = {(name, number) for name, of in held.items() for number in of.values()}
        models = {run.id: self._whole_model(run, versions.get(run.id, [])) for run in evaluations}
        for run in evaluations:
            fit, logged = runs.get(run.tags.get("fit_run", "")), models[run.id]
            if fit and logged and fit.id not in self.whole:
                self._restore_fit(fit, logged)
        for run_id, own in versions.items():
            evaluation = runs.get(run_id) or self.store.get_if_there(run_id)
            if evaluation is None or evaluation.tags.get("step") == "evaluate":
                logged = models[run_id] if run_id in models else self._whole_model(evaluation, own)
                models[run_id] = logged = logged or self._restore_model(evaluation, own)
                self._mend_versions(own, logged)
        self.whole -= {run_id for run_id, logged in models.items() if logged is None}
        self._settle_runs()
        inspection.stamps.save()

    def _logged(self, evaluation: Run | None, versions: list[Version]) -> LoggedModel | None:
        models = self.inspection.models
        if evaluation:
            return models.get(evaluation.tags.get("model_id", ""))
        return next((model for model in models.values() if model.location == versions[0].location), None)

    def _whole_model(self, evaluation: Run | None, versions: list[Version]) -> LoggedModel | None:
        """What is deployed is hashed in full each time."""
        thorough = any((v.name, v.number) in self.aliased or LOST in v.tags for v in versions)
        logged = self._logged(evaluation, versions)
        return logged if logged and self.inspection.has_model(logged, thorough) else None

    def _restore_fit(self, fit: Run, logged: LoggedModel) -> None:
        files = self.store.files
        if not self.inspection.has_model(logged, thorough=True):
            return
        with (
            suppress(InputError),
            files.fetched(logged.location) as source,
            files.uploading(fit.id) as folder,
        ):
            served = read_mlflow_model(source)
            write_mlflow_model(Predictor(served.model, served.rule), folder / "model", _described(fit))
            self.whole.add(fit.id)
            say(f"Restored the weights of {_name(fit)} from its logged model")

    def _restore_model(self, evaluation: Run | None, versions: list[Version]) -> LoggedModel | None:
        """From the fit, or else from the files that the deletion of a logged model left."""
        logged, store = self._logged(evaluation, versions), self.store
        if evaluation is None or (logged is None and evaluation.id not in self.runs):
            return None  # a deleted run takes no new model
        with store.files.scratch() as scratch:
            folder = scratch / "model"
            if not self._assemble(evaluation, logged, versions[-1], folder):
                if logged or not self.inspection.is_sound(versions[-1].location):
                    return None
                with store.files.fetched(versions[-1].location) as left:
                    shutil.copytree(left, folder, dirs_exist_ok=True)
            if logged:
                logged = registry.fill_model(store, logged, folder)
            else:
                logged = registry.log_model(store, evaluation.id, folder, _described(evaluation))
        say(f"Restored the logged model of {_name(evaluation)}")
        return logged

    def _assemble(self, evaluation: Run, logged: LoggedModel | None, version: Version, folder: Path) -> bool:
        """Write the fit's weights with the evaluation's calibration and card."""
        if (fit := self.runs.get(evaluation.tags["fit_run"])) is None or fit.id not in self.whole:
            return False
        with suppress(InputError), self.store.files.downloaded(fit, "model") as fitted:
            model = read_mlflow_model(fitted).model
            calibration = self._spare(evaluation, logged, CALIBRATION)
            predictor = (
                Predictor.calibrated(model, json.loads(calibration))
                if calibration
                else self._calibrate_again(model, evaluation, fit)
            )
            if predictor is None:
                return False
            write_mlflow_model(predictor, folder, _described(evaluation))
            if calibration:  # that of an earlier format is not written again as it was
                (folder / CALIBRATION).write_bytes(calibration)
            (folder / CARD).write_bytes(self._spare(evaluation, logged, CARD) or version.description.encode())
            return True
        return False

    def _spare(self, evaluation: Run, logged: LoggedModel | None, path: str) -> bytes | None:
        """A file of the logged model, if it or the evaluation's copy is as it was sealed."""
        places = [(evaluation.artifact_uri, from_tags(evaluation.tags), Path(path).name)]
        for location, seal, name in places + ([(logged.location, logged.seal, path)] if logged else []):
            with self.store.files.fetched(location, name) as file:
                if seal and file.is_file() and stamp(file) == seal.get(name):
                    return file.read_bytes()
        return None

    def _calibrate_again(self, model: Model, evaluation: Run, fit: Run) -> Predictor | None:
        """On the validation items of the curation that it was evaluated with."""
        condition, found = evaluation.tags["condition"], []
        used = self.store.datasets(fit.id) | self.store.datasets(evaluation.id)
        for run in self.runs.values():
            if run.tags["step"] == "curate" and run.id in self.whole and condition in self.study.conditions:
                curated = Curated(self.store, self.study, run)
                if condition in curated.summary["conditions"] and used <= self.store.datasets(run.id):
                    found.append(curated)
        same = [c for c in found if c.serving_keys(condition).items() <= evaluation.tags.items()]
        if found and not same:
            say(f"{_name(evaluation)} is calibrated anew, under the study's present settings")
        if not found:
            return None
        return HeldOutAnswers(
            model, HeldOutItems.of((same or found)[-1], condition, model.setup.cleaning)
        ).predictor

    def _mend_versions(self, versions: list[Version], logged: LoggedModel | None) -> None:
        for version in versions:
            name = f"models:/{version.name}/{version.number}"
            if logged is None:
                if not self._stands_alone(version) and (taken := registry.withdraw(self.store, version)):
                    say(f"{name} is no longer the {listing(taken)}: its files are lost and can't be restored")
            elif version.location == logged.location:
                if LOST in version.tags:
                    registry.readmit(self.store, version)
            # 'mlflow gc' removes the files of a deleted logged model.
            elif (version.name, version.number) in self.aliased and (
                self._is_of_this_store(version) or not self.inspection.is_sound(version.location)
            ):
                number = registry.renew_version(self.store, version, logged)
                say(f"{name} has lost its logged model, and version {number} takes its place")

    def _is_of_this_store(self, version: Version) -> bool:
        return version.location.startswith(f"{self.store.experiment.artifact_location}/")

    def _stands_alone(self, version: Version) -> bool:
        """Whether it has files that are no logged model's."""
        known = any(model.location == version.location for model in self.inspection.models.values())
        return not known and self.inspection.is_sound(version.location)

    def _settle_runs(self) -> None:
        retired: Counter[str] = Counter()
        for run in self.runs.values():
            if run.id in self.whole and LOST in run.tags:
                self.store.reinstate(run)
            elif (
                run.id not in self.whole and run.status == "FINISHED" and run.tags.get("has_model") != "false"
            ):
                self.store.retire(run)
                retired["fit" if run.tags["step"] in FITS else _NOUNS.get(run.tags["step"], "run")] += 1
        if retired:
            named = listing(counted(count, noun) for noun, count in retired.items())
            say(f"Files are lost or damaged in {named}. What the study still needs is made again.")


def _described(run: Run) -> dict[str, object]:
    return {tag: run.tags[tag] for tag in _MODEL_TAGS if tag in run.tags}


def _name(run: Run) -> str:
    return f"{run.tags.get('condition')}/{run.tags.get('model')} (run {run.id})"
