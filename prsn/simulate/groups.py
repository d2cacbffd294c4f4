"""Choosing target items, and a group of target users for each."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from prsn.arrays import Bools, Ints, stream
from prsn.simulate.world import NEUTRAL, World

N_GROUPS = 1000
SPARE = 10  # an item qualifies with more than size + SPARE eligible users


class Group(NamedTuple):
    item: int
    targets: Ints


def eligibility(world: World, threshold: float) -> Callable[[int], Bools]:
    """For an item, who has a neighbour with e_v·e_i > 3 while e_u·e_i − 3 < threshold."""
    trusts = world.graph.matrix()

    def eligible(item: int) -> Bools:
        interest = world.users @ world.items[item] - NEUTRAL
        return (trusts @ (interest > 0).astype(np.float32) > 0) & (interest < threshold)

    return eligible


def draw_groups(world: World, size: int, threshold: float = 1, *, seed: int) -> Iterator[Group]:
    """Yield one random group for each qualifying item, or single eligible pairs at size 1."""
    rng = stream(seed, "groups")
    n_users, n_items = len(world.users), len(world.items)
    eligible = eligibility(world, threshold)
    if size == 1:
        eligible, n_pairs = cache(eligible), n_users * n_items
        for pair in rng.choice(n_pairs, min(n_pairs, 200 * N_GROUPS), replace=False):
            user, item = divmod(int(pair), n_items)
            if eligible(item)[user]:
                yield Group(item, np.array([user]))
        return
    for item in rng.permutation(n_items).tolist():
        users = np.flatnonzero(eligible(item))
        if len(users) > size + SPARE:
            yield Group(item, rng.choice(users, size, replace=False))


def released_groups(world: World, size: int, threshold: float = 1) -> Iterator[Group]:
    """The same rule in the authors' order of random draws, which lists every eligible pair."""
    rng = np.random.RandomState(0)
    every_item = range(len(world.items))
    items, users = np.argwhere(list(map(eligibility(world, np.inf), every_item))).T
    order = rng.permutation(len(items))
    items, users = items[order], users[order]
    below = np.array(list(map(eligibility(world, threshold), every_item)))[items, users]
    items, users = items[below], users[below]
    if size == 1:
        yield from (Group(int(item), users[row : row + 1]) for row, item in enumerate(items))
        return
    counts = np.bincount(items)
    by_item = np.argsort(items.astype(np.int16), kind="stable")
    users_of = np.split(users[by_item], np.cumsum(counts))
    for item in rng.permutation(np.flatnonzero(counts > size + SPARE)).tolist():
        yield Group(item, rng.choice(users_of[item], size, replace=False))
