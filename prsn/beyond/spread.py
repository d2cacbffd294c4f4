"""How one item spreads over several hops, and a plan that may use friends of friends."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from prsn.arrays import Bools, Floats, Ints
from prsn.beyond.climb import climb
from prsn.solve.budget import best_plan
from prsn.solve.problem import Problem

POLISHES = 2


@dataclass(frozen=True, eq=False)
class Spread:
    """A neighbour passes on her liking, and also how far others have moved her chance to click.

    ::

        logit_h(u) = own(u) + Σ_v o_v (effects[u, v] + ties[u, v] moved_h(v))
        moved_1    = 0,    moved_(h+1) = moved_h + relay_h (σ(logit_h) − σ(logit_(h−1)))

    Here logit_0 = own. A plan is a boolean array o over everyone, true for those shown the item.
    """

    own: Floats  #: shape (users,)
    effects: csr_array  #: shape (users, users)
    ties: csr_array  #: with the same entries as `effects`
    relays: tuple[float, ...]  #: one for each hop after the first

    def waves(self, shown: Bools) -> tuple[list[Floats], Floats]:
        """Everyone's logits after 0, 1, ... hops, and the last `moved`."""
        first, moved = self.own + self.effects @ shown, np.zeros(len(shown))
        logits = [self.own, first]
        for relay in self.relays:
            moved = moved + relay * (expit(logits[-1]) - expit(logits[-2]))
            logits.append(first + self.ties @ (shown * moved))
        return logits, moved

    def clicks(self, targets: Ints, shown: Bools) -> float:
        """The targets' expected clicks. They must be among the `shown`."""
        return float(expit(self.waves(shown)[0][-1][targets]).sum())

    def near(self, targets: Ints, shown: Bools) -> tuple[Floats, csr_array]:
        """The targets' logits, and what showing each user adds to them within two hops while the
        others stay as they are. Shapes (targets,) and (targets, users)."""
        (logits, moved), sign = self.waves(shown), np.where(shown, -1, 1)

        def heard(users: Ints) -> csr_array:
            effects = self.effects[users]
            effects.data += self.ties[users].data * moved[effects.indices]
            return effects

        direct = heard(targets)
        if not self.relays:
            return logits[-1][targets], direct
        between = np.unique(direct.indices[shown[direct.indices]])
        rises = heard(between)
        before, way = np.repeat(logits[-2][between], np.diff(rises.indptr)), sign[rises.indices]
        rises.data = way * (expit(before + way * rises.data) - expit(before))
        return logits[-1][targets], direct + self.relays[0] * self.ties[targets][:, between] @ rises

    def plan(self, targets: Ints, today: Bools, cost: Floats, budget: float) -> Bools:
        """The best plan found within the budget. `today` and `cost` cover everyone.

        One search climbs flip by flip, and sees each flip open new paths. The other starts from
        today. Both are then handed to `best_plan`, with the effects that hold near them.
        """
        today = today | (fixed := np.isin(np.arange(len(today)), targets))

        def gains(flips: Bools) -> Floats:
            logits, effects = self.near(targets, shown := today ^ flips)
            before = np.repeat(logits, np.diff(effects.indptr))
            after = before + np.where(shown[effects.indices], -1, 1) * effects.data
            return np.bincount(effects.indices, expit(after) - expit(before), len(today))

        plans = [today, today ^ climb(gains, np.where(fixed, np.inf, cost), budget)]
        for plan in plans[:2]:
            for _ in range(POLISHES):
                logits, effects = self.near(targets, plan)
                free = np.setdiff1d(effects.indices, targets)
                effects, plan = effects[:, free], plan[free]
                problem = Problem(logits - effects @ plan, effects, today[free], cost[free])
                plans.append(plan := today.copy())
                plan[free] = best_plan(problem, budget)
        return max(plans, key=lambda plan: self.clicks(targets, plan))
