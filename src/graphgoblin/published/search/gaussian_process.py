"""A Gaussian process in one dimension, with an RBF kernel plus white noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Matrix, Vector

# Parameters are in hops, and no operator changes much within a quarter of one.
_LENGTH_SCALES = np.geomspace(0.25, 32, 15)
_NOISES = 0.2 * 2.0 ** np.arange(-10, 4)


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """Scores are normalised to mean 0 and variance 1, which is also the RBF's variance."""

    points: Vector
    scores: Vector
    length_scale: float
    noise: float

    @classmethod
    def fitted(cls, points: Vector, scores: Vector) -> GaussianProcess:
        """Take the length scale and noise of highest marginal likelihood, on a grid."""
        # Noise only shifts the kernel's eigenvalues, so one factorisation serves every level.
        values, vectors = np.linalg.eigh(_rbf(points, points, _LENGTH_SCALES[:, None, None]))
        variances = values[:, None] + _NOISES[:, None]
        energies = ((scores - scores.mean()) / _spread(scores) @ vectors) ** 2
        loss = (energies[:, None] / variances + np.log(variances)).sum(axis=2)
        length, noise = np.unravel_index(loss.argmin(), loss.shape)
        return cls(points, scores, float(_LENGTH_SCALES[length]), float(_NOISES[noise]))

    def predict(self, queries: Vector) -> tuple[Vector, Vector]:
        """The mean and standard deviation of a new score at each query, noise included."""
        kernel = _rbf(self.points, self.points, self.length_scale)
        cross = _rbf(self.points, queries, self.length_scale)
        gains = np.linalg.solve(kernel + self.noise * np.eye(len(kernel)), cross)
        centre = self.scores.mean()
        variance = 1 + self.noise - (gains * cross).sum(axis=0)
        return centre + (self.scores - centre) @ gains, _spread(self.scores) * np.sqrt(variance)


def _rbf(first: Vector, second: Vector, length_scale: float | Matrix) -> Matrix:
    return np.exp(-0.5 * ((first[:, None] - second) / length_scale) ** 2)


def _spread(scores: Vector) -> float:
    return float(scores.std()) if np.ptp(scores) else 1.0
