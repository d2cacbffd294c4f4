"""The analyst's first try: a logistic regression of clicks on the number of exposed neighbours."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from prsn.arrays import Floats, Ints
from prsn.network.graph import Graph
from prsn.network.log import TRAIN, Log


class Counts:
    """logit(u,i) = intercept + slope × (neighbours of u who were shown i).

    A standard normal prior on both numbers keeps them finite on any log.
    """

    def fit(self, log: Log, graph: Graph, *, seed: int = 0, device: str = "cpu") -> Self:
        rows = log.rows(TRAIN)
        exposed = np.bincount(log.exposed_neighbors(graph).rows, minlength=len(log))[rows]
        shown, clicked = np.bincount(exposed), np.bincount(exposed, log.clicks[rows])
        design = np.vander(np.arange(len(shown)), 2, increasing=True)

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits = design @ weights
            value = shown @ np.logaddexp(0, logits) - clicked @ logits + weights @ weights / 2
            return float(value), (shown * expit(logits) - clicked) @ design + weights

        self.intercept, self.slope = minimize(loss, np.zeros(2), jac=True).x
        return self

    def own(self, users: Ints, item: int) -> Floats:
        return np.full(len(users), self.intercept)

    def effect(self, edges: Ints, item: int) -> Floats:
        return np.full(len(edges), self.slope)
