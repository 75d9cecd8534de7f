"""Fits PriceBlend's weights: a softmax over each customer's candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# How firmly w and v are held to where they start.
_STIFFNESS = (1.0, 10.0)


class Examples(NamedTuple):
    """A row a customer and a column a candidate."""

    features: np.ndarray  # with a last axis over the signals
    credit: np.ndarray  # for a purchase
    shown: np.ndarray  # whether a list could hold it
    length: np.ndarray  # by customer alone: the log of their history's length over the usual one

    @property
    def one_and_length(self) -> np.ndarray:
        return np.column_stack([np.ones(len(self.length)), self.length])


def fit_softmax(priors: np.ndarray, blocks: Sequence[Examples]) -> np.ndarray:
    """Minimise -Σ credit × log softmax(score) + the squared distance from the priors, by Newton's method.

    Returns two rows, w and v. A signal's weight for a customer is w + v × `length`.
    """
    start = np.concatenate([priors, np.zeros_like(priors)])
    stiffness = np.repeat(_STIFFNESS, len(priors))

    def log_chances(weights: np.ndarray, block: Examples) -> np.ndarray:
        own_weights = block.one_and_length @ weights.reshape(2, -1)
        scores = np.where(block.shown, (block.features @ own_weights[..., None].astype(np.float32))[..., 0], -1e4)
        scores -= scores.max(axis=1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))

    def loss(weights: np.ndarray) -> float:
        surprise = -sum((block.credit * log_chances(weights, block)).sum(dtype=float) for block in blocks)
        return surprise + stiffness @ (weights - start) ** 2 / 2

    def newton_step(weights: np.ndarray) -> tuple[np.ndarray, float]:
        gradient, hessian = stiffness * (weights - start), np.diag(stiffness)
        for block in blocks:
            chances, total = np.exp(log_chances(weights, block)), block.credit.sum(axis=1, keepdims=True)
            # For each customer, the gradient is minus the bought items' features, less their expected values.
            # The Hessian is the covariance of the features under the chances.
            centred = block.features - chances[:, None] @ block.features
            slopes = -(block.credit[:, None] @ centred)[:, 0]
            covariances = centred.swapaxes(1, 2) @ (centred * (total * chances)[..., None])
            factors = block.one_and_length
            gradient += (factors.T @ slopes).ravel()
            hessian += np.einsum("ca,cb,cij->aibj", factors, factors, covariances, optimize=True).reshape(hessian.shape)
        step = np.linalg.solve(hessian, gradient)
        return step, gradient @ step / 2

    weights, value = start, loss(start)
    for _ in range(50):
        step, promised = newton_step(weights)
        while (new_value := loss(weights - step)) > value and np.abs(step).max() > 1e-6:
            step /= 2
        weights, value = weights - step, new_value
        if promised < 0.01:
            break
    return weights.reshape(2, -1)
