"""`Bayes` with the relays of `Spread`, from which it learns how far influence reaches."""

from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from prsn.arrays import Floats
from prsn.beyond.spread import Spread
from prsn.estimators.bayes import Bayes, belief
from prsn.estimators.blocks import Block
from prsn.estimators.kernels import Array
from prsn.estimators.likelihood import Terms, backward, forward, surprise
from prsn.estimators.posterior import SHARED, Posterior
from prsn.network.graph import Graph
from prsn.network.log import Log

# A probability moves a quarter as far as its logit, so this prior matches that of the strength.
RELAYS = {"second hop": 4.0, "third hop": 4.0}


class Relayed(Posterior):
    """The formula runs once for each hop, and the chain rule comes back through every run."""

    priors: ClassVar[dict[str, float]] = SHARED | RELAYS

    def block_slopes(self, x: Array, terms: Terms, rows: Block, into: Any, d_own: Array) -> Array:
        relays, moved = self.shared[len(SHARED) :], self.nothing[: len(rows.users)]
        waves = [forward(x, moved, terms, rows)]
        chances = [self.sigmoid(waves[0][0] - waves[0][1])]
        for relay in relays:
            chances.append(self.sigmoid(waves[-1][0]))
            moved = moved + relay * (chances[-1] - chances[-2])
            waves.append(forward(x, moved, terms, rows))

        (error,), d_moved, later = surprise(waves[-1][0], rows.clicks, rows.trained), 0, 0
        for hop, (before, after) in reversed([*enumerate(pairwise(chances))]):
            d_moved = d_moved + backward(x, error, error, terms, rows, waves[hop + 1], into)[0]
            d_own[len(SHARED) + hop] += d_moved @ (after - before)
            error = (relays[hop] * d_moved - later) * after * (1 - after)
            later = relays[hop] * d_moved
        d_alone = -later * chances[0] * (1 - chances[0])
        backward(x, error + d_alone, error, terms, rows, waves[0], into)
        return waves[-1][0] + 0


class Hops(Bayes):
    """`Bayes` over as many as three hops. Its `own` and `effect` describe the first.

    It takes the same arguments, and three times as long.
    """

    posterior: ClassVar[type[Posterior]] = Relayed
    kind: ClassVar[str] = "Hops"

    def fit(self, log: Log, graph: Graph, *, seed: int = 0, device: str = "cpu") -> Self:
        super().fit(log, graph, seed=seed, device=device)
        self.fitted["listeners"] = graph.users
        return self

    @property
    def reach(self) -> Floats:
        """The posterior chances that influence makes a first, a second and a third hop."""
        draws = (self.shared[name][:, None] / scale for name, scale in RELAYS.items())
        return np.cumprod([self.belief, *map(belief, draws)])

    def spread(self, item: int) -> Spread:
        """The mean model for one item. Each relay is multiplied by the chance that it exists."""
        fitted, shared = self.fitted, self.shared
        graph = Graph(len(fitted["users"]), fitted["listeners"], fitted["neighbors"])
        ties = np.exp(-fitted["log_degree"] * shared["power"].mean())
        ties *= fitted["confidence"][0] * fitted["voices"].mean(axis=1)[graph.neighbors]
        relays = self.reach[1:] * [shared[name].mean() for name in RELAYS]
        own = self.own(np.arange(graph.n_users), item)
        effects = graph.matrix(self.effect(np.arange(len(graph)), item))
        return Spread(own, effects, graph.matrix(ties), tuple(relays))
