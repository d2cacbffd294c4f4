"""Drawing from a posterior by Langevin dynamics: gradient ascent with momentum and noise."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from prsn.arrays import Floats

STEPS = 10  # gradient steps in a sweep
STEP_SIZE = 0.3  # in standard deviations of each coordinate, given the others
PERSISTENCE = 0.7  # the share of the momentum that survives a sweep
MAX_FORCE = 5.0  # in standard deviations; it binds only far from the posterior's bulk
LEARNING_RATE = 0.04  # of the running estimate of the curvature
WINDOW = 10  # sweeps between changes of scale: one that followed the position would bias it


def langevin(
    gradient: Callable[[Floats], Floats],
    start: Floats,
    stiffness: Floats,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """Yield one position per sweep, for ever, given the gradient of a log density.

    Once the start is forgotten, the positions are correlated draws from the density. The error
    from taking finite steps vanishes for a Gaussian, and is not corrected otherwise.

    Each coordinate should have a prior variance of 1. `stiffness` is a first guess at its
    posterior curvature, which is then learned from E[gradient²] = E[−second derivative].
    """

    def noise() -> Floats:
        return rng.standard_normal(len(start), np.float32)

    position, momentum, force = start.copy(), noise(), gradient(start)
    curvature, least = stiffness.copy(), np.maximum(stiffness / 100, 1)
    for sweep in count():
        curvature += LEARNING_RATE * (force**2 - curvature)
        if sweep % WINDOW == 0:
            scale = 1 / np.sqrt(np.maximum(curvature, least))
            half_step = STEP_SIZE / 2 * scale
        for step in range(STEPS):
            momentum += STEP_SIZE * np.clip(scale * force, -MAX_FORCE, MAX_FORCE)
            position += half_step * momentum
            if step == 0:
                momentum = PERSISTENCE * momentum + (1 - PERSISTENCE**2) ** 0.5 * noise()
            position += half_step * momentum
            force = gradient(position)
        yield position.copy()
