"""Stop a neural trial that trails the earlier ones of its search."""

import optuna

from dissensus.models.base import Callback
from dissensus.tuning.task import EPOCH_SCORE, PrunedError

_WHOLE_TRIALS = 3  # a median of fewer says little


class PruningCallback(Callback):
    """Asks Optuna's median pruner after each epoch, in a study of its own: a worker has no store."""

    def __init__(self, callback: Callback, rivals: list[dict[int, float]]) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(_WHOLE_TRIALS))
        for scores in rivals:
            study.add_trial(optuna.trial.create_trial(value=max(scores.values()), intermediate_values=scores))
        self._callback, self._trial = callback, study.ask()
        self._best, self._steps_left = 0.0, True

    def progress(self, done: int, total: int) -> None:
        self._steps_left = done < total
        self._callback.progress(done, total)

    def curve(self, step: int, **values: float) -> None:
        self._callback.curve(step, **values)
        if EPOCH_SCORE in values:
            self._best = max(self._best, values[EPOCH_SCORE])
            self._trial.report(values[EPOCH_SCORE], step)
            if self._steps_left and self._trial.should_prune():
                raise PrunedError(self._best)
