"""Drawing an exposure log from a world, and labelling it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from prsn.arrays import Floats, Ints, row_dots, stream
from prsn.errors import InputError
from prsn.network.log import Log, random_split
from prsn.simulate.world import NEUTRAL, World


class Shares(NamedTuple):
    """The share of the log's rows that each source supplies."""

    uniform: float
    preference: float
    social: float


# The authors' shares. On Epinions they make far more influential triples than the real data has.
RELEASED_SHARES = {
    "ciao": Shares(0.1, 0.2, 0.7),
    "epinions": Shares(0.2, 0.6, 0.2),
    "filmtrust": Shares(0.2, 0.65, 0.15),
}


def draw_log(world: World, n_rows: int, shares: Shares, *, seed: int, sampled: bool = False) -> Log:
    """Draw distinct exposures from three sources, split them 80/10/10 and label them.

    *Uniform* rows show every user and every item equally often. *Preference* rows are drawn
    without replacement with weight σ(2 (e_u·e_i − 3)). *Social* rows are uniform over the pairs
    that a neighbour received from the first two sources. Who is shown what does not depend on beta.
    """
    log = draw_exposures(world, n_rows, shares, seed)
    return label(log, world.logits(log), seed=seed, sampled=sampled)


def draw_exposures(world: World, n_rows: int, shares: Shares, seed: int) -> Log:
    """Such a log, with no clicks yet."""
    rng = stream(seed, "exposures")
    n_users, n_items = len(world.users), len(world.items)
    if not 0 < n_rows <= n_users * n_items / 2:
        raise InputError(f"A log takes 1 to {n_users * n_items // 2} rows here, not {n_rows}.")
    n_uniform, n_social = round(shares.uniform * n_rows), round(shares.social * n_rows)

    def evenly(n: int) -> Ints:
        return rng.permutation(np.resize(rng.permutation(n), n_uniform))

    pairs = pd.unique(evenly(n_users) * n_items + evenly(n_items))
    while len(pairs) < n_rows - n_social:  # rejection sampling never builds all the weights
        users, items = rng.integers(n_users, size=n_rows), rng.integers(n_items, size=n_rows)
        weight = expit(2 * (row_dots(world.users[users], world.items[items]) - NEUTRAL))
        accepted = (users * n_items + items)[rng.random(n_rows) < weight]
        pairs = pd.unique(np.concatenate([pairs, accepted]))[: n_rows - n_social]

    shown = csr_array((np.ones(len(pairs), bool), np.divmod(pairs, n_items)), (n_users, n_items))
    reached = (world.graph.matrix().astype(bool) @ shown > shown).tocsr()
    reached.sort_indices()
    users, items = reached.nonzero()
    chosen = rng.choice(len(users), min(n_social, len(users)), replace=False)
    pairs = np.sort(np.concatenate([pairs, users[chosen].astype(int) * n_items + items[chosen]]))

    unlabelled, split = np.zeros(len(pairs), bool), random_split(len(pairs), rng)
    return Log(n_users, n_items, *np.divmod(pairs, n_items), unlabelled, split)


def label(log: Log, logits: Floats, *, seed: int, sampled: bool) -> Log:
    """Click exactly when logit > 0, as the authors do, or with probability σ(logit)."""
    noise = stream(seed, "clicks").logistic(size=len(log)) if sampled else 0.0
    return replace(log, clicks=logits + noise > 0)


def solve_shares(world: World, n_rows: int, influential: int) -> Shares:
    """Find the social share whose log has about `influential` triples.

    The uniform and preference sources divide the rest 1 to 3. The share is kept to thousandths.
    """

    def mix(social: float) -> Shares:
        return Shares((1 - social) / 4, 3 * (1 - social) / 4, social)

    tried = np.array([0, 0.05, 0.15, 0.4, 0.8])
    logs = (draw_exposures(world, n_rows, mix(social), seed=0) for social in tried)
    counts = [len(log.exposed_neighbors(world.graph).rows) for log in logs]
    return mix(round(float(np.interp(influential, counts, tried)), 3))
