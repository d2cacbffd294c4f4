"""Simulated annealing for a campaign, whose cap makes items trade users with each other."""

import numba
import numpy as np

from prsn.arrays import Bools, Floats, Ints

type Rows = tuple[Ints, Ints, Floats]  # a sparse matrix as (indptr, indices, data)

HOT, COLD = 0.15, 0.005  # temperatures, as shares of a typical gain
CONTROL = 0.3  # how quickly the price of damage follows the spending


def anneal(
    by_candidate: Rows,
    logits: Floats,
    cost: Floats,
    budget: float,
    users: Ints,
    cap: int,
    sweeps: int,
) -> Bools:
    """The best affordable flips seen, starting from none, with at most `cap` for each user."""
    starts, targets, effects = by_candidate
    chances = 1 / (1 + np.exp(-logits.clip(-500, 500)))
    rises = 1 / (1 + np.exp(-(logits[targets] + effects).clip(-500, 500))) - chances[targets]
    gains = np.bincount(np.repeat(np.arange(len(cost)), np.diff(starts)), rises, len(cost))
    best, hopeful = np.zeros(len(cost), bool), (gains > 0) & (cost <= budget)
    if hopeful.any():
        order = np.flatnonzero(hopeful)[np.argsort((cost[hopeful] + 1e-12) / gains[hopeful])]
        bought = order[: 1 + np.searchsorted(np.cumsum(cost[order]), budget)]
        price = np.median(gains[bought] / (cost[bought] + 1e-12)).clip(max=1e9) / 4
        heat = gains[bought].mean() * np.geomspace(HOT, COLD, sweeps)
        held = np.full((users.max() + 1, min(cap, int(np.bincount(users).max()))), -1)
        state = logits.copy(), chances, best.copy(), held
        luck = np.random.default_rng(0).logistic(size=len(cost) + 2**16)
        _anneal(by_candidate, state, cost, budget, users, price, heat, luck, best)
    return best


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _anneal(
    by_candidate: Rows,
    state: tuple[Floats, Floats, Bools, Ints],
    cost: Floats,
    budget: float,
    users: Ints,
    price: float,
    heat: Floats,
    luck: Floats,
    best: Bools,
) -> None:
    """Offer each flip in turn, and take it if clicks − price × damage rises, give or take luck.

    A user has a slot in `held` for each change allowed. If all are full, a flip pushes one out.
    """
    (starts, targets, effects), (logits, chances, flipped, held) = by_candidate, state
    spent = won = record = 0.0
    for sweep in range(len(heat)):
        for c in range(len(cost)):
            user, slot = users[c], (sweep + c) % held.shape[1]
            for k in range(held.shape[1]):
                if held[user, k] == (c if flipped[c] else -1):
                    slot = k
            moves = (held[user, slot], -1.0), (-1 if flipped[c] else c, 1.0)
            gain = extra = 0.0
            for moved, way in moves:  # two items of one user share no target
                if moved >= 0:
                    extra += way * cost[moved]
                    for e in range(starts[moved], starts[moved + 1]):
                        after = logits[targets[e]] + way * effects[e]
                        gain += 1 / (1 + np.exp(-after)) - chances[targets[e]]
            if gain - price * extra <= heat[sweep] * luck[c + sweep * 40503 % 2**16]:
                continue
            held[user, slot], spent, won = moves[1][0], spent + extra, won + gain
            for moved, way in moves:
                if moved >= 0:
                    flipped[moved] = way > 0
                    for e in range(starts[moved], starts[moved + 1]):
                        logits[targets[e]] += way * effects[e]
                        chances[targets[e]] = 1 / (1 + np.exp(-logits[targets[e]]))
        if spent <= budget and won > record:
            record = won
            for c in range(len(cost)):
                best[c] = flipped[c]
        price *= np.exp(CONTROL * min(spent / (budget + 1e-300) - 1, 1.0))
