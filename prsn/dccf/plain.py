"""Strong rankers that need no gradient steps and no features. They run on the CPU."""

from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array, vstack
from torch import Tensor

from prsn.arrays import Floats, Ints, blocks
from prsn.dccf.leaders import leaders
from prsn.dccf.metrics import Scorer, SparseScorer
from prsn.dccf.ranker import Ranker
from prsn.dccf.task import as_matrix
from prsn.training.sparse import Sparse

MOST_ITEMS = 5000  # EASE inverts a matrix of this size, so it keeps the most liked items
SWEEPS, STEPS = 10, 3  # of ALS, and of conjugate gradients within each half of a sweep


class Plain(Ranker):
    """`build` does the fitting, from the matrix X of likes. Popularity orders equal scores."""

    def scores(self, users: Ints) -> Floats:
        raise NotImplementedError

    def likes(self) -> csr_array:
        return as_matrix(self.pairs, self.task.shape).astype(np.float32)

    def fit(self, *, progress: bool = False) -> Self:
        return self.eval()

    def nudge(self) -> Floats:
        return (1e-6 * self.task.counts / self.task.counts.max()).astype(np.float32)

    def scorer(self) -> Scorer:
        nudge = torch.from_numpy(self.nudge())
        return lambda users: torch.from_numpy(self.scores(users)).add_(nudge)


class ItemNeighbors(Plain):
    """s(u, j) = Σ_{i liked} c_ij / (√(c_i c_j) + penalty), over the `neighbors` nearest to each i.

    c_ij is the number of users who like both items (Deshpande and Karypis, 2004).
    """

    def build(self) -> None:
        self.x, k, n, parts = self.likes(), self.settings.neighbors, self.n_items, []
        by_item, itself = self.x.T.tocsr(), eye_array(n, format="csr")
        norms, penalty = np.sqrt(self.task.counts), self.settings.penalty
        for part in blocks(n, min(k, n)):
            nearest, values = leaders(
                by_item[part],
                self.x,
                itself[part],
                k,
                0,
                norms=(norms[part], norms),
                penalty=penalty,
            )
            starts, kept = np.r_[0, np.count_nonzero(values, axis=1).cumsum()], values > 0
            parts.append(csr_array((values[kept], nearest[kept], starts), (len(values), n)))
        self.similar = vstack(parts, format="csr")

    def scorer(self) -> Scorer:
        return SparseScorer(self.x, self.similar, self.nudge())


class Ease(Plain):
    """s = X B, where B minimises ‖X − X B‖² + penalty ‖B‖² with a zero diagonal (Steck, 2019)."""

    def build(self) -> None:
        counts = self.task.counts
        self.kept = np.argsort(-counts, kind="stable")[: min(MOST_ITEMS, np.count_nonzero(counts))]
        self.x = self.likes()[:, self.kept]
        gram = torch.from_numpy((self.x.T @ self.x).toarray("C"))
        gram.diagonal().add_(self.settings.penalty + 1e-4 * float(counts.max()))
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
        self.b = (inverse / -inverse.diagonal()).fill_diagonal_(0).contiguous().numpy()

    def scores(self, users: Ints) -> Floats:
        scores = np.zeros((len(users), self.n_items), np.float32)
        scores[:, self.kept] = self.x[users] @ self.b
        return scores


class WeightedMF(Plain):
    """s = p_u · q_v, by alternating least squares on every pair (Hu, Koren and Volinsky, 2008).

    It minimises Σ w (X − s)² + penalty (‖P‖² + ‖Q‖²), where w is `confidence` for a like, else 1.
    """

    def build(self) -> None:
        x, shape = self.likes().tocoo(), self.task.shape
        p, q = (
            torch.tensor(self.rng.normal(0, 0.01, (n, self.settings.width))).float() for n in shape
        )
        by_user, by_item = Sparse(x), Sparse(x.T.tocsr().tocoo())
        for _ in range(SWEEPS):
            p = self._improve(p, q, by_user)
            q = self._improve(q, p, by_item)
        self.p, self.q = p, q

    def scores(self, users: Ints) -> Floats:
        return (self.p[users] @ self.q.T).numpy()

    def _improve(self, own: Tensor, other: Tensor, likes: Sparse) -> Tensor:
        """A few steps of conjugate gradients on every row's normal equations at once."""
        weight = self.settings.confidence
        gram = other.T @ other + self.settings.penalty * torch.eye(other.shape[1])

        def normal(rows: Tensor) -> Tensor:
            return rows @ gram + (weight - 1) * likes.by_row(other, likes.dots(rows, other))

        direction = left = weight * likes.by_row(other) - normal(own)
        size = left.square().sum(1, keepdim=True)
        for _ in range(STEPS):
            image = normal(direction)
            step = size / ((direction * image).sum(1, keepdim=True) + 1e-20)
            own, left, before = own + step * direction, left - step * image, size
            size = left.square().sum(1, keepdim=True)
            direction = left + size / (before + 1e-20) * direction
        return own


def with_new_items(scorer: Scorer, features: Floats, history: Ints) -> Scorer:
    """Give an item with no `history` half the mean score of the ten most like it in features."""
    new, known = np.flatnonzero(history == 0), np.argsort(-history, kind="stable")
    known = known[: min(MOST_ITEMS, len(history) - len(new))]
    if not len(new) or not np.ptp(features, axis=0).any():
        return scorer
    vectors, k = torch.from_numpy(features), min(10, len(known) // 4 + 1)
    distances = (
        torch.cdist(vectors[new[part]], vectors[known]) for part in blocks(len(new), len(known))
    )
    nearest = known[np.vstack([each.topk(k, largest=False).indices for each in distances])]
    entries = (
        np.full(nearest.size, 0.5 / k, np.float32),
        nearest.ravel(),
        np.arange(len(new) + 1) * k,
    )
    mean = csr_array(entries, (len(new), len(history)))

    def score(users: Ints) -> Tensor:
        scores = scorer(users).cpu().numpy()
        scores[:, new] = (mean @ scores.T).T
        return torch.from_numpy(scores)

    return score
