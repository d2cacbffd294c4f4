"""What moves a row's logit apart from tastes and neighbours: time, and a log's own covariates.

::

    offset(row) = Σ_k weight_k column_k + scale drift_i (2 r − 1)

The columns are the covariates and a cubic in the row's rank in time. r is its rank among the rows
of item i, from 0 to 1. Every unknown has a standard normal prior.
"""

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander

from prsn.arrays import Floats, Ints
from prsn.network.log import Log


class Offsets:
    """The unknowns lie in one vector: the weights, and given times, the scale and the drifts."""

    def __init__(self, log: Log, dose: Ints) -> None:
        columns = np.empty((len(log), 0)) if log.covariates is None else log.covariates
        planned, self.age = np.zeros(columns.shape[1]), None
        if log.times is not None and np.ptp(log.times):
            times = pd.Series(log.times)
            columns = np.c_[columns, legvander(2 * times.rank(pct=True) - 1, 3)[:, 1:]]
            planned = np.r_[planned, 1, 1, 1]  # every Legendre polynomial ends at 1
            by_item = times.groupby(log.items)
            self.age = ((2 * by_item.rank() - 1) / by_item.transform("size") - 1).to_numpy("f4")
        centre = columns.mean(axis=0)
        self.columns, self.planned = (columns - centre).T.astype("f4", "C"), planned - centre
        self.items, self.n_items = log.items, log.n_items
        self.n_shared = len(planned) + (self.age is not None)  #: unknowns that every row informs
        self.size = self.n_shared + log.n_items * (self.age is not None)
        # A column that rises with the dose can trade its weight for the lift, and the sampler would
        # crawl along that ridge. So weight = unknown − lift × the dose's slope in the column.
        self.shear = np.zeros(self.size, np.float32)
        self.shear[: len(planned)] = np.linalg.lstsq(columns - centre, dose, rcond=1e-6)[0]

    def rows(self, unknowns: Floats) -> Floats:
        """The offset of each row."""
        k = len(self.columns)
        offsets = unknowns[:k] @ self.columns
        if self.age is not None:
            offsets += unknowns[k] * unknowns[k + 1 :][self.items] * self.age
        return offsets

    def gradient(self, unknowns: Floats, error: Floats) -> Floats:
        """The gradient of ``error @ rows(unknowns)``."""
        k, d_weights = len(self.columns), self.columns @ error
        if self.age is None:
            return d_weights
        pull = np.bincount(self.items, error * self.age, self.n_items)
        return np.r_[d_weights, pull @ unknowns[k + 1 :], unknowns[k] * pull]

    def now(self, unknowns: Floats) -> Floats:
        """Each item's offset under a plan: at the end of the log, with the covariates at 0."""
        k = len(self.columns)
        drift = np.zeros(self.n_items) if self.age is None else unknowns[k] * unknowns[k + 1 :]
        return unknowns[:k] @ self.planned + drift
