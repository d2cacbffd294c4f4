"""A generated world ten times the size of Epinions."""

import numpy as np

from prsn.network.log import Log, random_split
from prsn.simulate.communities import village
from prsn.simulate.exposure import label
from prsn.simulate.world import World


def large_world() -> tuple[World, Log]:
    """A large village supplies skewed degrees and exposures; random embeddings supply clicks."""
    rng = np.random.default_rng(0)
    data = village(120_000, 110_000, ratings_per_user=31, edges_per_user=11)
    users, items = (
        np.c_[np.full(n, 1.6), rng.normal(0, 0.9, (n, 3))] for n in (data.n_users, data.n_items)
    )
    world = World(data.graph, users, items)
    unlabelled, split = np.zeros(len(data), bool), random_split(len(data), rng)
    log = Log(data.n_users, data.n_items, data.users, data.items, unlabelled, split)
    return world, label(log, world.logits(log), seed=0, sampled=True)
