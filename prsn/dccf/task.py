"""A ranking task: pairs to train on, held-out lists to rank, and the draws that make them.

Pairs are (n, 2) arrays of a user's position and an item's position.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from prsn.arrays import Bools, Floats, Ints
from prsn.errors import require_known

Shape = tuple[int, int]


@dataclass(frozen=True)
class Lists:
    """What each user ranks, as sparse Boolean matrices of users by items.

    The candidates are the entries of `pool` or, in full ranking, every item outside it.
    """

    relevant: csr_array
    pool: csr_array
    full: bool = False


@dataclass(frozen=True)
class RankingTask:
    """All that a ranker may learn from. Test lists are kept elsewhere."""

    features: Floats  # m_v, (items, features)
    liked: Ints  # the training pairs
    clicked: Ints  # those, and the pairs that were tried but not liked
    validation: Lists
    groups: Floats | None = None  # (items, groups) memberships such as genres; rows sum to 1
    in_time_order: bool = False

    @property
    def shape(self) -> Shape:
        return self.validation.relevant.shape

    @property
    def counts(self) -> Ints:
        """c_v, each item's number of training pairs."""
        return np.bincount(self.liked[:, 1], minlength=self.shape[1])


def as_matrix(pairs: Ints, shape: Shape) -> csr_array:
    return csr_array((np.ones(len(pairs), dtype=bool), (pairs[:, 0], pairs[:, 1])), shape=shape)


def as_pairs(matrix: csr_array) -> Ints:
    return np.column_stack(matrix.nonzero()).astype(np.int64)


def distinct(pairs: Ints) -> Ints:
    """The first of each repeated pair, in the order given."""
    return pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]


def positions(users: Ints, keys: Floats | Ints) -> Ints:
    """Each row's place, from 0, among its user's rows when they are sorted by key."""
    order = np.lexsort((keys, users))
    places = np.empty_like(order)
    places[order] = np.arange(len(users)) - np.searchsorted(users[order], users[order])
    return places


def split(pairs: Ints, how: str, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Training, validation and test pairs: about 70%, 10% and 20% of each user's distinct pairs.

    ``"rand"`` holds pairs out uniformly. ``"skew"`` favours rare items, with the weight
    min(0.9, c_min / (c_v − c_min)). A user with fewer than three pairs is only trained on.
    """
    require_known("split", how, ["rand", "skew"])
    counts = np.bincount(pairs[:, 1])[pairs[:, 1]]
    skew = np.minimum(0.9, counts.min() / np.maximum(counts - counts.min(), 1))
    weights = skew if how == "skew" else np.ones(len(pairs))
    test = hold_out(pairs[:, 0], 0.2, weights, rng, fewest=3)
    eligible = ~test & np.isin(pairs[:, 0], pairs[test, 0])
    validation = np.zeros_like(test)
    validation[eligible] = hold_out(pairs[eligible, 0], 0.125, weights[eligible], rng, fewest=2)
    return pairs[~test & ~validation], pairs[validation], pairs[test]


def hold_out(
    users: Ints, share: float, weights: Floats, rng: np.random.Generator, *, fewest: int
) -> Bools:
    """Mark max(1, ⌊share · N_u⌋) of the N_u ≥ `fewest` rows of each user, without replacement."""
    sizes = np.bincount(users)[users]
    # The first exponential clocks to ring are a weighted draw without replacement.
    places = positions(users, rng.exponential(size=len(users)) / weights)
    return (places < np.maximum(1, np.floor(share * sizes))) & (sizes >= fewest)


class Unseen:
    """Each user's unseen items, numbered from 0, so that drawing one never needs a retry."""

    def __init__(self, seen: csr_array) -> None:
        seen = seen.sorted_indices()
        sizes, self.n_items, self.starts = np.diff(seen.indptr), seen.shape[1], seen.indptr
        users = np.repeat(np.arange(len(sizes)), sizes)
        unseen_below = seen.indices - (np.arange(seen.nnz) - seen.indptr[users])
        self.keys = users * self.n_items + unseen_below
        self.counts = self.n_items - sizes

    def item(self, users: Ints, numbers: Ints) -> Ints:
        """Unseen item number r is r plus the count of seen items that come before it."""
        keys = users.astype(np.int64) * self.n_items + numbers
        return numbers + np.searchsorted(self.keys, keys, "right") - self.starts[users]

    def draw(self, users: Ints, rng: np.random.Generator) -> Ints:
        """One uniform unseen item for each of `users`, all of whom must have one."""
        return self.item(users, rng.integers(self.counts[users]))


def real_plus_n(held: Ints, seen: csr_array, n: int | None, rng: np.random.Generator) -> Lists:
    """Lists of the `held` pairs plus up to `n` distinct items outside `seen`, which includes them.

    With ``n=None`` every item outside `seen` is a candidate: full ranking.
    """
    relevant = as_matrix(held, seen.shape)
    if n is None or not len(held):
        return Lists(relevant, seen > relevant, full=True)
    unseen, users = Unseen(seen), np.unique(held[:, 0])
    numbers = [np.sort(rng.choice(left, min(n, left), False)) for left in unseen.counts[users]]
    users = np.repeat(users, [len(drawn) for drawn in numbers])
    negatives = np.column_stack([users, unseen.item(users, np.concatenate(numbers))])
    return Lists(relevant, relevant + as_matrix(negatives, seen.shape))
