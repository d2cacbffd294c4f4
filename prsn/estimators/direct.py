"""Steering with a model that knows nothing of interference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from prsn.arrays import Floats, Ints, stream
from prsn.network.graph import Graph


@dataclass(frozen=True, eq=False)
class Direct:
    """*Direct*: show the item to those who like it, judging each candidate alone."""

    graph: Graph
    own: Callable[[Ints, int], Floats]  #: (users, item) to logits, such as a model's `own`

    @classmethod
    def indifferent(cls, graph: Graph) -> Self:
        """The method `none`: no change is ever worth making."""
        return cls(graph, lambda users, item: np.zeros(len(users)))

    @classmethod
    def random(cls, graph: Graph, seed: int) -> Self:
        """The method `random`: each reward is uniform on (−½, ½)."""

        def logits(users: Ints, item: int) -> Floats:
            return stream(seed, "random rewards", item).logistic(size=graph.n_users)[users]

        return cls(graph, logits)

    def reward(self, users: Ints, item: int) -> Floats:
        """σ(e_v·e_i) − ½ for showing the item to each user."""
        return expit(self.own(users, item).astype(float)) - 0.5

    def effect(self, edges: Ints, item: int) -> Floats:
        """A neighbour's reward stands for their influence along each of their edges."""
        return self.reward(self.graph.neighbors[edges], item)
