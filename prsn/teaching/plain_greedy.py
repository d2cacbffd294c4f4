"""The greedy search written plainly: the fast kernel's specification and its yardstick."""

import torch

from prsn.arrays import Bools
from prsn.solve.greedy import MIN_GAIN, TIE
from prsn.solve.problem import Problem


def reference_greedy(problem: Problem, gamma: float) -> Bools:
    """One gamma at a time, with every gain recomputed at every step."""
    effects = torch.tensor(problem.effects.toarray(), dtype=torch.float64)
    base, cost = torch.tensor(problem.base), torch.tensor(problem.cost)
    plan = torch.tensor(problem.shown)
    locked = torch.zeros_like(plan)
    while not locked.all():
        logits = base + effects @ plan.double()
        after_flip = logits[:, None] + effects * torch.where(plan, -1.0, 1.0)
        gain = (after_flip.sigmoid() - logits.sigmoid()[:, None]).sum(dim=0) - gamma * cost
        gain[locked] = -torch.inf
        if gain.max() <= MIN_GAIN:
            break
        best = torch.nonzero(gain >= gain.max() - TIE)[0]
        plan[best], locked[best] = ~plan[best], True
    return plan.numpy()
