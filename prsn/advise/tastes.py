"""A quick guess at who likes what, in which no row's own click plays a part."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, sparray

from prsn.arrays import Floats, Ints, blocks, row_dots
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
        self.log, fold = log, rng.integers(FOLDS, size=len(log)).astype(np.int8)[log.pairs]
        clicks = (log.clicks - log.clicks[known].mean()).astype(np.float32)
        self.factors = [self._fit(clicks, known & (fold != k), rng) for k in range(FOLDS)]

        def terms() -> Iterator[tuple[Ints, Floats]]:
            for k, (x, y) in enumerate(self.factors):
                rows = np.flatnonzero(fold == k)
                for part in (rows[span] for span in blocks(len(rows), 2 + RANK)):
                    yield part, x.take(log.users[part], 0) * y.take(log.items[part], 0)

        moments = np.sum([(t.T * known[r]) @ np.c_[t, clicks[r]] for r, t in terms()], axis=0)
        self.weights = np.linalg.lstsq(moments[:, :-1], moments[:, -1], 1e-14)[0].clip(0)
        self.liking = np.empty(len(log), np.float32)  #: of each row, about 0 on average
        for rows, values in terms():
            self.liking[rows] = values @ self.weights

    def summed(self, ties: sparray) -> Floats:
        """For each row (u, i), Σ_v ties[u, v] liking(v, i), averaged over the folds."""
        log, total = self.log, np.zeros(len(self.log))
        heard = np.hstack([ties @ x for x, _ in self.factors])
        traits = np.hstack([y * self.weights / FOLDS for _, y in self.factors])
        for rows in blocks(len(log), 32 * heard.shape[1]):
            total[rows] = row_dots(heard.take(log.users[rows], 0), traits.take(log.items[rows], 0))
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
