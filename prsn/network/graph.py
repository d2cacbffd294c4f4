"""The social graph, over users numbered from 0."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from prsn.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Graph:
    """Edge ``e`` says that ``neighbors[e]`` influences ``users[e]``. Edges are sorted by user.

    Args:
        n_users: Users are numbered from 0.
        users: For each edge, who listens.
        neighbors: For each edge, who is listened to.

    >>> prsn.Graph.from_edges([0, 0, 2], [1, 2, 2], n_users=3).degree.tolist()
    [2, 0, 0]
    """

    n_users: int
    users: Ints
    neighbors: Ints

    @classmethod
    def from_edges(cls, users: ArrayLike, neighbors: ArrayLike, n_users: int) -> Self:
        """Build a graph of `n_users` from `users` and their `neighbors`, in any order.

        Self loops and repeated edges are dropped.
        """
        u, v = np.asarray(users, dtype=np.int64), np.asarray(neighbors, dtype=np.int64)
        keys = np.sort((u * n_users + v)[u != v])  # np.unique hashes, which is far slower
        return cls(n_users, *np.divmod(keys[np.diff(keys, prepend=-1) > 0], n_users))

    def __len__(self) -> int:
        return len(self.users)

    @cached_property
    def degree(self) -> Ints:
        """The number of neighbours of each user, shape (n_users,)."""
        return np.bincount(self.users, minlength=self.n_users)

    @cached_property
    def starts(self) -> Ints:
        """User ``u`` owns edges ``starts[u]:starts[u + 1]``."""
        return np.concatenate([[0], np.cumsum(self.degree)])

    def edges_of(self, users: Ints) -> tuple[Ints, Ints]:
        """All edges of the given users: (position of the edge's user in `users`, edge)."""
        degree = self.degree[users]
        owner = np.repeat(np.arange(len(users)), degree)
        return owner, np.arange(len(owner)) + (self.starts[users + 1] - np.cumsum(degree))[owner]

    def mutual(self) -> Self:
        """The graph in which every tie runs both ways."""
        ends = np.r_[self.users, self.neighbors], np.r_[self.neighbors, self.users]
        return self.from_edges(*ends, self.n_users)

    def matrix(self, weights: Floats | None = None) -> csr_array:
        """The users-by-neighbours matrix that holds the `weights` of the edges (by default 1)."""
        values = np.ones(len(self), np.float32) if weights is None else weights
        return csr_array((values, self.neighbors, self.starts), (self.n_users, self.n_users))
