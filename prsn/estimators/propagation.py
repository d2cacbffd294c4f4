"""LightGCN and DiffNet: matrix factorisation whose vectors are smoothed over a graph."""

from typing import Any, ClassVar

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor

from prsn.errors import require_known
from prsn.estimators.mf import MF
from prsn.network.graph import Graph
from prsn.network.log import TRAIN, Log
from prsn.training.sparse import Sparse


def propagate(matrix: Sparse, vectors: Tensor, layers: int) -> Tensor:
    """X + A X + … + A^layers X."""
    total = vectors
    for _ in range(layers):
        total = vectors + matrix @ total
    return total


class LightGCN(MF):
    """Propagates over user-item links, each weighted by 1 / √(user's links × item's links).

    Args:
        **settings: Those of `MF`, the number of `layers`, and the `links` of the graph: every
            ``"shown"`` row, or the ``"clicked"`` training rows. The paper does not say which.
    """

    defaults: ClassVar[dict[str, Any]] = MF.defaults | dict(layers=2, links="shown")
    space: ClassVar[dict[str, Any]] = {"links": ["shown", "clicked"]}

    def build(self, log: Log, graph: Graph, generator: torch.Generator) -> None:
        super().build(log, graph, generator)
        rows = {"shown": np.ones(len(log), bool), "clicked": log.clicks & (log.split == TRAIN)}
        require_known("kind of links", self.settings["links"], rows)
        linked = rows[self.settings["links"]]
        users, items = log.users[linked], log.n_users + log.items[linked]
        heads, tails = np.concatenate([users, items]), np.concatenate([items, users])
        degree, n_nodes = np.bincount(heads), log.n_users + log.n_items
        weights = 1 / np.sqrt(degree[heads] * degree[tails])
        self.links = Sparse(coo_array((weights, (heads, tails)), (n_nodes, n_nodes)))

    def embeddings(self) -> tuple[Tensor, Tensor]:
        nodes = propagate(self.links, torch.cat([self.users, self.items]), self.settings["layers"])
        users, items = nodes.split([len(self.users), len(self.items)])
        return users, items


class DiffNet(MF):
    """Sums layers of user vectors, each the mean of the layer before over N(u).

    Args:
        **settings: Those of `MF`, and the number of `layers`.
    """

    defaults: ClassVar[dict[str, Any]] = MF.defaults | dict(layers=3)
    space: ClassVar[dict[str, Any]] = {"layers": [1, 2, 3, 4, 6, 8]}

    def build(self, log: Log, graph: Graph, generator: torch.Generator) -> None:
        super().build(log, graph, generator)
        self.neighbor_mean = Sparse(graph.matrix(1 / graph.degree[graph.users]).tocoo())

    def embeddings(self) -> tuple[Tensor, Tensor]:
        return propagate(self.neighbor_mean, self.users, self.settings["layers"]), self.items
