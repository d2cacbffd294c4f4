"""Ratings with a trust network, cleaned as the PRSN paper cleans them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from prsn.arrays import Floats, Ints
from prsn.network.graph import Graph
from prsn.network.log import find_triples


@dataclass(frozen=True, eq=False)
class Ratings:
    """User ``users[r]`` gave ``stars[r]`` to item ``items[r]``."""

    graph: Graph
    n_items: int
    users: Ints
    items: Ints
    stars: Floats

    @classmethod
    def clean(cls, ratings: pd.DataFrame, trust: pd.DataFrame, core: int) -> Self:
        """Clean raw tables with columns (user, item, stars) and (user, neighbor).

        Keeps the first of repeated ratings, then drops users and items with fewer than `core`
        ratings until none is left to drop. An edge stays if both of its ends do. Users and
        items are numbered in ascending order of their ids.
        """
        ratings = ratings.drop_duplicates(["user", "item"])
        while True:
            counts = [ratings.groupby(key)[key].transform("size") for key in ("user", "item")]
            enough = np.minimum(*counts) >= core
            if enough.all():
                break
            ratings = ratings[enough]
        users, user_ids = pd.factorize(ratings["user"], sort=True)
        items, item_ids = pd.factorize(ratings["item"], sort=True)
        u, v = (user_ids.get_indexer(trust[end]) for end in ("user", "neighbor"))
        known = (u >= 0) & (v >= 0)
        graph = Graph.from_edges(u[known], v[known], len(user_ids))
        return cls(graph, len(item_ids), users, items, ratings["stars"].to_numpy(float))

    @property
    def n_users(self) -> int:
        return self.graph.n_users

    def __len__(self) -> int:
        return len(self.users)

    def influential(self) -> int:
        """The number of triples (u, v in N(u), i) in which both u and v rated i."""
        return len(find_triples(self.users, self.items, self.graph).rows)
