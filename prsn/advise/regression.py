"""Linear regression with fixed effects, one instrument and clustered errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
from scipy.linalg.blas import daxpy
from scipy.sparse import diags_array, sparray
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import ndtri, stdtr, stdtrit

from prsn.arrays import Floats, Ints

MIN_ROWS = 30  # with fewer rows in which the instrument varies, a clustered error means nothing


class Slope(NamedTuple):
    """An estimate, its standard error, and the error's degrees of freedom. NaN if unknown."""

    value: float = np.nan
    error: float = np.nan
    freedom: float = np.nan

    @property
    def z(self) -> float:
        """The normal score that is as rare as value / error is under Student's t; 0 if unknown."""
        if not self.error > 0:
            return 0.0
        tail = max(stdtr(self.freedom, -abs(self.value) / self.error), 1e-300)
        return float(-np.sign(self.value) * ndtri(tail))

    @property
    def interval(self) -> tuple[float, float]:
        """The 90% interval."""
        margin = float(stdtrit(self.freedom, 0.95)) * self.error
        return self.value - margin, self.value + margin


class Regression:
    """Slopes of one outcome, net of fixed effects and controls.

    Args:
        outcome: Shape (rows,).
        effects: For each set of fixed effects, every row's level.
        controls: Columns of shape (rows,).
        clusters: For each way of grouping dependent rows, every row's group. A slope takes the
            way that gives it the widest interval.
    """

    def __init__(
        self,
        outcome: np.ndarray,
        effects: Sequence[Ints],
        controls: Sequence[Floats] = (),
        clusters: Sequence[Ints] = (),
    ) -> None:
        self._levels: tuple[Ints, ...] = ()
        sizes: list[Ints] = []
        for levels in map(np.asarray, effects):
            if levels.dtype.kind != "i" or np.any((levels < 0) | (levels > np.int64(len(levels)))):
                levels = pd.factorize(levels)[0]
            self._levels += (levels.astype(np.uint32) + np.uint32(sum(map(len, sizes))),)
            sizes.append(np.bincount(levels))
        self._scale = diags_array(1 / np.concatenate(sizes).clip(1))
        self._basis: list[Floats] = []
        for control in controls:
            if (column := self.net(control)).any():
                self._basis.append(column / np.linalg.norm(column))
        self.outcome, self.clusters = self.net(outcome), clusters

    def net(self, column: np.ndarray) -> Floats:
        """What the fixed effects and controls leave of a column; exact zeros if they explain it."""
        levels, shape, left = self._levels, self._scale.shape, np.array(column, float)
        size, sums = np.linalg.norm(left), np.zeros(shape[0])
        _subtract(levels, np.zeros(shape[0]), left, sums)

        def normal(effects: Floats) -> Floats:
            _gram(levels, effects, product := np.zeros(shape[0]))
            return product

        operator = LinearOperator(shape, normal, dtype=float)
        fitted = cg(operator, sums, rtol=1e-7, atol=1e-9 * size, M=self._scale)[0]
        _subtract(levels, fitted, left, sums)
        for control in self._basis:
            left = daxpy(control, left, a=-(control @ left))
        left *= np.linalg.norm(left) > 1e-5 * size
        return left

    def slope(
        self, instrument: Floats, dose: Floats | None = None, draws: sparray | None = None
    ) -> Slope:
        """The outcome's slope in `dose`, using only the variation that `instrument` gives it.

        ::

            slope = Σ z y / Σ z d        error² = G / (G − 1) Σ_groups (Σ z e)² / (Σ z d)²

        Here e = y − slope d. Both columns must have been through `net`; without a dose, this is
        least squares. If `draws` (rows, draws) splits the raw instrument by the random draw
        behind each part, the draws are the groups.
        """
        dose = instrument if dose is None else dose
        strength = instrument @ dose
        if np.count_nonzero(instrument) < MIN_ROWS or strength <= 0:
            return Slope()
        value = float(instrument @ self.outcome / strength)
        residual = self.outcome - value * dose
        if draws is None:
            pulls, weights = np.multiply(instrument, residual, out=residual), instrument**2
            ways = [(np.bincount(g, pulls), np.bincount(g, weights)) for g in self.clusters]
        else:
            ways = [(draws.T @ residual, draws.power(2).sum(axis=0))]
        slopes = [_clustered(value, pulls / strength, weights) for pulls, weights in ways]
        return slopes[int(np.argmax([slope.interval[1] for slope in slopes]))]


@numba.njit(cache=True, nogil=True)
def _subtract(levels: tuple[Ints, ...], effects: Floats, column: Floats, sums: Floats) -> None:
    """Take each row's effects from the column, and add what is left to its levels' sums."""
    for row in range(len(levels[0])):
        for k in range(len(levels)):
            column[row] -= effects[levels[k][row]]
        for k in range(len(levels)):
            sums[levels[k][row]] += column[row]


@numba.njit(cache=True, nogil=True)
def _gram(levels: tuple[Ints, ...], effects: Floats, product: Floats) -> None:
    """Add DᵀD effects, where D is the matrix of dummies."""
    for row in range(len(levels[0])):
        total = 0.0
        for k in range(len(levels)):
            total += effects[levels[k][row]]
        for k in range(len(levels)):
            product[levels[k][row]] += total


def mean(totals: Floats, counts: Floats, groups: Ints) -> Slope:
    """Σ totals / Σ counts, with an error clustered by `groups`."""
    totals, counts = np.bincount(groups, totals), np.bincount(groups, counts)
    if counts.sum() < MIN_ROWS:
        return Slope()
    value = float(totals.sum() / counts.sum())
    return _clustered(value, (totals - value * counts) / counts.sum(), counts)


def _clustered(value: float, pulls: Floats, weights: np.ndarray) -> Slope:
    """A few heavy groups count as a few, however many light ones there are."""
    groups = np.count_nonzero(weights)
    if groups < 2:
        return Slope()
    error = np.sqrt(groups / (groups - 1) * (pulls @ pulls))
    return Slope(value, float(error), float(max(weights.sum() ** 2 / (weights @ weights) - 1, 1)))
