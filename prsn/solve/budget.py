"""The best plan within a hard budget of damage, and the frontier over all budgets."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from prsn.arrays import Bools, Floats, Ints
from prsn.errors import InputError
from prsn.solve.annealing import Rows, anneal
from prsn.solve.greedy import MIN_GAIN, greedy
from prsn.solve.problem import Campaign, Problem

STEPS = 3000
ROUNDING = 1 + 1e-12  # so that three costs of 0.1 fit a budget of 0.3


def best_plan(problem: Problem, budget: float) -> Bools:
    """The plan with the most clicks found within a hard budget, shape (candidates,).

    Args:
        problem: The targets, the candidates and their costs.
        budget: The most damage allowed. In a campaign it covers all items, and the plan is at
            least as good as `split_evenly`.

    >>> prsn.best_plan(SIX_PEOPLE, budget=0.5).tolist()
    [True, True, False, False]
    """
    starts = [split_evenly(problem, budget)] if problem.campaign else []
    return frontier(problem, [budget], starts=starts)[0]


def split_evenly(problem: Problem, budget: float) -> Bools:
    """A campaign's plan if each item in turn gets an equal share, and users who are not used up."""
    assert problem.campaign
    (users, items, cap), plan = problem.campaign, problem.shown.copy()
    for item in (present := np.unique(items)):
        free = (items == item) & (np.bincount(users, plan != problem.shown)[users] < cap)
        part = problem.only(free)
        reached = np.diff(part.effects.indptr) > 0
        alone = Problem(part.base[reached], part.effects[reached], part.shown, part.cost)
        plan[free] = best_plan(alone, budget / len(present))
    return plan


