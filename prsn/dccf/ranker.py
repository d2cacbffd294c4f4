"""What every ranker shares: its settings, the pairwise loss, and fitting on the common loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import softplus

from prsn.arrays import Ints, stream
from prsn.dccf.metrics import Scorer, evaluate_lists
from prsn.dccf.task import RankingTask, Unseen, as_matrix
from prsn.errors import InputError
from prsn.training.loop import pick_device, train


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the authors' code; `PAPER` holds those of their text."""

    width: int = 64  # D
    rate: float = 1e-3  # of Adam
    penalty: float = 1e-4  # λ, on ‖Θ‖², against the summed loss of a batch
    batch_size: int = 128
    passes: int = 1  # over the pairs, between two validations
    checks: int = 100  # validations at most
    patience: int = 20  # validations after the best one
    dropout: float = 0.2
    layers: int = 1  # L
    samples: int = 10  # n, the other items that DCCF averages over
    draws: int = 2  # d, of the features
    noise: float = 0.1  # the standard deviation of a drawn feature
    shared_draws: bool = False  # whether all sampled items see the same d draws
    catalogue_weights: bool = False  # normalise exposure over all items, not within the sample
    include_target: bool = True  # whether v itself is the first sampled item
    neighbors: int = 100  # of each item, in item-knn
    confidence: float = 10  # the weight of a like, in als

    def __post_init__(self) -> None:
        for name in [
            "width",
            "batch_size",
            "passes",
            "checks",
            "patience",
            "layers",
            "draws",
            "neighbors",
            "confidence",
        ]:
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be at least 1, not {getattr(self, name)}.")
        for name in ["rate", "penalty", "samples", "noise", "dropout"]:
            limit = 1 if name == "dropout" else math.inf
            if not 0 <= getattr(self, name) < limit:
                raise InputError(f"{name} must lie in [0, {limit}), not {getattr(self, name)}.")


PAPER = Settings(
    samples=20, layers=2, noise=0.1**0.5, shared_draws=True, catalogue_weights=True, dropout=0
)


def sized_settings(n_pairs: int) -> Settings:
    """A pass has 25 batches until they would outgrow the cache, and then more.

    The penalty falls with their number, so that it keeps its weight against the data.
    """
    batch_size = int(np.clip(n_pairs // 25, 8, 4096))
    excess = max(1, n_pairs / (25 * 4096))
    passes = int(np.clip(12 / excess, 1, 3))
    return Settings(32, 0.004, 0.01 / excess, batch_size, passes, checks=16, patience=4)


class Ranker(nn.Module):
    """A score s(u, v): by default the dot product of a user's side and an item's side.

    Starting weights are drawn on the CPU, so a seed gives the same start on every device.
    """

    def __init__(
        self, task: RankingTask, settings: Settings, seed: int, device: str = "cpu"
    ) -> None:
        super().__init__()
        self.task, self.settings, self.seed = task, settings, seed
        self.n_users, self.n_items = task.shape
        self.device, self.rng = pick_device(device), stream(seed, "ranker")
        self.generator = torch.Generator(self.device).manual_seed(seed)
        self.all_items = torch.arange(self.n_items, device=self.device)
        self.pairs = task.liked
        self.build()

    def build(self) -> None:
        """Create the parameters."""

    def user_side(self, users: Tensor) -> Tensor:
        raise NotImplementedError

    def item_side(self, items: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        """Scores of each user's items: (b,), (b, c) -> (b, c)."""
        return (self.user_side(users)[:, None] * self.item_side(items)).sum(-1)

    @torch.no_grad()
    def scorer(self) -> Scorer:
        """A function from users to their scores for every item, with the item work done once."""
        items = self.item_side(self.all_items)
        return lambda users: self.user_side(self.index(users)).detach() @ items.T

    def loss(self, users: Tensor, items: Tensor) -> Tensor:
        """BPR, −ln σ(s(u, i) − s(u, j)), for rows (i, j) of a liked and an unseen item: (b,)."""
        scores = self(users, items)
        return softplus(scores[:, 1] - scores[:, 0])

    def epoch(self) -> Iterator[Tensor]:
        """Each batch's summed loss. A user who has every item offers no pair and is skipped."""
        unseen = Unseen(as_matrix(self.pairs, self.task.shape))
        pairs = self.pairs[unseen.counts[self.pairs[:, 0]] > 0]
        if not len(pairs):
            raise InputError("Every user has every item, so there is nothing to rank.")
        for _ in range(self.settings.passes):
            rows = np.column_stack([pairs, unseen.draw(pairs[:, 0], self.rng)])
            shuffled = self.index(rows[self.rng.permutation(len(rows))])
            for batch in shuffled.split(self.settings.batch_size):
                yield self.loss(batch[:, 0], batch[:, 1:]).sum()

    def optimizer(self) -> torch.optim.Optimizer:
        """Adam, whose weight decay adds 2λΘ, the gradient of λ‖Θ‖²."""
        decay = 2 * self.settings.penalty
        return torch.optim.Adam(
            self.parameters(), self.settings.rate, weight_decay=decay, fused=True
        )

    def fit(self, *, progress: bool = False) -> Self:
        """Train, keeping the weights with the best validation nDCG@5; sets `history`.

        With nothing to validate on, train for `patience` checks and keep the last weights.
        """
        lists, settings, clock = self.task.validation, self.settings, count()
        judged = lists.relevant.nnz > 0
        self.history = train(
            self,
            self.optimizer(),
            self.epoch,
            lambda: -(evaluate_lists(self.scorer(), lists)["ndcg"] if judged else next(clock)),
            epochs=settings.checks if judged else settings.patience,
            patience=settings.patience,
            clip=50,
            progress=progress,
        )
        return self

    def tensors(self) -> dict[str, Tensor]:
        """All that training sets, by name. Writing to one changes the model."""
        return {f"weights.{name}": each for name, each in self.state_dict().items()}

    def weights(self, *shape: int, scale: float = 0.01) -> nn.Parameter:
        return nn.Parameter(self.constant(self.rng.normal(0, scale, shape)))

    def constant(self, values: ArrayLike) -> Tensor:
        return torch.tensor(np.asarray(values), dtype=torch.float32, device=self.device)

    def index(self, positions: Ints) -> Tensor:
        return torch.as_tensor(positions, dtype=torch.int64, device=self.device)

    def activate(self, inputs: Tensor) -> Tensor:
        """ReLU, then dropout in training, in place. One mask does both, and their gradient."""
        rate = self.settings.dropout
        if not self.training or not rate:
            return inputs.relu_()
        kept = self.random_bits(inputs.shape).float().ge_((rate - 0.5) * 2**16)
        return inputs.mul_(kept.mul_(inputs.detach()).gt_(0).mul_(1 / (1 - rate)))

    def random_bits(self, shape: Sequence[int]) -> Tensor:
        """Uniform 16-bit integers, four from each draw of the generator."""
        size = math.prod(shape)
        words = torch.empty(size // 4 + 1, dtype=torch.int64, device=self.device)
        words.random_(-(2**63), None, generator=self.generator)
        return words.view(torch.int16)[:size].view(*shape)


def lookup(table: Tensor, positions: Tensor) -> Tensor:
    """``table[positions]``, in the form whose gradient is quickest."""
    return table.index_select(0, positions.flatten()).unflatten(0, positions.shape)
