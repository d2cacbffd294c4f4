"""Steering over many rounds: how a group evolves, and the schedule that serves it best."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from prsn.arrays import Bools, Floats
from prsn.beyond.climb import climb
from prsn.solve.budget import ROUNDING
from prsn.solve.problem import Problem

ROUNDS, AFTER = 10, 10  # rounds of steering, and later ones in which clicks are scored
FUTURES = 200  # runs of the later rounds that a score averages over


class Dynamics(NamedTuple):
    """How a group of a `Problem` evolves. Plans have shape (rounds, candidates).

    ::

        influence_t = keep × influence_(t−1) + effects @ (plan_t × fresh^(earlier showings))
        logit_t     = base + influence_t + shift × Σ_(earlier rounds) (click − σ(base))
    """

    keep: float  #: the share of influence that lasts into the next round
    fresh: float  #: a neighbour's response to a showing, as a share of that to the one before
    shift: float  #: how far a wholly unexpected click moves a target's logit, for good

    def doses(self, plans: Bools) -> Floats:
        return plans * self.fresh ** (np.cumsum(plans, axis=0) - plans)

    def fading(self, rounds: int) -> Floats:
        """Entry (t, r) is the share of round r's influence that is left in round t."""
        lag = np.subtract.outer(np.arange(rounds), np.arange(rounds))
        return np.tril(self.keep ** np.abs(lag))

    def logits(
        self, problem: Problem, plans: Bools, click: Callable[[int, Floats], Floats]
    ) -> Floats:
        """Each round's logits, where ``click(round, chances)`` says who clicks in it."""
        heard = self.fading(len(plans)) @ (problem.effects @ self.doses(plans).T).T
        usual, taste, logits = expit(problem.base), problem.base, []
        for now, influence in enumerate(heard):
            logits.append(taste + influence)
            taste = taste + self.shift * (click(now, expit(logits[-1])) - usual)
        return np.stack(np.broadcast_arrays(*logits))


def play(
    truth: Problem,
    dynamics: Dynamics,
    choose: Callable[[Bools, Bools], Bools],
    rng: np.random.Generator,
    rounds: int = ROUNDS,
) -> tuple[float, Bools]:
    """The extra clicks in the `AFTER` rounds that follow steering, and the plans that were used.

    ``choose(plans so far, clicks so far)`` gives each round's plan. The same luck decides the
    clicks with and without steering, which takes most of the noise from their difference.
    """
    n_targets, today = len(truth.base), np.tile(truth.shown, (rounds + AFTER, 1))
    luck = [*rng.random((rounds, n_targets)), *rng.random((AFTER, FUTURES, n_targets))]

    def chances(plans: Bools) -> Floats:
        return expit(dynamics.logits(truth, plans, lambda now, chance: luck[now] < chance))

    plans, clicks = today.copy(), np.zeros((rounds, n_targets), bool)
    for now in range(rounds):
        plans[now] = choose(plans[:now], clicks[:now])
        clicks[now] = luck[now] < chances(plans[: now + 1])[now]
    return float((chances(plans) - chances(today))[rounds:].sum() / FUTURES), plans[:rounds]


def schedule(
    problem: Problem,
    dynamics: Dynamics,
    budget: float,
    past: Bools | None = None,
    clicks: Bools | None = None,
    rounds: int = ROUNDS,
    first: float = np.inf,
) -> Bools:
    """Plans for the rounds that remain after the `past` ones, in which there were these `clicks`.

    Flips, each of one candidate in one round, are taken by their lasting gain per cost. Those
    of the next round may cost `first` at most.
    """
    done, ties = 0 if past is None else len(past), problem.effects.tocoo()
    plans, steered = np.tile(problem.shown, (rounds + AFTER, 1)), slice(done, rounds)
    plans[:done] = problem.shown if past is None else past
    fading, by_candidate = dynamics.fading(len(plans)), problem.effects.T.tocsr()
    cells = (np.arange(rounds - done)[:, None] * len(problem.shown) + ties.col).ravel()

    def expected(now: int, chance: Floats) -> Floats:
        return chance if clicks is None or now >= done else 1.0 * clicks[now]

    def gains(flips: Bools) -> Floats:
        plans[steered] = problem.shown ^ flips
        logits = dynamics.logits(problem, plans, expected)
        chances = expit(logits)
        # Backwards in time: a click counts if it comes late, and shifts every later logit.
        slopes = np.maximum(chances * (1 - chances), 1e-12)
        worth, later = np.zeros_like(logits), 0.0
        for now in reversed(range(done, len(plans))):
            worth[now] = ((now >= rounds) + dynamics.shift * later) * slopes[now]
            later = later + worth[now]
        worth = fading.T @ worth  # of adding 1 to a target's influence in each round
        way = np.where(plans[steered], -1.0, 1.0)
        dose = way * dynamics.fresh ** (np.cumsum(plans, axis=0) - plans)[steered]
        # The worth is a slope, so allow for the bend of σ in the round of the flip.
        rise = expit(logits[steered, ties.row] + dose[:, ties.col] * ties.data)
        rise = (rise - chances[steered, ties.row]) * (worth / slopes)[steered, ties.row]
        direct = np.bincount(cells, rise.ravel(), flips.size).reshape(flips.shape)
        used = dynamics.doses(plans) * (by_candidate @ worth.T).T
        tired = (used.sum(axis=0) - np.cumsum(used, axis=0))[steered]  # showings after this one
        gain = direct + (dynamics.fresh**way - 1) * tired
        gain[0] *= problem.cost <= first * ROUNDING - problem.cost @ flips[0]
        return gain

    return problem.shown ^ climb(gains, np.tile(problem.cost, (rounds - done, 1)), budget)
