"""The best plan within a budget, with a proof: a mixed-integer program solved by HiGHS."""

import time
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.special import expit

from prsn.arrays import Bools, Floats
from prsn.solve.budget import ROUNDING, best_plan, flip_effects
from prsn.solve.problem import Problem

FIRST_KNOTS = np.array([-6, -4, -3, -2, -1, 0, 0.6, 1, 1.4, 1.8, 2.2, 2.6, 3, 3.5, 4, 5, 6, 8])


class Certificate(NamedTuple):
    """A plan, its extra clicks over today, and a bound that no plan within the budget exceeds."""

    plan: Bools
    extra_clicks: float
    bound: float


def certify(
    problem: Problem, budget: float, *, gap: float = 1e-3, seconds: float = 10.0
) -> Certificate:
    """Improve on the fast solver until the plan is within `gap` of the bound, or time is up.

    Each target's σ is replaced by a broken line that lies above it, so the program's bound also
    bounds the true objective. Each round adds knots at the logits of the last plan, where the
    line then touches σ.

    Args:
        problem: The targets, the candidates and their costs.
        budget: The most damage allowed.
        gap: The shortfall that is good enough, as a share of the extra clicks.
        seconds: The time limit. The bound holds even when it is reached.

    Returns:
        The `plan`, its `extra_clicks` over today, and a `bound` that no plan exceeds.

    >>> round(float(prsn.certify(SIX_PEOPLE, budget=0.5).extra_clicks), 2)
    0.73
    """
    deadline = time.perf_counter() + seconds
    plan = latest = best_plan(problem, budget)
    today = float(problem.clicks(problem.shown))
    changes, budget = flip_effects(problem), min(budget * ROUNDING, 2 * float(problem.cost.sum()))
    low, high = (
        problem.logits(problem.shown) + sign * _reach(sign * changes, problem.cost, budget)
        for sign in (-1, 1)
    )
    knots = [np.r_[a, b, FIRST_KNOTS.clip(a, b)] for a, b in zip(low, high, strict=True)]
    extra, bound = float(problem.clicks(plan)) - today, float(expit(high).sum()) - today
    while bound - extra > gap * extra + 1e-6 and (left := deadline - time.perf_counter()) > 0:
        knots = [np.union1d(k, z) for k, z in zip(knots, problem.logits(latest), strict=True)]
        options = {"time_limit": left, "mip_rel_gap": gap / 2}
        flips, ceiling = _solve(problem, changes, budget, knots, options)
        bound = min(bound, ceiling)
        if flips is None or np.array_equal(problem.shown ^ flips, latest):
            break
        latest = problem.shown ^ flips
        if problem.damage(latest) <= budget and problem.clicks(latest) - today > extra:
            plan, extra = latest, float(problem.clicks(latest)) - today
    return Certificate(plan, extra, max(bound, extra))


def envelope(knots: Floats) -> tuple[Floats, Floats]:
    """The corners (x, y) of a broken line that touches σ at sorted knots and is never below it.

    σ is convex left of 0, where chords lie above it, and concave right of 0, where tangents do.
    """
    x = np.union1d(knots, np.clip(0, knots[0], knots[-1]))
    a, b = x[x >= 0][:-1], x[x >= 0][1:]
    slope_a, slope_b = expit(a) * expit(-a), expit(b) * expit(-b)
    lift = expit(-a) - expit(-b) - slope_b * (b - a)  # of the tangent at b, over the curve at a
    crossing = np.clip(a + lift / np.maximum(slope_a - slope_b, 1e-300), a, b)
    left = x[: max(1, np.sum(x <= 0))]
    return (
        np.r_[left, crossing, b[-1:]],
        np.r_[expit(left), expit(a) + slope_a * (crossing - a), expit(b[-1:])],
    )


def _reach(changes: sparse.csr_array, cost: Floats, budget: float) -> Floats:
    """The most that each logit can rise if the whole budget serves it: a fractional knapsack."""
    reach = np.zeros(changes.shape[0])
    for target in range(len(reach)):
        row = slice(*changes.indptr[target : target + 2])
        rise, price = changes.data[row], cost[changes.indices[row]]
        useful = np.flatnonzero((rise > 0) & (price <= budget))
        order = useful[np.argsort(price[useful] / rise[useful])]
        spent, risen = (np.r_[0, np.cumsum(values[order])] for values in (price, rise))
        reach[target] = np.interp(budget, spent, risen)
    return reach


def _solve(
    problem: Problem,
    changes: sparse.csr_array,
    budget: float,
    knots: list[Floats],
    options: dict[str, float],
) -> tuple[Bools | None, float]:
    """Maximise the broken lines. Returns the flips found, if any, and a bound on extra clicks.

    The variables are the flips, the share of each segment that its target's logit has climbed,
    one gate for each convex segment, and a constant. A gate opens once its segment is full. It
    lets the logit into the next convex segment or, if there is none, into all the concave ones.
    """
    envelopes = [envelope(k) for k in knots]
    owner = np.repeat(np.arange(len(envelopes)), [len(x) - 1 for x, _ in envelopes])
    start, width, rise = np.hstack([(x[:-1], np.diff(x), np.diff(y)) for x, y in envelopes])
    convex = np.flatnonzero(start < 0)
    gate = np.searchsorted(convex, np.arange(len(owner))) - 1  # the last one before a segment
    gated = np.flatnonzero(np.r_[owner[convex], -1][gate] == owner)
    segments, gates = (sparse.eye_array(n, format="csr") for n in (len(owner), len(convex)))
    climbed = sparse.csr_array(
        (width, (owner, np.arange(len(owner)))), (len(envelopes), len(owner))
    )
    floor_x, floor_y = np.transpose([(x[0], y[0]) for x, y in envelopes])
    headroom = sparse.csr_array((problem.logits(problem.shown) - floor_x)[:, None])
    affordable = problem.cost <= budget
    share = np.where(affordable, problem.cost, 0) / (budget or 1)
    spending = sparse.csr_array(share[None])
    if problem.campaign:
        users, _, cap = problem.campaign
        changed = sparse.csr_array((np.ones(len(users)), (users, np.arange(len(users)))))
        spending = sparse.vstack([spending, changed[changed.sum(axis=1) > cap] / cap])
    rows = sparse.block_array(  # each row is at most 0
        [
            [spending, None, None, sparse.csr_array(-np.ones((spending.shape[0], 1)))],
            [-changes, climbed, None, -headroom],
            [None, -segments[convex], gates, None],
            [None, segments[gated], -gates[gate[gated]], None],
        ]
    )
    sizes = len(share), len(owner), len(convex), 1
    constant = floor_y.sum() - problem.clicks(problem.shown)
    result = milp(
        -np.r_[np.zeros(len(share)), rise, np.zeros(len(convex)), constant],
        integrality=np.repeat([1, 0, 1, 0], sizes),
        bounds=Bounds(np.repeat([0, 0, 0, 1], sizes), np.r_[affordable, np.ones(sum(sizes[1:]))]),
        constraints=LinearConstraint(rows, ub=0),
        options=options,
    )
    if result.x is None:
        return None, np.inf
    return result.x[: len(share)] > 0.5, -result.mip_dual_bound
