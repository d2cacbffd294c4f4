"""Matrix factorisation, and the fitting and saving that the other embedding models inherit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor, nn

from prsn.arrays import Floats, Ints
from prsn.errors import InputError, require_known
from prsn.io.saving import load_arrays, save_arrays
from prsn.network.graph import Graph
from prsn.network.log import TRAIN, VALIDATION, Log
from prsn.training.loop import pick_device, train
from prsn.training.sparse import Sparse, constant, xavier

STEPS_PER_EPOCH = 10  # full-batch steps between two looks at the validation rows
CONVERGED = 2e-4  # a smaller gain in the validation loss does not renew the patience
STARTS = {"xavier": 1, "small": 0.01}  # a small start learns the strongest patterns first


class _CrossEntropy(torch.autograd.Function):
    """−Σ weight log σ(sign × logit). It works in place, and so allocates less than torch's."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, signs: Tensor, weights: Tensor) -> Tensor:
        right = (logits * signs).sigmoid_()
        ctx.slope = (right - 1).mul_(signs).mul_(weights)
        return -(weights @ right.clamp_(min=1e-37).log_())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return ctx.slope * gradient, None, None


class MF(nn.Module):
    """logit(u,i) = e_u·e_i, fitted by full-batch Adam on the cross-entropy of the training rows.

    After `fit`, `history` holds the learning curve and `fitted` the arrays that predictions use.

    Args:
        **settings: The embeddings' `dimension`, Adam's `rate` and weight `decay`, the most
            `epochs` of ten steps, and the `patience` of early stopping in epochs. The `start` is
            ``"xavier"``, as in the paper, or ``"small"``: a hundredth of that.

    >>> study = prsn.Study("village")
    >>> model = prsn.MF(epochs=2).fit(study.log.blind(), study.graph, seed=0)
    >>> model.own(np.arange(3), item=0).shape
    (3,)
    """

    defaults: ClassVar[dict[str, Any]] = dict(
        dimension=20, rate=0.1, decay=1e-5, epochs=200, patience=10, start="xavier"
    )

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        for name in settings:
            require_known(f"{type(self).__name__} setting", name, self.defaults)
        self.settings = self.defaults | settings
        require_known("start", self.settings.get("start", "xavier"), STARTS)

    def build(self, log: Log, graph: Graph, generator: torch.Generator) -> None:
        """Create fresh weights, and index the log and the graph once for all steps."""
        dimension, gain = self.settings["dimension"], STARTS[self.settings.get("start", "xavier")]
        self.users = xavier(log.n_users, dimension, generator, gain)
        self.items = xavier(log.n_items, dimension, generator, gain)
        entries = np.ones(len(log)), (log.users, log.items)
        self.log_rows = Sparse(coo_array(entries, (log.n_users, log.n_items)))
        self.signs = constant(2.0 * log.clicks - 1, torch.float32)
        # Row p averages over part p of the split, and gives every other row no weight.
        parts = np.array([log.split == TRAIN, log.split == VALIDATION])
        if not parts.any(axis=1).all():
            raise InputError("The log needs both training and validation rows.")
        self.row_weights = constant(parts / parts.sum(axis=1, keepdims=True), torch.float32)

    def embeddings(self) -> tuple[Tensor, Tensor]:
        """The final user and item vectors: (users, d) and (items, d)."""
        return self.users, self.items

    def forward(self) -> Tensor:
        """The logit of every row of the log, shape (rows,)."""
        return self.log_rows.dots(*self.embeddings())

    def loss(self, part: int) -> Tensor:
        return _CrossEntropy.apply(self(), self.signs, self.row_weights[part])

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameter_groups(), fused=True)

    def parameter_groups(self) -> list[dict[str, Any]]:
        rate, decay = self.settings["rate"], self.settings["decay"]
        return [{"params": [self.users, self.items], "lr": rate, "weight_decay": decay}]

    def fit(
        self, log: Log, graph: Graph, *, seed: int, device: str = "auto", progress: bool = False
    ) -> Self:
        """Train from fresh weights, and keep those with the best validation loss.

        `log`, `graph`, `seed` and `device` are as for `Estimator.fit`. `progress` shows a bar.
        """
        self.build(log, graph, torch.Generator().manual_seed(seed))
        self.to(pick_device(device))

        def steps() -> Iterator[Tensor]:
            return (self.loss(TRAIN) for _ in range(STEPS_PER_EPOCH))

        self.history = train(
            self,
            self.optimizer(),
            steps,
            lambda: self.loss(VALIDATION).item(),
            epochs=self.settings["epochs"],
            patience=self.settings["patience"],
            tolerance=CONVERGED,
            progress=progress,
        )
        return self.freeze()

    def export(self) -> dict[str, Tensor]:
        """The tensors that `own` and `effect` need."""
        return dict(zip(["users", "items"], self.embeddings(), strict=True))

    def freeze(self) -> Self:
        """Copy the current weights' predictions into `fitted`, on the CPU."""
        self.fitted = {name: each.numpy(force=True).copy() for name, each in self.export().items()}
        return self

    def own(self, users: Ints, item: int) -> Floats:
        return self.fitted["users"].take(users, axis=0) @ self.fitted["items"][item]

    def effect(self, edges: Ints, item: int) -> Floats:
        """Zero: this model assumes that there is no interference."""
        return np.zeros(len(edges))

    def save(self, path: Path | str) -> None:
        """Write the settings and `fitted` to a safetensors file at `path`."""
        save_arrays(path, type(self).__name__, self.fitted, self.settings)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """The model saved at `path`, ready to predict on a CPU wherever it was trained."""
        fitted, settings = load_arrays(path, cls.__name__)
        model = cls(**settings)
        model.fitted = fitted
        return model
