"""A quick guess at who likes what, in which no row's own click plays a part."""

import numpy as np
from scipy.sparse import csr_array, sparray

from prsn.arrays import Floats
from prsn.network.log import TRAIN, Log

FOLDS, RANK, ITERATIONS = 5, 4, 6
PRIOR_ROWS = 10  # a user's or item's mean is shrunk as if it had this many average rows more


class Tastes:
    """liking(u, i) = Σ_k weight_k x_uk y_ik: user and item means, and a few singular vectors.

    The factors are fitted once for each fold, without its (user, item) pairs. The weights are
    then fitted to the held-out rows, which shrinks a factor that is noise to nothing.
    """

    def __init__(self, log: Log) -> None:
        rng, known = np.random.default_rng(0), log.split == TRAIN
        self.log, fold = log, rng.integers(FOLDS, size=len(log))[log.pairs]
        clicks = log.clicks - log.clicks[known].mean()
        self.factors = [self._fit(clicks, known & (fold != k), rng) for k in range(FOLDS)]
        terms = np.empty((len(log), 2 + RANK))
        for k, (x, y) in enumerate(self.factors):
            terms[fold == k] = x[log.users[fold == k]] * y[log.items[fold == k]]
        self.weights = np.linalg.lstsq(terms[known], clicks[known], rcond=1e-8)[0].clip(0)
        self.liking: Floats = terms @ self.weights  #: of each row, about 0 on average

    def summed(self, ties: sparray) -> Floats:
        """For each row (u, i), Σ_v ties[u, v] liking(v, i), averaged over the folds."""
        total = np.zeros(len(self.log))
        for x, y in self.factors:
            for heard, trait in zip((ties @ x).T, (y * self.weights).T, strict=True):
                total += heard[self.log.users] * trait[self.log.items] / FOLDS
        return total

    def _fit(
        self, clicks: Floats, rows: np.ndarray, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Factors of users and of items, shapes (users, 2 + RANK) and (items, 2 + RANK)."""
        log, left = self.log, clicks[rows]
        users, items = log.users[rows], log.items[rows]
        per_user = np.bincount(users, minlength=log.n_users) + PRIOR_ROWS
        per_item = np.bincount(items, minlength=log.n_items) + PRIOR_ROWS
        of_item = np.bincount(items, left, log.n_items) / per_item
        of_user = np.bincount(users, left - of_item[items], log.n_users) / per_user
        left = (left - of_item[items] - of_user[users]) / np.sqrt(per_user[users] * per_item[items])
        matrix = csr_array((left, (users, items)), (log.n_users, log.n_items))
        basis = rng.normal(size=(log.n_items, 2 * RANK))
        for _ in range(ITERATIONS):
            basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
        x, sizes, turn = np.linalg.svd(matrix @ basis, full_matrices=False)
        x, y = (
            np.pad(vectors / np.sqrt(count)[:, None], [(0, 0), (0, RANK)])[:, :RANK]
            for vectors, count in [(x * sizes, per_user), (basis @ turn.T, per_item)]
        )
        scale = np.sqrt(len(left))
        return (
            np.column_stack([of_user, np.ones(log.n_users), x * scale]),
            np.column_stack([np.ones(log.n_items), of_item, y * scale]),
        )
