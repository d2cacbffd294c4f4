"""Ways to choose whom to treat, from outside the PRSN paper."""

from typing import Any, ClassVar

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from prsn.arrays import Bools, Floats, Ints
from prsn.beyond.climb import climb
from prsn.estimators.mf import MF
from prsn.network.graph import Graph
from prsn.network.log import Log
from prsn.solve.neighborhood import Neighborhood
from prsn.training.sparse import Sparse, constant, xavier

HIDDEN, INPUTS = 16, 8


class GNN(MF):
    """A graph network that estimates effects, with greedy search, after OTAPI (Caljon et al.).

    ::

        logit(u) = x_u + MLP(x_u, mean_v x_v, log |N(u)|, z / |N(u)|, z / √|N(u)|)
        z        = (Σ_v o_v, Σ_v o_v x_v),    x_u = e_u·e_i

    Args:
        **settings: Those of `MF`, with `mlp_rate` and `mlp_decay` for the perceptron.
    """

    defaults: ClassVar[dict[str, Any]] = MF.defaults | dict(mlp_rate=0.01, mlp_decay=1e-4)

    def build(self, log: Log, graph: Graph, generator: torch.Generator) -> None:
        super().build(log, graph, generator)
        self.inner, self.outer = xavier(HIDDEN, INPUTS, generator), xavier(1, HIDDEN, generator)
        self.averaging = Sparse(graph.matrix(1 / graph.degree[graph.users]).tocoo())
        self.degree = constant(np.maximum(graph.degree, 1), torch.float32)
        rows, sources, _ = log.exposed_neighbors(graph)
        self.rows, self.sources, self.who = map(constant, (rows, sources, log.users))
        self.dose = constant(np.bincount(rows, minlength=len(log)), torch.float32)
        self.listeners, self.neighbors = constant(graph.users), constant(graph.neighbors)

    def forward(self) -> Tensor:
        x = self.log_rows.dots(self.users, self.items)
        around = self.log_rows.dots(self.averaging @ self.users, self.items)
        liking = torch.zeros_like(x).index_add(0, self.rows, x.index_select(0, self.sources))
        inputs = x, around, self.degree[self.who], self.dose, liking
        return _outcome(torch, self.inner, self.outer, *inputs)

    def parameter_groups(self) -> list[dict[str, Any]]:
        rates = {"lr": self.settings["mlp_rate"], "weight_decay": self.settings["mlp_decay"]}
        return [*super().parameter_groups(), {"params": [self.inner, self.outer], **rates}]

    def export(self) -> dict[str, Tensor]:
        names = ["inner", "outer", "degree", "listeners", "neighbors"]
        around = {"around": self.averaging @ self.users}
        return super().export() | around | {name: getattr(self, name) for name in names}

    def logits(self, users: Ints, item: int, dose: Any, liking: Any) -> Floats:
        """For `users` with this many exposed neighbours, whose x sum to `liking`."""
        fitted, x = self.fitted, super().own(users, item)
        inputs = fitted["around"][users] @ fitted["items"][item], fitted["degree"][users]
        return _outcome(np, fitted["inner"], fitted["outer"], x, *inputs, dose, liking)

    def own(self, users: Ints, item: int) -> Floats:
        return self.logits(users, item, 0, 0)

    def effect(self, edges: Ints, item: int) -> Floats:
        """That of a first exposed neighbour. `plan` does not assume that effects add up."""
        users, neighbors = self.fitted["listeners"][edges], self.fitted["neighbors"][edges]
        return self.logits(users, item, 1, super().own(neighbors, item)) - self.own(users, item)

    def plan(
        self, near: Neighborhood, item: int, shown: Bools, cost: Floats, budget: float
    ) -> Bools:
        """Flip the candidate with the best predicted gain per cost, again and again."""
        nothing, x = (
            np.zeros(len(near.targets)),
            super().own(self.fitted["neighbors"][near.edges], item),
        )
        doses, likings = (near.problem(nothing, each, shown, cost) for each in (x * 0 + 1, x))
        ties = likings.effects.tocoo()

        def gains(flips: Bools) -> Floats:
            plan = shown ^ flips
            dose, liking, way = doses.logits(plan), likings.logits(plan), 1 - 2 * plan[ties.col]
            before = self.logits(near.targets, item, dose, liking)[ties.row]
            moved = dose[ties.row] + way, liking[ties.row] + way * ties.data
            after = self.logits(near.targets[ties.row], item, *moved)
            return np.bincount(ties.col, expit(after) - expit(before), len(cost))

        return shown ^ climb(gains, cost, budget)


def _outcome(xp: Any, inner: Any, outer: Any, x: Any, around: Any, degree: Any, *z: Any) -> Any:
    """For NumPy arrays or tensors, as `xp` says."""
    exposure = [each / scale for scale in (degree, degree**0.5) for each in z]
    inputs = xp.stack([xp.ones_like(x), x, around, xp.log(degree), *exposure])
    return x + (outer @ (inner @ inputs).clip(min=0))[0]


def by_score(score: Floats, shown: Bools, cost: Floats, budget: float) -> Bools:
    """Show the item to those with the highest score per cost, ignoring how they combine."""
    return shown | climb(lambda _: score * ~shown, cost, budget)
