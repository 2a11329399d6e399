"""Predictions of a calibrated model, drawn from a seed."""

import numpy as np


def drawn(size=300, classes=3, seed=0, ties=False):
    random = np.random.default_rng(seed)
    probabilities = random.dirichlet(np.linspace(0.5, 1, classes), size)
    if ties:
        votes = random.multinomial(8, probabilities) + 1
        probabilities = votes / votes.sum(axis=1, keepdims=True)
    return random.multinomial(1, probabilities).argmax(axis=1), probabilities
