"""A logistic regression with annotators' parameters or an ordinal loss, which scikit-learn lacks."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, csr_matrix, hstack
from scipy.special import log_softmax

from dissensus.cores import one_blas_thread
from dissensus.corpus.dataset import Dataset
from dissensus.models.perspectives import BIASES, LEAN, SCALE, Perspectives, personal_logits

_MOST_STEPS, _TOLERANCE = 300, 1e-6
_CURVATURE = 0.2  # of the loss in a logit, roughly


def loss_and_slope(
    logits: np.ndarray, targets: np.ndarray, weights: np.ndarray, ordinal: bool
) -> tuple[float, np.ndarray]:
    """Cross-entropy, on a scale plus the ranked probability score; and its gradient in the logits."""
    logs, weighted = log_softmax(logits, axis=1), targets * weights
    given, mass = np.exp(logs), weighted.sum(axis=1, keepdims=True)
    loss, slope = -(weighted * logs).sum(), mass * given - weighted
    if ordinal:
        gaps = (given - targets).cumsum(axis=1)
        pulls = 2 * mass * gaps[:, ::-1].cumsum(axis=1)[:, ::-1]
        loss += (mass * gaps**2).sum()
        slope += given * (pulls - (given * pulls).sum(axis=1, keepdims=True))
    return float(loss), slope


class LinearFit:
    """Word weights have scikit-learn's penalty by `C`, and annotators' parameters a normal prior."""

    def __init__(
        self,
        features: csr_matrix,
        train: Dataset,
        people: Perspectives | None,
        class_weights: np.ndarray,
        ordinal: bool,
    ) -> None:
        self.features = hstack([features, np.ones((len(train), 1))], format="csr")
        self.class_weights, self.ordinal, size = class_weights, ordinal, train.targets.shape[1]
        if people and (cast := train.truth.panels):
            items, self.targets, rows = cast.items, np.eye(size)[cast.labels], people.rows(cast)
        else:
            items, self.targets, rows = np.arange(len(train)), train.targets, np.zeros((len(train), 1), int)
        votes = np.arange(len(items))
        self.lean = np.array(people.lean) if people else np.zeros(size)
        self.items = csr_array((np.ones(len(items)), (votes, items)))
        self.voters = csr_array(
            ((rows > 0).ravel().astype(float), (votes.repeat(rows.shape[1]), rows.ravel())),
            (len(items), people.size if people else 1),
        )

    def solve(self, strength: float, spread: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights with the intercepts as their last row, and the annotators' table."""
        size, per_item = len(self.lean), self.items.shape[0] / self.items.shape[1]
        of_weights = np.full((self.features.shape[1], size), per_item / strength)
        of_weights[-1] = 1e-2  # keeps the intercept of a grade without a vote finite
        of_table = np.full((self.voters.shape[1], BIASES + size), spread**-2)
        of_table[:, SCALE] *= 4
        penalties = np.r_[of_weights.ravel(), of_table.ravel()]
        # In these units all parameters have about the same curvature, which saves most of the steps.
        loads = self.features.power(2).T @ self.items.sum(axis=0), self.voters.sum(axis=0)
        units = (
            penalties + _CURVATURE * np.r_[loads[0].repeat(size), loads[1].repeat(BIASES + size)]
        ) ** -0.5

        def parts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            weights, table = np.split(values, [of_weights.size])
            return weights.reshape(of_weights.shape), table.reshape(of_table.shape)

        def penalised(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            values = scaled * units
            loss, *slopes = self.loss(*parts(values))
            slope = np.concatenate([part.ravel() for part in slopes]) + penalties * values
            return loss + penalties @ values**2 / 2, slope * units

        options = {"maxiter": _MOST_STEPS, "ftol": _TOLERANCE, "maxcor": 5}
        with one_blas_thread():
            best = minimize(penalised, np.zeros(len(units)), jac=True, method="L-BFGS-B", options=options)
        return parts(best.x * units)

    def loss(self, weights: np.ndarray, table: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """With its gradient in each."""
        shared, own = self.items @ (self.features @ weights), self.voters @ table
        logits = personal_logits(shared[:, None], own, self.lean)
        loss, slope = loss_and_slope(logits, self.targets, self.class_weights, self.ordinal)
        of_own = np.empty_like(own)
        of_own[:, SCALE], of_own[:, LEAN], of_own[:, BIASES:] = (
            (slope * shared).sum(axis=1),
            slope @ self.lean,
            slope,
        )
        of_shared = self.items.T @ (slope * (1 + own[:, SCALE, None]))
        return loss, self.features.T @ of_shared, self.voters.T @ of_own
