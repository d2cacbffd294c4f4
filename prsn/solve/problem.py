"""The steering problem: all that a solver may know."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import expit

from prsn.arrays import Bools, Floats
from prsn.errors import InputError
from prsn.io.plugins import Plugin, load, name_of


@dataclass(frozen=True, eq=False)
class Problem:
    """Choose which candidates see an item, so that the targets click on it.

    A *plan* is a boolean array over the candidates, true for those who are shown the item.
    Under a plan the targets' logits are ``base + effects @ plan``. Every method below takes one
    plan, shape (candidates,), or a stack of them, shape (plans, candidates).
    """

    base: Floats  #: each target's logit when no candidate is shown, shape (targets,)
    effects: csr_array  #: what showing a candidate adds to a logit, (targets, candidates)
    shown: Bools  #: today's plan, shape (candidates,)
    cost: Floats  #: the damage of departing from today's plan, shape (candidates,)

    def logits(self, plans: Bools) -> Floats:
        return self.base + (self.effects @ plans.T).T

    def clicks(self, plans: Bools) -> Floats:
        """The expected number of targets who click under each of the `plans`."""
        return expit(self.logits(plans)).sum(axis=-1)

    def damage(self, plans: Bools) -> Floats:
        """The summed cost of the candidates whom each of the `plans` changes (the paper's DtNE)."""
        return np.einsum("...c,c->...", plans != self.shown, self.cost)


class Solver(Protocol):
    """A function, or a class whose objects can be called. `greedy` is one."""

    def __call__(self, problem: Problem, gammas: ArrayLike) -> Bools:
        """For each of the `gammas`, a plan for the `problem` with high clicks − gamma × damage.

        The shape is (gammas, candidates).
        """


def load_solver(plugin: Plugin) -> Solver:
    """A user's solver, with each of its answers checked."""
    found = load(plugin)
    if not callable(solve := found() if isinstance(found, type) else found):
        raise InputError(f"The solver {name_of(plugin)} needs a method __call__(problem, gammas).")

    def checked(problem: Problem, gammas: ArrayLike) -> Bools:
        gammas = np.array(gammas, dtype=float, ndmin=1)
        plans, shape = np.asarray(solve(problem, gammas)), (len(gammas), len(problem.shown))
        if plans.shape != shape or not np.isin(plans, (0, 1)).all():
            raise InputError(
                f"The solver {name_of(plugin)} must return booleans of shape (gammas, candidates), "
                f"here {shape}, but gave {plans.dtype} of shape {plans.shape}."
            )
        return plans.astype(bool)

    return checked
