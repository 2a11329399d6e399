"""How often `judge` passes a labeller, in simulations where the truth is known.

Five people and a candidate label the same items with one of three classes. Each gives the true class or else
a random one. The candidate "at the margin" is just so much worse that the people's lead in wins is epsilon:
it is the best labeller that should fail, so its passes are the worst case of a false pass.
"""

import argparse

import numpy as np
from harness import print_head, print_row
from scipy.optimize import brentq

from dissensus.stats.alternative_annotator import AlternativeTest, alternative_test

PEOPLE, CLASSES, SKILL, EPSILON = 5, 3, 0.7, 0.1


def simulated_test(items: int, skill: float, seed: int) -> AlternativeTest:
    random = np.random.default_rng(seed)
    knows = random.random((items, PEOPLE + 1)) < [*[SKILL] * PEOPLE, skill]
    labels = np.where(
        knows, random.integers(CLASSES, size=(items, 1)), random.integers(CLASSES, size=knows.shape)
    )
    votes = np.stack([*np.indices((items, PEOPLE)), labels[:, :-1]]).reshape(3, -1)
    counts = np.eye(CLASSES)[labels[:, :-1]].sum(axis=1)
    return alternative_test(counts, votes, labels[:, -1], 1 - np.eye(CLASSES), EPSILON)


def margin() -> float:
    def lead(skill: float) -> float:
        test = simulated_test(100_000, skill, 0)
        return (test.human_wins - test.candidate_wins).mean() - EPSILON

    return brentq(lead, 0, SKILL, xtol=1e-3)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--runs", type=int, default=1000)
    runs, sizes = options.parse_args().runs, (30, 100, 300, 1000)
    print_head("Candidate", *(f"{size:,} items" for size in sizes))
    for name, skill in {
        "guesses": 0,
        "at the margin": margin(),
        "as good as the people": SKILL,
        "never wrong": 1,
    }.items():
        passes = [
            np.mean([simulated_test(size, skill, 1 + run).passed for run in range(runs)]) for size in sizes
        ]
        print_row(name, *(f"{share:.1%}" for share in passes))


if __name__ == "__main__":
    main()
