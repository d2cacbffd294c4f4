"""`village`: a generated trust network with ratings, which needs no download."""

import numpy as np
import pandas as pd

from prsn.arrays import row_dots
from prsn.network.ratings import Ratings

TASTES = 4
LOCAL_TIES = 0.8  # the share of edges that stay inside a community
WORD_OF_MOUTH = 0.25  # the share of ratings of an item that a neighbour rated


def village(
    n_users: int = 600,
    n_items: int = 200,
    *,
    ratings_per_user: int = 32,
    edges_per_user: int = 6,
    community_size: int = 100,
    seed: int = 0,
) -> Ratings:
    """Generate communities whose members share tastes, with skewed degrees and popularity."""
    rng = np.random.default_rng(seed)
    community = np.arange(n_users) // community_size

    def skewed(n: int, spread: float, size: int) -> np.ndarray:
        weight = rng.lognormal(0, spread, n)
        return rng.choice(n, size, p=weight / weight.sum())

    n_edges = n_users * edges_per_user
    user, neighbor = skewed(n_users, 0.9, n_edges), skewed(n_users, 1.0, n_edges)
    next_door = (community[user] * community_size + neighbor % community_size) % n_users
    neighbor = np.where(rng.random(n_edges) < LOCAL_TIES, next_door, neighbor)

    n_ratings = n_users * ratings_per_user
    n_told = int(WORD_OF_MOUTH * n_ratings)
    rater = np.sort(skewed(n_users, 0.5, n_ratings - n_told))
    rated = skewed(n_items, 0.6, len(rater))
    edge = rng.integers(n_edges, size=n_told)
    first, last = (np.searchsorted(rater, neighbor[edge], side) for side in ("left", "right"))
    told = np.minimum(first + (rng.random(n_told) * (last - first)).astype(int), len(rater) - 1)
    rater, rated = np.concatenate([rater, user[edge]]), np.concatenate([rated, rated[told]])

    taste = rng.normal(size=(community[-1] + 1, TASTES))[community]
    taste = 0.6 * taste + 0.8 * rng.normal(size=(n_users, TASTES))
    traits = rng.normal(0, 0.4, (n_items, TASTES))
    generosity, quality = rng.normal(0, 0.4, n_users), rng.normal(0, 0.4, n_items)
    liking = 3.4 + generosity[rater] + quality[rated] + row_dots(taste[rater], traits[rated])
    stars = np.clip(np.rint(liking + rng.normal(0, 0.5, n_ratings)), 1, 5)
    return Ratings.clean(
        pd.DataFrame({"user": rater, "item": rated, "stars": stars}),
        pd.DataFrame({"user": user, "neighbor": neighbor}),
        core=1,
    )
