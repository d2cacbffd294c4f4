"""NIRec: matrix factorisation plus attention over the neighbours who were shown the item."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from prsn.arrays import Floats, Ints
from prsn.estimators.mf import MF
from prsn.network.graph import Graph
from prsn.network.log import Log
from prsn.training.sparse import constant, xavier


class NIRec(MF):
    """logit(u,i) = e_u·e_i + Σ_{v in N(u)} o_v a(u,v) 1ᵀW (e_v ⊙ e_i).

    Args:
        **settings: Those of `MF`, with `w_rate` and `w_decay` for the attention vector w, and
            `W_rate` and `W_decay` for the matrix W.
    """

    defaults: ClassVar[dict[str, Any]] = MF.defaults | dict(
        w_rate=1e-3, w_decay=1e-2, W_rate=5e-3, W_decay=1e-4
    )

    def build(self, log: Log, graph: Graph, generator: torch.Generator) -> None:
        super().build(log, graph, generator)
        dimension = self.settings["dimension"]
        self.w = nn.Parameter(xavier(1, 2 * dimension, generator).data[0])
        self.W = xavier(dimension, dimension, generator)
        self.edge_user, self.edge_neighbor = constant(graph.users), constant(graph.neighbors)
        self.rows, self.sources, self.edges = map(constant, log.exposed_neighbors(graph))

    def attention(self) -> Tensor:
        """a(u,v) = exp z_uv / (1 + Σ_v' exp z_uv') with z_uv = w·[e_v ; e_u], shape (edges,).

        This is the authors' program. The paper prints a ratio of the raw scores z, whose
        denominator can be zero.
        """
        u, v = self.edge_user, self.edge_neighbor
        as_neighbor, as_user = self.w.view(2, -1) @ self.users.T
        z = as_neighbor.index_select(0, v) + as_user.index_select(0, u)
        # Dividing through by exp(max(0, largest z)) keeps every exponential finite.
        shift = torch.zeros_like(as_user).scatter_reduce(0, u, z.detach(), "amax")
        weight = (z - shift.index_select(0, u)).exp()
        return weight / (-shift).exp().scatter_add(0, u, weight).index_select(0, u)

    def passed_items(self) -> Tensor:
        """(Wᵀ1) ⊙ e_i, so that 1ᵀW (e_v ⊙ e_i) is its dot product with e_v. Shape (items, d)."""
        return self.W.sum(dim=0) * self.items

    def forward(self) -> Tensor:
        own = self.log_rows.dots(self.users, self.items)
        # An exposed neighbour is itself a row of the log, so what it passes on is one number.
        passed = self.log_rows.dots(self.users, self.passed_items())
        heard = self.attention().index_select(0, self.edges) * passed.index_select(0, self.sources)
        return own.scatter_add(0, self.rows, heard)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return super().parameter_groups() + [
            {
                "params": [getattr(self, name)],
                "lr": self.settings[f"{name}_rate"],
                "weight_decay": self.settings[f"{name}_decay"],
            }
            for name in ("w", "W")
        ]

    def export(self) -> dict[str, Tensor]:
        return super().export() | {
            "attention": self.attention(),
            "passed_items": self.passed_items(),
            "neighbors": self.edge_neighbor,
        }

    def effect(self, edges: Ints, item: int) -> Floats:
        fitted = self.fitted
        neighbors = fitted["users"].take(fitted["neighbors"][edges], axis=0)
        return fitted["attention"][edges] * (neighbors @ fitted["passed_items"][item])
