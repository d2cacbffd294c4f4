"""Worlds past the paper. Each parameter follows from the reason beside it, and from no result."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from prsn.arrays import Floats, Ints, row_dots
from prsn.beyond.rounds import Dynamics
from prsn.beyond.spread import Spread
from prsn.network.log import Log
from prsn.simulate.stress import Sampled

SLOPE = 4  # near even odds, a logit moves four times as far as its probability


class Cascade(Sampled):
    """The paper's world, in which a neighbour also passes on her chance of clicking.

    ::

        message(v) = eta(v) + share × 4 (P(v clicks) − σ(eta(v)))

    With a share of 1, a neighbour passes on all that she has heard. With 0, this is the paper's
    world. Chances are passed on in place of clicks, so that a plan has an exact score.
    """

    share: ClassVar[float] = 0.5  # nothing favours exposure or clicks
    hops: ClassVar[int] = 3  # one more than the planner looks at

    def logits(self, log: Log) -> Floats:
        eta = self._eta(row_dots(self.users[log.users], self.items[log.items]))
        rows, sources, edges = log.exposed_neighbors(self.graph)
        ties = csr_array((self.tie_strength[edges], (rows, sources)), (len(log), len(log)))
        return self._spread(eta, ties).waves(np.ones(len(log), bool))[0][-1]

    def spread(self, item: int) -> Spread:
        """The truth for one item, as Oracle plans with it."""
        eta = self.own(np.arange(len(self.users)), item)
        return self._spread(eta, self.graph.matrix(self.tie_strength))

    def _spread(self, eta: Floats, ties: csr_array) -> Spread:
        effects = csr_array((ties.data * eta[ties.indices], ties.indices, ties.indptr), ties.shape)
        return Spread(eta, effects, ties, (SLOPE * self.share,) * (self.hops - 1))


class Averaging(Sampled):
    """The form that the graph network assumes: features and exposures averaged over neighbours.

    ::

        logit(u) = eta(u) + mean_v eta(v) + beta mean_v o_v (½ + eta(v))

    The last factor is v's rating on a scale from 0 for one star to 1 for five.
    """

    def own(self, users: Ints, item: int) -> Floats:
        owner, edges = self.graph.edges_of(users)
        around = super().own(self.graph.neighbors[edges], item) / self.graph.degree[users][owner]
        return super().own(users, item) + np.bincount(owner, around, len(users))

    def effect(self, edges: Ints, item: int) -> Floats:
        liking = 0.5 + super().own(self.graph.neighbors[edges], item)
        return self.beta * liking / self.graph.degree[self.graph.users[edges]]


class Rounds(Sampled):
    """The paper's world, played again and again under some `dynamics`. Its log is one round."""

    # Fading and tiring lie midway between none and all. An unexpected click is worth one star.
    dynamics: ClassVar[Dynamics] = Dynamics(keep=0.5, fresh=0.5, shift=0.25)


def _varied(kind: type, name: str, **changed: Any) -> dict[str, type]:
    return {name: type(name, (kind,), changed | {"__module__": __name__})}


#: every world of this file by name, with those that vary one parameter
VARIANTS: dict[str, type] = {"cascade": Cascade, "averaging": Averaging, "rounds": Rounds}
for _share in (0.25, 1):
    VARIANTS |= _varied(Cascade, f"cascade-share-{_share}", share=_share)
VARIANTS |= _varied(Cascade, "cascade-hops-5", hops=5)
for _key, _values in dict(keep=(0.2, 0.8), fresh=(0.2, 0.9), shift=(0.1, 0.5)).items():
    for _value in _values:
        _changed = Rounds.dynamics._replace(**{_key: _value})
        VARIANTS |= _varied(Rounds, f"rounds-{_key}-{_value}", dynamics=_changed)
