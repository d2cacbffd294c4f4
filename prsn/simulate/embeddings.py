"""From sparse real ratings to the true embeddings of a simulated world."""

import numpy as np
from scipy.sparse import csr_array

from prsn.arrays import Floats, Ints, blocks, row_dots
from prsn.errors import InputError
from prsn.network.log import TRAIN, random_split
from prsn.network.ratings import Ratings

DIMENSION = 20
# The shares of 1 to 5 stars among randomly shown items: the mean of Yahoo! R3's and Coat's.
STAR_SHARES = np.array([0.46560, 0.21784, 0.17992, 0.10029, 0.03636])
SWEEPS = 15
MAX_PAIRS = 2 * 10**9  # a byte each; Epinions has 137 million
QUANTILE_SAMPLE = 2**23  # a matrix with more entries is ranked against an even sample of them


def true_embeddings(ratings: Ratings, penalty: float) -> tuple[Floats, Floats]:
    """Complete the ratings, regrade them by rank, and factorise the result.

    Returns (users, 20) and (items, 20), whose dot products are ratings of roughly 1 to 5.
    They depend on no seed: one dataset and `penalty` give one truth.
    """
    if ratings.n_users * ratings.n_items > MAX_PAIRS:
        raise InputError(
            f"The simulator grades every user-item pair, and takes {MAX_PAIRS:,} at most."
        )
    users, items = complete(ratings, penalty)
    return factorize(regrade(users, items))


def complete(ratings: Ratings, penalty: float, rows: Ints | None = None) -> tuple[Floats, Floats]:
    """Fit the given rows (by default all) by alternating least squares.

    Minimises the sum over ratings of (stars − p_u·q_i)² + penalty (‖p_u‖² + ‖q_i‖²). Charging the
    penalty once per rating, and not once per vector, predicts held-out ratings much better.
    """
    kept = np.arange(len(ratings)) if rows is None else rows
    pairs, shape = (ratings.users[kept], ratings.items[kept]), (ratings.n_users, ratings.n_items)
    by_user = csr_array((ratings.stars[kept], pairs), shape)
    by_item = by_user.T.tocsr()
    items: Floats = np.random.default_rng(0).normal(0, 0.1, (ratings.n_items, DIMENSION))
    items[:, 0] = np.sqrt(ratings.stars[kept].mean())
    for _ in range(SWEEPS):
        users = _ridge(by_user, items, penalty)
        items = _ridge(by_item, users, penalty)
    return users, items


def completion_error(ratings: Ratings, penalty: float, *, seed: int) -> float:
    """The RMSE of `complete` on a fifth of the ratings, when fitted to the rest."""
    fitted = random_split(len(ratings), np.random.default_rng(seed)) == TRAIN
    users, items = complete(ratings, penalty, np.flatnonzero(fitted))
    guess = row_dots(users[ratings.users[~fitted]], items[ratings.items[~fitted]])
    return float(np.sqrt(np.mean((guess - ratings.stars[~fitted]) ** 2)))


def regrade(users: Floats, items: Floats) -> Ints:
    """Replace each p_u·q_i by 1 to 5 according to its global rank. One byte an entry."""
    parts = list(blocks(len(users), len(items)))
    stride = -(-len(users) * len(items) // QUANTILE_SAMPLE)
    while np.gcd(stride, len(items)) > 1:  # so that the sample visits every item
        stride += 1
    sample = np.concatenate([(users[part] @ items.T).ravel()[::stride].copy() for part in parts])
    cuts = np.quantile(sample, np.cumsum(STAR_SHARES)[:-1])
    stars = np.ones((len(users), len(items)), np.int8)
    for part in parts:
        scores = users[part] @ items.T
        for cut in cuts:
            stars[part] += scores > cut
    return stars


def factorize(stars: Ints) -> tuple[Floats, Floats]:
    """The best rank-20 fit U S Vᵀ, by subspace iteration, as (U √S, V √S)."""
    parts = list(blocks(*stars.shape))
    basis = np.random.default_rng(0).normal(size=(stars.shape[1], 2 * DIMENSION))
    for _ in range(4):
        image = np.zeros_like(basis)
        for part in parts:
            block = stars[part].astype(float)
            image += block.T @ (block @ basis)
        basis = np.linalg.qr(image)[0]
    projected = np.concatenate([stars[part].astype(float) @ basis for part in parts])
    left, singular, right = np.linalg.svd(projected, full_matrices=False)
    root = np.sqrt(singular[:DIMENSION])
    return left[:, :DIMENSION] * root, basis @ right[:DIMENSION].T * root


def _ridge(stars: csr_array, other: Floats, penalty: float) -> Floats:
    """Each row's ridge regression of its stars on the vectors of the columns that it rated."""
    rated = csr_array((np.ones(stars.nnz), stars.indices, stars.indptr), stars.shape)
    a, b = np.triu_indices(DIMENSION)  # each Gram matrix is symmetric, so half of it will do
    halves = rated @ (other.take(a, axis=1) * other.take(b, axis=1))
    halves[:, a == b] += penalty * np.diff(stars.indptr).clip(1)[:, None]
    place = np.empty((DIMENSION, DIMENSION), int)
    place[a, b] = place[b, a] = np.arange(len(a))
    gram = halves.take(place, axis=1)
    return np.linalg.solve(gram, (stars @ other)[..., None])[..., 0]
