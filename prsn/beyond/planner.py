"""A planner that learns from each round's clicks, and then plans the rest again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from prsn.arrays import Bools, Floats
from prsn.beyond.rounds import ROUNDS, Dynamics, schedule
from prsn.solve.problem import Problem

# A log of one round says nothing about dynamics, so each is taken to lie anywhere from 0 to 1.
GUESS, LEVELS, SHIFT_SPREAD = Dynamics(0.5, 0.5, 0.5), (1 / 6, 1 / 2, 5 / 6), 12**-0.5
OPTIMISM = 0.15  # standard deviations that are added to an effect in the first round
PACE = 0.25  # the most of the remaining budget that one round spends, until few rounds are left
STEPS = 20


@dataclass(frozen=True, eq=False)
class Belief:
    """A normal belief about a `Problem`, with one unknown for each target and each candidate."""

    mean: Problem
    base_spread: Floats  #: standard deviations, shape (targets,)
    effect_spread: csr_array  #: the same for the effects. A candidate's entries err together.
    dynamics: Dynamics = GUESS

    @classmethod
    def of(cls, mean: Problem, draws: Sequence[Problem]) -> Self:
        """From a model's best guess and its posterior draws."""
        effects, spread = mean.effects, np.std([each.effects.data for each in draws], axis=0)
        spread = csr_array((spread, effects.indices, effects.indptr), effects.shape)
        return cls(mean, np.std([each.base for each in draws], axis=0), spread)

    def updated(self, plans: Bools, clicks: Bools) -> "Belief":
        """Given the targets' `clicks` under some rounds' `plans`.

        For known rates of fading and tiring this is a logistic regression, and the posterior is
        taken to be normal. The rates are averaged over a grid, weighted by their evidence.
        """
        grid = np.array([*product(LEVELS, LEVELS)])
        rates = softmax([self._regress(each, plans, clicks)[0] for each in grid]) @ grid
        _, z, spread = self._regress(rates, plans, clicks)
        own, shift, theirs = np.split(z, [n := len(self.base_spread), n + 1])
        effects = self.mean.effects + self.effect_spread * theirs
        mean = replace(
            self.mean, base=self.mean.base + self.base_spread * own, effects=effects.tocsr()
        )
        dynamics = Dynamics(
            rates[0], rates[1], max(0, self.dynamics.shift + SHIFT_SPREAD * shift[0])
        )
        left = self.base_spread * spread[:n], (self.effect_spread * spread[n + 1 :]).tocsr()
        return Belief(mean, *left, dynamics)

    def _regress(self, rates: Floats, plans: Bools, clicks: Bools) -> tuple[float, Floats, Floats]:
        """The log evidence, and the mode and spread of the standardised unknowns."""
        dynamics, (rounds, n) = Dynamics(rates[0], rates[1], self.dynamics.shift), clicks.shape
        offset = dynamics.logits(self.mean, plans, lambda now, _: 1.0 * clicks[now]).ravel()
        surprise, tried = clicks - expit(self.mean.base), np.flatnonzero(plans.any(axis=0))
        doses = dynamics.fading(rounds) @ dynamics.doses(plans)[:, tried]
        design = np.c_[
            np.tile(np.diag(self.base_spread), (rounds, 1)),
            SHIFT_SPREAD * (np.cumsum(surprise, axis=0) - surprise).ravel(),
            (doses[:, None] * self.effect_spread[:, tried].toarray()).reshape(rounds * n, -1),
        ]
        z, signs = np.zeros(design.shape[1]), 1 - 2 * clicks.ravel()
        # This curvature bounds the true one, so that no step overshoots.
        covariance = np.linalg.inv(design.T @ design / 4 + np.eye(len(z)))
        for _ in range(STEPS):
            z += covariance @ (design.T @ (clicks.ravel() - expit(offset + design @ z)) - z)
        misfit = np.logaddexp(0, signs * (offset + design @ z)).sum() + z @ z / 2
        mode, spread = np.zeros(n + 1 + plans.shape[1]), np.ones(n + 1 + plans.shape[1])
        known = np.r_[: n + 1, n + 1 + tried]
        mode[known], spread[known] = z, np.sqrt(np.diag(covariance))
        return np.linalg.slogdet(covariance)[1] / 2 - misfit, mode, spread


@dataclass(frozen=True, eq=False)
class Planner:
    """The method `adaptive`, to be given to `play`. It never spends more than the budget in all.

    While there is time to learn, it holds money back, and explores: a doubtful effect counts as a
    little better than its mean.
    """

    prior: Belief
    budget: float
    rounds: int = ROUNDS
    optimism: float = OPTIMISM

    def __call__(self, plans: Bools, clicks: Bools) -> Bools:
        belief = self.prior.updated(plans, clicks) if len(plans) else self.prior
        mean, hope = belief.mean, self.optimism * (1 - (len(plans) + 1) / self.rounds)
        effects = mean.effects + belief.effect_spread * np.where(mean.shown, -hope, hope)
        left = max(0, self.budget - float(mean.damage(plans).sum()))
        hopeful = replace(mean, effects=effects.tocsr())
        first = left * max(PACE, 1 / (self.rounds - len(plans)))
        return schedule(hopeful, belief.dynamics, left, plans, clicks, self.rounds, first)[0]
