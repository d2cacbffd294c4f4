"""The steering problem: all that a solver may know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import block_diag, csr_array
from scipy.special import expit

from prsn.arrays import Bools, Floats, Ints, number
from prsn.errors import InputError
from prsn.io.plugins import Plugin, load, name_of


class Campaign(NamedTuple):
    """Each candidate of a campaign is a pair of a user and an item, both numbered from 0."""

    users: Ints
    items: Ints
    cap: int  #: the most changes for one user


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
    campaign: Campaign | None = None  #: set by `joined`

    @classmethod
    def joined(cls, parts: Sequence["Problem"], users: Sequence[Ints], cap: int | None) -> Self:
        """A campaign: the problems of several items as one, for `best_plan` and `certify`.

        Args:
            parts: One for each item. Their targets and candidates follow each other in this order.
            users: For each part, who its candidates are.
            cap: The most items for which one user may be changed, or None for no limit.
        """
        if cap is not None and cap < 1:
            raise InputError(f"The cap must be 1 or more, not {cap}.")
        base, shown, cost = (
            np.concatenate([getattr(each, name) for each in parts])
            for name in ("base", "shown", "cost")
        )
        items = np.repeat(np.arange(len(parts)), [len(each.cost) for each in parts])
        campaign = Campaign(
            number(np.concatenate(users)), items, len(parts) if cap is None else cap
        )
        effects = csr_array(block_diag([each.effects for each in parts]))
        return cls(base, effects, shown, cost, campaign)

    def only(self, free: Bools) -> "Problem":
        """The problem of the `free` candidates, when all others stay as they are today."""
        base, campaign = self.logits(self.shown & ~free), self.campaign
        if campaign:
            campaign = Campaign(campaign.users[free], campaign.items[free], campaign.cap)
        return Problem(base, self.effects[:, free], self.shown[free], self.cost[free], campaign)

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
