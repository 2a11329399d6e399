"""A model's search space as numbered trials. Trial N is the same whenever and wherever it runs."""

import itertools
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler

from dissensus.hashing import digest
from dissensus.studies.schema import ModelSpec, Range


class Space:
    def __init__(self, spec: ModelSpec, seed: int) -> None:
        self._seed = seed
        # Sorted, because the order of keys in a study file is no part of a search's key.
        searched = dict(sorted((spec.grid | spec.random).items()))
        self.distributions = {name: _distribution(values) for name, values in searched.items()}
        ends = {name: [v.low, v.high] if isinstance(v, Range) else v for name, v in searched.items()}
        default = {name: spec.settings.get(name, values[0]) for name, values in ends.items()}
        self.fixed: list[dict[str, Any]] = [default]
        if spec.grid:
            cells = itertools.product(*(dict.fromkeys(values) for values in ends.values()))
            self.fixed += [
                cell for values in cells if (cell := dict(zip(ends, values, strict=True))) != default
            ]
        self.size = spec.trials if spec.random else len(self.fixed)
        # Each choice and each end of a range once: enough to find a bad value before anything is trained.
        self.extremes = [
            default,
            *(default | {name: value} for name, values in ends.items() for value in values),
        ]

    def draw(self, number: int) -> dict[str, Any]:
        """Optuna's own grid sampler skips failed cells, and a resumed random one repeats its draws."""
        if number < len(self.fixed):
            return self.fixed[number]
        sampler = RandomSampler(int(digest(self._seed, number), 16) % 2**32)
        return optuna.create_study(sampler=sampler).ask(self.distributions).params


def _distribution(values: Range | list) -> BaseDistribution:
    if not isinstance(values, Range):
        return CategoricalDistribution(values)
    if values.whole:
        return IntDistribution(int(values.low), int(values.high), log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)
