"""Drawing from a posterior by Langevin dynamics: gradient ascent with momentum and noise."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from prsn.estimators.kernels import Array

STEPS = 10  # gradient steps in a sweep
STEP_SIZE = 0.3  # in standard deviations of each coordinate, given the others
PERSISTENCE = 0.7  # the share of the momentum that survives a sweep
MAX_FORCE = 5.0  # in standard deviations; it binds only far from the posterior's bulk
WARM_UP = 10  # sweeps that each end in a change of scale
WINDOW = 10  # sweeps between later changes: a scale that followed the position would bias it


def langevin(
    gradient: Callable[[Array], Array],
    start: Array,
    stiffness: Array,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """Yield one position per sweep, for ever, given the gradient of a log density.

    Once the start is forgotten, the positions are correlated draws from the density. The error
    from taking finite steps vanishes for a Gaussian, and is not corrected otherwise.

    Each coordinate should have a prior variance of 1. `stiffness` is a first guess at its
    posterior curvature, which is then learned from how much a step changes the gradient. The
    gradient's own size would mislead: far from the bulk it is huge, and steps would all but stop.
    """
    position, momentum, force = start + 0, _noise(start, rng), gradient(start)
    curvature, least = stiffness + 0, (stiffness / 100).clip(min=1)
    scale, change, speed = curvature**-0.5, start * 0, start * 0
    for sweep in count(1):
        half_step = STEP_SIZE / 2 * scale
        for step in range(STEPS):
            momentum += STEP_SIZE * (scale * force).clip(-MAX_FORCE, MAX_FORCE)
            position += half_step * momentum
            if step == 0:
                momentum *= PERSISTENCE
                momentum += (1 - PERSISTENCE**2) ** 0.5 * _noise(start, rng)
            position += half_step * momentum
            before, force = force, gradient(position)
            if sweep <= WARM_UP or step == STEPS - 1:
                change += (force - before) ** 2
                speed += (1 + momentum**2) / 2  # the other coordinates move too
        if sweep <= WARM_UP or sweep % WINDOW == 0:
            curvature = ((change / speed) ** 0.5 / (STEP_SIZE * scale)).clip(min=least)
            scale, change, speed = curvature**-0.5, start * 0, start * 0
        yield position + 0


def _noise(like: Array, rng: np.random.Generator) -> Array:
    if isinstance(like, np.ndarray):
        return rng.standard_normal(len(like), np.float32)
    import torch

    generator = torch.Generator(like.device).manual_seed(int(rng.integers(2**63)))
    return like.new_empty(len(like)).normal_(generator=generator)
