"""From sparse real ratings to the true embeddings of a simulated world."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor, nn

from prsn.arrays import Floats, Ints, blocks
from prsn.errors import InputError
from prsn.network.ratings import Ratings
from prsn.training.loop import train
from prsn.training.sparse import Sparse, xavier

DIMENSION = 20
# The shares of 1 to 5 stars among randomly shown items: the mean of Yahoo! R3's and Coat's.
STAR_SHARES = np.array([0.46560, 0.21784, 0.17992, 0.10029, 0.03636])
RATE, STEPS_PER_CHECK, MOST_CHECKS, PATIENCE = 0.001, 25, 400, 8
MAX_PAIRS = 2 * 10**9  # a byte each; Epinions has 137 million
QUANTILE_SAMPLE = 2**23  # a matrix with more entries is ranked against an even sample of them


class Completion(NamedTuple):
    """The first fit, at the `step` where its `error` (RMSE) on held-out ratings was least."""

    users: Floats
    items: Floats
    error: float
    step: int


def true_embeddings(ratings: Ratings, penalty: float, seed: int = 0) -> tuple[Floats, Floats]:
    """Complete the ratings, regrade them by rank, and factorise the result.

    Returns (users, 20) and (items, 20), whose dot products are ratings of roughly 1 to 5.
    """
    return factorize(regrade(*complete(ratings, penalty, seed)[:2]))


def complete(ratings: Ratings, penalty: float, seed: int = 0) -> Completion:
    """The authors' first fit: p_u·q_i to nine tenths of the ratings, stopped early on the rest.

    Full-batch Adam on the mean squared error, with `penalty` as its weight decay. It stops long
    before it forgets its random start, so the `seed` shapes the world. The authors' is 0.
    """
    shape = ratings.n_users, ratings.n_items
    if shape[0] * shape[1] > MAX_PAIRS:
        raise InputError(
            f"The simulator grades every user-item pair, and takes {MAX_PAIRS:,} at most."
        )
    generator = torch.Generator().manual_seed(seed)
    for n in shape:  # the authors' program draws these and discards them
        torch.randn(n, DIMENSION, generator=generator)
    # Double precision, so that rounding on another machine regrades no pair.
    users, items = vectors = nn.ParameterList(
        xavier(n, DIMENSION, generator) for n in shape
    ).double()
    pairs = Sparse(coo_array((ratings.stars, (ratings.users, ratings.items)), shape)).double()
    stars, order = (
        torch.tensor(ratings.stars),
        np.random.RandomState(seed).permutation(len(ratings)),
    )
    held = torch.tensor(np.argsort(order) < int(0.1 * len(ratings)))

    def squared_error(rows: Tensor) -> Tensor:
        return ((pairs.dots(users, items) - stars) ** 2 * rows).sum() / rows.sum()

    errors = train(
        vectors,
        torch.optim.Adam(vectors, RATE, weight_decay=penalty, fused=True),
        lambda: (squared_error(~held) for _ in range(STEPS_PER_CHECK)),
        lambda: squared_error(held).sqrt().item(),
        epochs=MOST_CHECKS,
        patience=PATIENCE,
    )["validation"]
    step = STEPS_PER_CHECK * (1 + int(errors.idxmin()))
    return Completion(users.numpy(force=True), items.numpy(force=True), errors.min(), step)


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
