"""E(u, v): how likely a user is to choose an item unprompted, fitted first and then frozen."""

import numpy as np
import torch
from torch import Tensor

from prsn.arrays import stream
from prsn.dccf.ranker import Ranker, lookup
from prsn.dccf.task import RankingTask


class Exposure:
    """The frozen exposure score E(u, v) of a fitted ranker that has two sides."""

    @torch.no_grad()
    def __init__(self, model: Ranker) -> None:
        self.users = model.user_side(model.index(np.arange(model.n_users)))
        self.items = model.item_side(model.all_items)

    def __call__(self, users: Tensor, items: Tensor) -> Tensor:
        """(b,), (b, c) -> (b, c)."""
        return lookup(self.items, items).mul_(lookup(self.users, users)[:, None]).sum(-1)

    def of_all_items(self, users: Tensor) -> Tensor:
        """(b,) -> (items, b)."""
        return self.items @ self.users[users].T


class RandomExposure(Exposure):
    """Fixed scores, uniform on [0, `high`); with ``high=0`` they are the Uniform model.

    The fractional part of a large product, a_u b_v, stands in for a stored random matrix.
    """

    def __init__(self, task: RankingTask, seed: int, device: torch.device, high: float = 1) -> None:
        rng, self.high = stream(seed, "random exposure"), high
        self.users, self.items = (
            torch.tensor(rng.uniform(1e4, 2e4, (n, 1)), device=device) for n in task.shape
        )

    def __call__(self, users: Tensor, items: Tensor) -> Tensor:
        return super().__call__(users, items).frac().float() * self.high

    def of_all_items(self, users: Tensor) -> Tensor:
        return super().of_all_items(users).frac().float() * self.high
