"""Greedy search within a budget, for models whose effects do not add up."""

from collections.abc import Callable

import numpy as np

from prsn.arrays import Bools, Floats
from prsn.solve.budget import ROUNDING
from prsn.solve.greedy import MIN_GAIN


def climb(gains: Callable[[Bools], Floats], cost: Floats, budget: float) -> Bools:
    """Take the affordable flip with the best gain per cost, until none gains. Returns the flips.

    ``gains(flips)`` is what each further flip would add. All have the shape of `cost`.
    """
    flips = np.zeros(cost.shape, bool)
    while (open_ := ~flips & (cost <= budget * ROUNDING - cost[flips].sum())).any():
        gain = gains(flips)
        if not (open_ := open_ & (gain > MIN_GAIN)).any():
            break
        flips.flat[np.argmax(np.where(open_, gain / (cost + 1e-12), -1))] = True
    return flips
