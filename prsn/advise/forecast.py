"""Choosing plans with half of the posterior draws, and scoring them with the other half."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from prsn.advise.inputs import Prices
from prsn.arrays import Bools, Floats
from prsn.solve.budget import ROUNDING, STEPS, best_plan, flip_effects, frontier
from prsn.solve.neighborhood import Neighborhood
from prsn.solve.problem import Problem

# The draws vary the model's unknowns but not its form. These relative errors, below and above the
# estimate, stand for the form. A plan seeks out a model's flaws, so they mostly flatter it.
MODEL_ERROR = 0.35, 0.2
ATTEMPTS = 3
MIN_SIMILAR_ROWS = 20


class Support(NamedTuple):
    """The fewest and the most exposed neighbours of which the log has enough rows."""

    low: int
    high: int

    @classmethod
    def of(cls, doses: Floats) -> "Support":
        doses, edge = np.sort(doses), min(MIN_SIMILAR_ROWS, (len(doses) + 1) // 2)
        return cls(int(doses[edge - 1]), int(doses[-edge]))

    def holds(self, doses: Floats) -> Bools:
        return (self.low <= doses) & (doses <= self.high)


class Part(NamedTuple):
    """One item of a request."""

    item: int
    near: Neighborhood
    prices: Prices


class Forecast:
    """One steering problem for each posterior draw.

    A plan exploits the errors of whatever chose it. The prior shrinks the errors that come from
    the data, and the `judges`, which had no say in the plan, do not share the sampler's errors.
    No gain is claimed for a target whose exposed neighbours today lie outside the `support`.
    """

    def __init__(self, model: Any, parts: list[Part], support: Support, cap: int | None) -> None:
        def joined(owns: Iterable[Floats], effects: Iterable[Floats]) -> Problem:
            problems = [
                near.problem(own, effect, shown, np.nan_to_num(cost))
                for (_, near, (shown, cost)), own, effect in zip(parts, owns, effects, strict=True)
            ]
            users = [part.near.candidates for part in parts]
            return Problem.joined(problems, users, cap) if len(parts) > 1 else problems[0]

        owns = [model.own_draws(near.targets, item) for item, near, _ in parts]
        effects = [model.effect_draws(near.edges, item) for item, near, _ in parts]
        #: its logits count each target's exposed neighbours
        self.ties = joined(
            (np.zeros(own.shape[1]) for own in owns), (np.ones(e.shape[1]) for e in effects)
        )
        self.shown, self.support, half = self.ties.shown, support, len(owns[0]) // 2
        self.supported = support.holds(self.ties.logits(self.shown))
        counted = np.split(self.supported, np.cumsum([own.shape[1] for own in owns]))
        for k, part in enumerate(parts):
            effects[k] = effects[k] * np.repeat(counted[k], part.near.degree)
        self.planner = joined(
            *([each[:half].mean(axis=0) for each in term] for term in (owns, effects))
        )
        self.draws = [*map(joined, zip(*owns, strict=True), zip(*effects, strict=True))]
        self.judges = self.draws[half:]
        self._flips = [flip_effects(judge) for judge in self.judges]

    def plans(self, budgets: Floats, free: Bools) -> Bools:
        """The best plan for each of the rising budgets that changes only the `free` candidates.

        Changes that `_trim` drops are ruled out, and their money is spent again.
        """
        whole, free, tried = self.planner, free.copy(), [self.shown]
        for _ in range(ATTEMPTS):
            problem, plans = whole.only(free), np.tile(self.shown, (len(budgets), 1))
            if problem.campaign:  # a search takes far longer, so only one gets the full effort
                starts = [best_plan(problem, budgets[len(budgets) // 2])]
                plans[:, free] = frontier(problem, budgets, starts=starts)
            else:
                plans[:, free] = frontier(problem, budgets, steps=STEPS * len(budgets))
            tried += map(self._trim, plans)
            dropped = (plans != tried[-len(budgets) :]).any(axis=0)
            if not dropped.any():
                break
            free &= ~dropped
        known = np.array(tried)
        affordable = whole.damage(known) <= budgets[:, None] * ROUNDING**2
        return known[np.argmax(np.where(affordable, whole.clicks(known), -1), axis=1)]

    def _trim(self, plan: Bools) -> Bools:
        """Undo changes until each one gains, and no target is pushed past what the log has seen."""
        plan = plan.copy()
        while (changed := plan != self.shown).any():
            gain, dose = self.credit(plan), self.ties.logits(plan)
            drop = changed & (gain <= 0)
            for target in np.flatnonzero(self.supported & ~self.support.holds(dose)):
                friends = self.ties.effects[[target]].indices
                excess = int(dose[target] - np.clip(dose[target], *self.support))
                pushing = friends[changed[friends] & (plan[friends] == (excess > 0))]
                drop[pushing[np.argsort(gain[pushing])[: abs(excess)]]] = True
            if not drop.any():
                break
            plan ^= drop
        return plan

    def chances(self, plan: Bools) -> Floats:
        """Each target's probability of a click."""
        return np.mean([expit(judge.logits(plan)) for judge in self.judges], axis=0)

    def extra_clicks(self, plans: Bools) -> pd.DataFrame:
        """For each plan: extra_clicks over today, with a 90% interval from low to high."""
        gains = np.array([draw.clicks(plans) - draw.clicks(self.shown) for draw in self.draws])
        gains[:, (plans == self.shown).all(axis=1)] = 0  # exactly, whatever the order of the sums
        mean = gains[-len(self.judges) :].mean(axis=0)
        below, above = ndtri(0.95) * np.hypot(gains.std(axis=0), np.outer(MODEL_ERROR, mean))
        return pd.DataFrame({"extra_clicks": mean, "low": mean - below, "high": mean + above})

    def credit(self, plan: Bools) -> Floats:
        """Each candidate's share of the extra clicks: a target's rise is split by logit added."""
        shares = []
        for judge, flips in zip(self.judges, self._flips, strict=True):
            before, after = judge.logits(self.shown), judge.logits(plan)
            slope = (expit(after) - expit(before)) / np.where(after == before, 1, after - before)
            shares.append(slope @ flips)
        return np.mean(shares, axis=0) * (plan != self.shown)
