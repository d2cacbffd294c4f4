"""The part of the graph that can reach a group of targets."""

import numpy as np
from scipy.sparse import csr_array

from prsn.arrays import Bools, Floats, Ints
from prsn.network.graph import Graph
from prsn.solve.problem import Problem


class Neighborhood:
    """A group's `edges`, and its `candidates`: the neighbours outside it, in ascending order.

    Targets are always shown the item, so edges between them belong to the base logits.
    """

    def __init__(self, graph: Graph, targets: Ints) -> None:
        self.targets, self.degree = targets, graph.degree[targets]
        owner, self.edges = graph.edges_of(targets)
        neighbors = graph.neighbors[self.edges]
        position = np.full(graph.n_users, -1)
        position[targets] = np.arange(len(targets))
        self._inside = position[neighbors] >= 0
        self._listener, self._speaker = owner[self._inside], position[neighbors[self._inside]]
        self.candidates, self._columns = np.unique(neighbors[~self._inside], return_inverse=True)
        self._starts = np.searchsorted(owner[~self._inside], np.arange(len(targets) + 1))

    def within(self, effect: Floats) -> csr_array:
        """Entry (u, v) is target v's effect on target u. `effect` has one value per edge."""
        size = len(self.targets)
        return csr_array((effect[self._inside], (self._listener, self._speaker)), (size, size))

    def problem(
        self, own: Floats, effect: Floats, shown: Bools, cost: Floats, kept: Bools | None = None
    ) -> Problem:
        """Assemble a problem. Only the `kept` targets (by default all) influence the others.

        `own` and `kept` have a value per target, `effect` per edge, `shown` and `cost` per
        candidate.
        """
        effect = np.asarray(effect, dtype=float)
        heard = effect[self._inside] if kept is None else effect[self._inside] * kept[self._speaker]
        base = own + np.bincount(self._listener, heard, len(self.targets))
        shape = len(self.targets), len(self.candidates)
        effects = csr_array((effect[~self._inside], self._columns, self._starts), shape)
        return Problem(base, effects, shown, cost)


def silence(within: csr_array, most: int) -> Bools:
    """The targets who keep their influence on the group, after up to `most` lose it.

    Each round picks the remaining member whose summed effect on the remaining members is the most
    negative, and stops when none is negative.
    """
    kept, exerted = np.ones(within.shape[0], bool), within.T.tocsr()
    for _ in range(most):
        total = np.where(kept, exerted @ kept, 0)
        if total.min() >= 0:
            break
        kept[total.argmin()] = False
    return kept
