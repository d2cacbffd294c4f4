"""The paper's greedy search, for a whole sweep of gammas at once."""

import math

import numba
import numpy as np
from numpy.typing import ArrayLike

from prsn.arrays import Bools, Floats, Ints
from prsn.errors import InputError
from prsn.solve.problem import Problem

GAMMAS = np.array([0, *(float(f"{m}e{power}") for power in range(-3, 7) for m in range(1, 10))])
MIN_GAIN = 1e-7  # stands for the authors' float32, in which smaller gains vanish
TIE = 1e-12  # gains this close are equal, and the first candidate wins
SAFE_EXPONENT = 300.0  # two exponentials of this size can be multiplied
LOCKED = -np.inf

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")


def greedy(problem: Problem, gammas: ArrayLike = GAMMAS) -> Bools:
    """For each gamma, search for the plan that maximises clicks − gamma × damage.

    The search starts from today's plan, takes the best single flip, locks it, and stops when no
    flip gains more than `MIN_GAIN`. Returns the plans, shape (gammas, candidates). The kernel
    releases the interpreter's lock, so problems run in parallel on threads.

    Args:
        problem: The targets, the candidates and their costs.
        gammas: The prices of damage. By default the paper's 91.

    >>> prsn.greedy(SIX_PEOPLE, gammas=[0, 1]).astype(int).tolist()
    [[1, 1, 0, 1], [0, 1, 0, 0]]
    """
    effects, logits = problem.effects, problem.logits(problem.shown).astype(float)
    effects.sum_duplicates()  # the kernel expects one entry for a target and a candidate
    steps = effects.data * np.where(problem.shown, -1.0, 1.0)[effects.indices]
    gammas, cost = np.array(gammas, dtype=float, ndmin=1), problem.cost.astype(float)
    if not np.isfinite(logits.sum() + steps.sum() + cost.sum() + gammas.sum()):
        raise InputError("The logits, effects, costs and gammas of a problem must be finite.")
    starts, columns = effects.indptr.astype(np.uint32), effects.indices.astype(np.uint32)
    # σ has slope at most ¼, so a flip never gains more than its reach.
    reach = np.bincount(effects.indices, steps.clip(0) / 4, len(cost)).astype(float)
    flipped = np.zeros((len(gammas), len(cost)), bool)
    _sweep(logits, starts, columns, steps, reach, cost, gammas, flipped)
    return problem.shown ^ flipped


def separately(reward: Floats, shown: Bools, cost: Floats, gammas: ArrayLike = GAMMAS) -> Bools:
    """The plans that maximise Σ reward × plan − gamma × damage, one candidate at a time."""
    return shown ^ (
        np.where(shown, -reward, reward) - np.outer(np.asarray(gammas), cost) > MIN_GAIN
    )


# The kernels use plain loops and few kinds of array: numba compiles each NumPy call anew.
# Unsigned indices spare it the check for negative ones.
@kernel
def _sweep(
    logits: Floats,
    starts: Ints,
    columns: Ints,
    steps: Floats,
    reach: Floats,
    cost: Floats,
    gammas: Floats,
    flipped: Bools,
) -> None:
    """Mark who flips at each gamma. Entry e's flip adds `steps[e]` to its target's logit."""
    decay, kept_steps, kept_decay = np.empty(len(steps)), np.empty(len(steps)), np.empty(len(steps))
    kept_starts, kept_columns = np.empty(len(starts), np.uint32), np.empty(len(steps), np.uint32)
    now, gain, place = np.empty(len(logits)), np.empty(len(cost)), np.empty(len(cost), np.int64)
    for entry in range(len(steps)):
        decay[entry] = math.exp(-steps[entry])
    for row in range(len(gammas)):
        # Leave out those whose price exceeds their reach: at a large gamma, nearly everyone.
        n_hopeful = size = kept_starts[0] = 0
        for c in range(len(cost)):
            gain[n_hopeful] = -gammas[row] * cost[c]
            place[c] = n_hopeful if reach[c] + gain[n_hopeful] > MIN_GAIN else -1
            n_hopeful += place[c] >= 0
        if n_hopeful == 0:
            continue
        for target in range(len(logits)):
            for entry in range(starts[target], starts[target + 1]):
                kept_steps[size], kept_decay[size] = steps[entry], decay[entry]
                kept_columns[size] = place[columns[entry]]
                size += place[columns[entry]] >= 0
            kept_starts[target + 1], now[target] = size, logits[target]
        _search(now, kept_starts, kept_columns, kept_steps, kept_decay, gain[:n_hopeful])
        for c in range(len(cost)):
            flipped[row, c] = place[c] >= 0 and gain[place[c]] == LOCKED


@kernel
def _search(
    logits: Floats, starts: Ints, columns: Ints, steps: Floats, decay: Floats, gain: Floats
) -> None:
    """Flip until nothing gains. `gain` starts as minus each price, and ends `LOCKED` if flipped."""
    # Chain together the entries of each candidate, so that a flip finds its targets.
    head, moved = np.empty(len(gain), np.int64), np.empty(len(logits), np.int64)
    link, owner = np.empty(len(steps), np.int64), np.empty(len(steps), np.int64)
    share = np.empty(len(steps))  # each entry's part of its candidate's gain
    head[:], n_moved, huge = -1, len(logits), False
    for target in range(len(logits)):
        moved[target] = target
        for entry in range(starts[target], starts[target + 1]):
            owner[entry], link[entry], head[columns[entry]] = target, head[columns[entry]], entry
            share[entry] = 0
            huge |= abs(steps[entry]) > SAFE_EXPONENT

    while True:
        # Only the gains of the candidates whom a moved target trusts are out of date.
        for position in range(n_moved):
            target = moved[position]
            logit = logits[target]
            against = math.exp(min(-logit, SAFE_EXPONENT + 100))
            now = 1 / (1 + against)
            for entry in range(starts[target], starts[target + 1]):
                # σ(x + d) = 1 / (1 + exp(−x) exp(−d)), which needs no new exponential.
                odds = math.exp(-logit - steps[entry]) if huge else against * decay[entry]
                rise = 1 / (1 + odds) - now
                gain[columns[entry]] += rise - share[entry]
                share[entry] = rise
        best = _best(gain)
        if best < 0:
            return
        gain[best], n_moved, flip = LOCKED, 0, head[best]
        while flip >= 0:
            logits[owner[flip]] += steps[flip]
            moved[n_moved], n_moved, flip = owner[flip], n_moved + 1, link[flip]


@kernel
def _best(gain: Floats) -> int:
    """The first of the largest gains, or −1 if it is too small. Both loops compile to SIMD."""
    bits, top = gain.view(np.int64), 0  # positive floats are ordered as their bits are
    for place in range(len(bits)):
        top = max(top, bits[place])
    largest = np.int64(top).view(np.float64)
    if largest <= MIN_GAIN:
        return -1
    first = beyond = np.int32(len(gain))
    for place in range(len(gain)):
        first = min(first, np.int32(place) if gain[place] >= largest - TIE else beyond)
    return int(first)
