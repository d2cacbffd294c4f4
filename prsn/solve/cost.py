"""What it costs a neighbour when their list of recommendations is changed."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from prsn.arrays import Bools, Floats, Ints, blocks
from prsn.errors import InputError


class Experience:
    """Each user's top-k list under the score r = σ(e_v·e_i), leaving out pairs already logged.

    Args:
        users, items: The experience model's embeddings, shapes (users, d) and (items, d).
        logged: The sparse users-by-items matrix of the log.
        k: The length of a list, which is ranked when it is first needed.
    """

    def __init__(self, users: Floats, items: Floats, logged: csr_array, k: int = 20) -> None:
        if not 0 < k < len(items):
            raise InputError(f"k must lie between 1 and {len(items) - 1}, not {k}.")
        self.users, self.items, self.k = users.astype(float), items.astype(float), k
        self._by_user, self._by_item = logged.tocsr(), logged.tocsc()
        self._boundary = np.full((len(users), 2), np.nan)

    def boundary(self, users: Ints) -> tuple[Floats, Floats]:
        """The logits at ranks k and k + 1. An empty place has logit −∞, so r = 0."""
        new = users[np.isnan(self._boundary[users, 0])]
        for part in blocks(len(new), len(self.items)):
            scores = self.users[new[part]] @ self.items.T
            scores[self._by_user[new[part]].nonzero()] = -np.inf
            scores.partition(-self.k - 1, axis=1)
            last_in, first_out = scores[:, -self.k :].min(axis=1), scores[:, -self.k - 1]
            self._boundary[new[part]] = np.column_stack([last_in, first_out])
        return self._boundary[users, 0], self._boundary[users, 1]

    def today(self, users: Ints, item: int) -> tuple[Bools, Floats]:
        """Whether the `item` is in the lists of the `users` today, and the cost of changing that.

        ::

            in the list, withheld       r(item) − r(rank k + 1)
            outside it, shown           r(rank k) − r(item)
            logged, and shown again     r(rank k)
        """
        last_in, first_out = self.boundary(users)
        logged, starts = np.zeros(len(self.users), bool), self._by_item.indptr
        logged[self._by_item.indices[starts[item] : starts[item + 1]]] = True
        score = np.where(logged[users], -np.inf, self.users.take(users, axis=0) @ self.items[item])
        shown = score > (last_in + first_out) / 2  # the midpoint is safe from rounding
        return shown, np.abs(expit(score) - expit(np.where(shown, first_out, last_in)))
