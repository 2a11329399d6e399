"""Stop a neural trial that trails the earlier ones of its search."""

import math

import optuna

from dissensus.models.base import Callback, epoch_curve
from dissensus.stats.metric import Metric
from dissensus.tuning.task import PrunedError

_WHOLE_TRIALS = 3  # a median of fewer says little


class PruningCallback(Callback):
    """Asks Optuna's median pruner after each epoch, in a study of its own: a worker has no store."""

    def __init__(self, callback: Callback, objective: Metric, rivals: list[dict[int, float]]) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(_WHOLE_TRIALS))
        for scores in rivals:
            merits = {epoch: objective.merit(score) for epoch, score in scores.items()}
            study.add_trial(optuna.trial.create_trial(value=max(merits.values()), intermediate_values=merits))
        self._callback, self._trial = callback, study.ask()
        self._objective, self._best, self._steps_left = objective, math.nan, True

    def progress(self, done: int, total: int) -> None:
        self._steps_left = done < total
        self._callback.progress(done, total)

    def curve(self, step: int, **values: float) -> None:
        self._callback.curve(step, **values)
        if (score := values.get(epoch_curve(self._objective))) is not None:
            self._best = max(self._best, score, key=self._objective.merit)
            self._trial.report(self._objective.merit(score), step)
            if self._steps_left and self._trial.should_prune():
                raise PrunedError(self._best)
