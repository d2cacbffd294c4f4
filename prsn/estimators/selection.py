"""Who was shown what, as evidence about tastes.

Rows that no exposed neighbour explains are mixed with decoys: the same items, with the users
shuffled. Each user and item is as common among the decoys, so only their match tells them apart::

    log odds that a pair is a real row = pull_0 − log DECOYS + Σ_k pull_k x_uk y_ik

The pulls have standard normal priors. Where exposure ignores taste, they settle near zero.
"""

import numpy as np

from prsn.arrays import Floats, Ints
from prsn.estimators.kernels import score_gradients, scores

DECOYS = 2  # for each real row


class Selection:
    def __init__(self, users: Ints, items: Ints, rank: int) -> None:
        rng = np.random.default_rng(0)
        self.users = np.concatenate([users, *(rng.permutation(users) for _ in range(DECOYS))])
        self.items = np.tile(items, 1 + DECOYS)
        self.real = (np.arange(len(self.users)) < len(users)).astype(np.float32)
        self.size = 1 + rank if rank and len(users) else 0

    def gradient(self, pulls: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """The log likelihood's gradient in the pulls, x and y. Row 0 of x and y is a bias."""
        pulled, traits = x * pulls[:, None], y.copy()
        pulled[0], traits[0] = pulls[0] - np.log(DECOYS), 0
        odds = scores(pulled, traits, self.users, self.items)
        error = self.real - 0.5 - 0.5 * np.tanh(0.5 * odds)
        d_x, d_y = score_gradients(pulled, traits, self.users, self.items, error)
        d_x[0] = d_y[0] = 0
        d_pulls = np.einsum("kn,kn->k", d_x, x)
        d_pulls[0] = error.sum()
        return d_pulls, d_x * pulls[:, None], d_y
