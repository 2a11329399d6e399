"""Which of a study's stored files are whole."""

from collections.abc import Mapping

from dissensus.errors import InputError
from dissensus.tracking.records import Run
from dissensus.tracking.registry import CARD, LoggedModel, keep_spares, logged_models, seal_model
from dissensus.tracking.seals import Seal, Stamps, from_tags, local_path, refuse_broken_link, seal_of, within
from dissensus.tracking.store import LOST, Store
from dissensus.tracking.unsealed import IS_SOUND, SAME_IN_COPIES, is_sound_model

FITS = ("trial", "repeat")


class Inspection:
    """What an earlier release stored is sealed on the way, if it is sound."""

    def __init__(self, store: Store, suspects: Mapping[str, str]) -> None:
        """`suspects` has, by run id, a file that a step could not use."""
        self._store, self._suspects = store, suspects
        self.stamps = Stamps(store.home.folder / ".locks" / f"hashes of {store.study}")
        self.models = logged_models(store)

    def check_reach(self) -> None:
        """Files on another disk are not lost just because all of them are away."""
        root = local_path(self._store.experiment.artifact_location)
        if root is None or root.is_dir():
            return
        refuse_broken_link(root)
        if not root.resolve().is_relative_to(self._store.home.folder):
            raise InputError(
                f"the study's artifacts at {root.resolve()} are out of reach. "
                "Mount their disk, or make that folder to have them rebuilt."
            )

    def has_files(self, run: Run) -> bool:
        """For a fit, its model."""
        if (seal := from_tags(run.tags)) is None and (seal := self._seal_run(run)) is None:
            return run.tags["step"] not in (*FITS, *IS_SOUND)  # a kind that may have no files
        if (suspect := self._suspects.get(run.id)) and not within(seal, suspect):
            self._store.files.seal(run.id, seal := seal | {suspect: "0:lost before it was sealed"})
        seal = within(seal, "model") if run.tags["step"] in FITS else seal
        return self._matches(run.artifact_uri, seal, thorough=bool(suspect) or LOST in run.tags)

    def has_model(self, logged: LoggedModel, thorough: bool = False) -> bool:
        if logged.seal is None:
            return self.is_sound(logged.location)
        return self._matches(logged.location, logged.seal, thorough)

    def is_sound(self, location: str, path: str = "") -> bool:
        """Whether a model without a seal is there. One that this machine cannot load may well be whole."""
        with self._store.files.fetched(location, path) as folder:
            refuse_broken_link(folder)
            try:
                return is_sound_model(folder)
            except InputError:
                return True

    def seal_earlier_model(self, evaluation: Run, fit: Run | None, registered: bool) -> None:
        """Where it and its fit differ, either may be the altered one, so each gets the other's hash."""
        logged, files = self.models.get(evaluation.tags.get("model_id", "")), self._store.files
        if logged is None or logged.seal is not None or not self.is_sound(logged.location):
            return
        of_fit = (from_tags(self._store.get(fit.id).tags) or self._seal_run(fit) or {}) if fit else {}
        with files.fetched(logged.location) as folder:
            seal = seal_of(folder)
            if registered and CARD not in seal:
                seal[CARD] = "0:lost before it was sealed"
            shared = [name for name in seal if name.endswith(SAME_IN_COPIES) and f"model/{name}" in of_fit]
            same_code = any(name.endswith(".whl") for name in shared)
            differing = [
                n for n in shared if same_code and n[-4:] != ".whl" and seal[n] != of_fit[f"model/{n}"]
            ]
            if fit and differing:
                files.seal(fit.id, of_fit | {f"model/{name}": seal[name] for name in differing})
                seal |= {name: of_fit[f"model/{name}"] for name in differing}
            if from_tags(evaluation.tags) or self._seal_run(evaluation):
                keep_spares(self._store, evaluation.id, folder)
        self.models[logged.id] = seal_model(self._store, logged, seal)

    def _seal_run(self, run: Run) -> Seal | None:
        is_sound = IS_SOUND.get(run.tags["step"])
        if not (is_sound or (run.tags["step"] in FITS and self.is_sound(run.artifact_uri, "model"))):
            return None
        with self._store.files.fetched(run.artifact_uri) as folder:
            refuse_broken_link(folder)
            if is_sound and not is_sound(folder, run):
                return None
            self._store.files.seal(run.id, seal := seal_of(folder))
        return seal

    def _matches(self, location: str, seal: Seal, thorough: bool) -> bool:
        files = self._store.files
        return files.seem_whole(location, seal, self.stamps) and (
            not thorough or files.are_whole(location, seal)
        )
