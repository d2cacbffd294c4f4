"""What a design concludes, and the one rule that turns its statistics into a verdict."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from prsn.advise.regression import Slope
from prsn.arrays import Floats

LEVEL = 0.025  # the chance of a false `spillover`, shared equally between a design's tests
PATTERN_Z = float(-ndtri(0.005))  # a pattern is taken to be there beyond this normal score
GROSS_Z = 4.0  # the same, for a mistake in the files, which throws the whole log out
MEAN, LIKING, CLICK = "any neighbour", "neighbour's liking", "neighbour's click"
BACKWARDS = (
    "Followers seem to move users more than neighbours do, so the edges may be the wrong way round."
    " The user should be the one who is influenced."
)


class Statistic(NamedTuple):
    """A normal score, and the size from which it counts as found."""

    name: str
    z: float
    needed: float = PATTERN_Z

    @property
    def found(self) -> bool:
        return self.z >= self.needed


@dataclass
class Finding:
    """A design's statistics, and its estimate of the mean effect of one more neighbour."""

    design: str
    patterns: list[Statistic]  #: signs of confounding that were looked for
    tests: list[Statistic] = field(default_factory=list)  #: signs of spillover
    effect: Slope = field(default_factory=Slope)
    doubt: Slope | None = None  #: an estimate with another bias, which the interval must hold too
    obstacle: str = ""  #: why the log cannot answer, unless a test finds spillover
    unexplained: Floats | None = None  #: the part of each row's dose that the design does not use

    @property
    def verdict(self) -> str:
        if any(test.found for test in self.tests):
            return "spillover"
        return "confounded" if self.obstacle else "no-evidence"

    @property
    def interval(self) -> tuple[float, float]:
        """For the effect. Where nothing is known, any change in a probability is possible."""
        if np.isnan(self.effect.error):
            return -1.0, 1.0
        ends = np.clip([*self.effect.interval, *(self.doubt or Slope()).interval], -1, 1)
        return float(np.nanmin(ends)), float(np.nanmax(ends))


def tests(*versions: dict[str, Slope], negative: bool = True) -> list[Statistic]:
    """Score each sign of spillover by the weakest of its versions, which must agree in sign.

    A neighbour's liking or click counts only if it is passed on, not reversed. The mean effect
    counts in both directions, unless a `negative` one could have another cause.
    """
    names = [name for name, slope in versions[0].items() if name == MEAN or slope.error > 0]
    found = []
    for name in names:
        z = np.array([version[name].z for version in versions])
        sides = [z, -z] if name == MEAN and negative else [z]
        needed = -ndtri(LEVEL / len(names) / (2 if name == MEAN else 1))
        found.append(Statistic(name, float(max(side.min() for side in sides)), float(needed)))
    return found


def unexplained(dose: Floats, net_dose: Floats, instrument: Floats) -> Floats:
    """The dose less what the instrument predicts of it. A model that controls for this learns
    the effect of the dose from the instrument alone."""
    return dose - instrument * (instrument @ net_dose) / (instrument @ instrument or 1)