def frontier(
    problem: Problem, budgets: ArrayLike, *, steps: int = STEPS, starts: Sequence[Bools] = ()
) -> Bools:
    """The best plan found for each budget, shape (budgets, candidates).

    Each search starts from the best affordable plan so far: one from the paper's sweep, or the
    answer for a smaller budget. So it never does worse than the sweep, and more budget never
    buys fewer clicks. A campaign starts from simulated annealing in place of the sweep.

    Args:
        problem: The targets, the candidates and their costs.
        budgets: Limits on damage, in any order.
        steps: The number of losing moves that the searches share between them.
        starts: Further plans to start from.
    """
    limits = np.array(budgets, dtype=float, ndmin=1) * ROUNDING
    if not (limits >= 0).all() or (problem.cost < 0).any():
        raise InputError("A budget and every cost must be zero or more.")
    changes, each = flip_effects(problem), np.arange(len(problem.cost))
    users, _, cap = problem.campaign or Campaign(each, each, 1)
    known = np.vstack([problem.shown, *starts, *([] if problem.campaign else greedy(problem))])
    useful = np.unique(changes.indices[changes.data > 0])  # no other flip can ever add a click
    by_target, cost = changes[:, useful], problem.cost[useful].astype(float)
    matrices = _rows(by_target), _rows(by_target.T.tocsr())
    plans = np.tile(problem.shown, (len(limits), 1))
    rng, owners, steps = (
        np.random.default_rng(0),
        users[useful].astype(np.int64),
        steps // len(limits),
    )
    if problem.campaign:
        today, annealed = problem.logits(problem.shown).astype(float), plans.copy()
        for plan, limit in zip(annealed, limits, strict=True):
            plan[useful] ^= anneal(matrices[1], today, cost, limit, owners, cap, steps // 3)
        known = np.vstack([known, annealed])
    clicks, damage = problem.clicks(known), problem.damage(known)
    for k in np.argsort(limits):
        start = known[np.argmax(np.where(damage <= limits[k], clicks, -1))]
        flipped, logits = (start != problem.shown)[useful], problem.logits(start).astype(float)
        tabu_turns = rng.integers(1, 12, steps)
        best = flipped.copy()
        spare = cap - np.bincount(owners, flipped).astype(np.int64)
        _walk(*matrices, logits, flipped, cost, limits[k], owners, spare, tabu_turns, best)
        plans[k, useful] ^= best
        known = np.vstack([known, plans[k]])
        clicks = np.append(clicks, problem.clicks(plans[k]))
        damage = np.append(damage, problem.damage(plans[k]))
    return plans


def flip_effects(problem: Problem) -> csr_array:
    """What departing from today's plan adds to each logit, shape (targets, candidates)."""
    return csr_array(problem.effects.multiply(np.where(problem.shown, -1.0, 1.0)))


def _rows(matrix: csr_array) -> Rows:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _walk(
    by_target: Rows,
    by_candidate: Rows,
    logits: Floats,
    flipped: Bools,
    cost: Floats,
    budget: float,
    owners: Ints,
    spare: Ints,
    tabu_turns: Ints,
    best: Bools,
) -> None:
    """Zigzag across the budget line, and keep in `best` the best affordable flips on the way.

    Under the line, take the flip with the best gain per cost; over it, undo the one with the
    worst. A candidate who has just moved is tabu for a few turns, so the walk cannot circle.
    Candidate c can flip only while her user, `owners[c]`, has changes to `spare`.
    """
    # Plain loops, since numba takes seconds to compile np.where or the copying of a slice.
    gain, tabu_until = np.empty(len(cost)), np.empty(len(cost), np.int64)
    price, per_cost, shares = np.empty(len(cost)), np.empty(len(cost)), np.empty(len(by_target[1]))
    gain[:], shares[:], spent = 0, 0, 0.0
    for c in range(len(cost)):
        price[c] = -cost[c] if flipped[c] else cost[c]  # what moving c adds to the spending
        per_cost[c], tabu_until[c] = 1 / (cost[c] + 1e-300), 0
        spent += cost[c] * flipped[c]
    for target in range(len(logits)):
        _update_gains(by_target, target, logits[target], flipped, shares, gain)
    behind, room = 0.0, budget - spent
    turn = losses = 0
    while losses < len(tabu_turns):
        move, rate, finish, lead = -1, -np.inf, -1, behind + MIN_GAIN
        for c in range(len(cost)):
            if gain[c] > lead and price[c] <= room and (flipped[c] or spare[owners[c]] > 0):
                finish, lead = c, gain[c]
            if gain[c] * per_cost[c] > rate and tabu_until[c] <= turn:
                undo = room < 0 or gain[c] > 0
                if undo if flipped[c] else room >= 0 and cost[c] <= budget and spare[owners[c]] > 0:
                    move, rate = c, gain[c] * per_cost[c]
        if finish >= 0:  # one move from here beats the best plan so far
            behind = lead
            for c in range(len(cost)):
                best[c] = flipped[c] != (c == finish)
        turn += 1
        if move < 0:
            losses += 1
            continue
        losses += gain[move] <= MIN_GAIN
        tabu_until[move] = turn + tabu_turns[turn % len(tabu_turns)]
        behind, room = behind - gain[move], room - price[move]
        spare[owners[move]] += 1 if flipped[move] else -1
        flipped[move], price[move] = not flipped[move], -price[move]
        starts, targets, effects = by_candidate
        for e in range(starts[move], starts[move + 1]):
            logits[targets[e]] += effects[e] if flipped[move] else -effects[e]
            _update_gains(by_target, targets[e], logits[targets[e]], flipped, shares, gain)


@numba.njit(cache=True, inline="always")
def _update_gains(
    by_target: Rows, target: int, logit: float, flipped: Bools, shares: Floats, gain: Floats
) -> None:
    """Recompute one target's share of the clicks that moving each of its candidates would gain."""
    starts, candidates, effects = by_target
    now = 1 / (1 + np.exp(-logit))
    for e in range(starts[target], starts[target + 1]):
        moved = logit - effects[e] if flipped[candidates[e]] else logit + effects[e]
        share = 1 / (1 + np.exp(-moved)) - now
        gain[candidates[e]] += share - shares[e]
        shares[e] = share
