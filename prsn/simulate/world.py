"""A world whose click probabilities are known under every pattern of exposure."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit

from prsn.arrays import Bools, Floats, Ints, row_dots
from prsn.network.graph import Graph
from prsn.network.log import Log
from prsn.network.prediction import predict

SCALE = 0.25  # in the authors' program, but not in the paper
NEUTRAL = 3.0  # the rating between dislike and like


@dataclass(frozen=True, eq=False)
class World:
    """The paper's feedback function. Subclass it to make a world of your own.

    ::

        eta(u,i)   = 0.25 (e_u·e_i − 3)
        logit(u,i) = eta(u,i) + beta Σ_{v in N(u)} o_v σ(e_u·e_v) eta(v,i) / √|N(u)|

    The log's clicks and every score come from `logits`. Override `own`, `effect` or
    `tie_strength` to change its terms, or `logits` itself if effects do not add up.

    Args:
        graph: Who influences whom.
        users, items: The true embeddings e_u and e_i, shapes (users, d) and (items, d).
        beta: The strength of influence.
        neutral: The rating between dislike and like, which is 3 above.
        seed: The study's, for anything that a subclass draws.
    """

    graph: Graph
    users: Floats
    items: Floats
    beta: float = 10.0
    neutral: float = NEUTRAL
    seed: int = 0
    sampled: ClassVar[bool] = False  #: whether clicks are always drawn at random

    @cached_property
    def tie_strength(self) -> Floats:
        """beta σ(e_u·e_v) / √|N(u)| for each edge."""
        u, v = self.graph.users, self.graph.neighbors
        closeness = expit(row_dots(self.users[u], self.users[v]))
        return self.beta * closeness / np.sqrt(self.graph.degree[u])

    @cached_property
    def known_graph(self) -> Graph:
        """The graph that estimators and planners are given. By default it is the true one."""
        return self.graph

    def own(self, users: Ints, item: int) -> Floats:
        """eta(u, `item`) for each of the `users`."""
        return self._eta(self.users.take(users, axis=0) @ self.items[item])

    def effect(self, edges: Ints, item: int) -> Floats:
        """What each of the `edges` adds to its user's logit if its neighbour sees the `item`."""
        return self.tie_strength[edges] * self.own(self.graph.neighbors[edges], item)

    def logits(self, log: Log) -> Floats:
        """The true logit of each row, given everything that the `log` shows to its neighbours."""
        if self.overrides("own") or self.overrides("effect"):
            return predict(self, log, self.graph)
        eta = self._eta(row_dots(self.users[log.users], self.items[log.items]))
        rows, sources, edges = log.exposed_neighbors(self.graph)
        return eta + np.bincount(rows, self.tie_strength[edges] * eta[sources], len(log))

    def exposures(self, log: Log) -> Log:
        """Who is shown what, given the paper's draw of that, `log`. Called before any click."""
        return log

    def under(self, targets: Ints, item: int, shown: Bools, kept: Bools | None = None) -> Floats:
        """The `logits` of the `targets` when they and the `shown` users see the `item`.

        `shown` covers every user: (users,) or (plans, users). Targets who are not `kept` have a
        logit, but influence nobody.
        """
        if shown.ndim > 1:
            return np.array([self.under(targets, item, plan, kept) for plan in shown])
        users = np.union1d(np.flatnonzero(shown), targets)
        heard = None if kept is None else ~np.isin(users, targets[~kept])
        rows = users, np.full(len(users), item), np.zeros(len(users), bool), 0 * users
        log = Log(len(self.users), len(self.items), *rows, shown=heard)
        return self.logits(log)[np.searchsorted(users, targets)]

    def clicks(self, targets: Ints, item: int, shown: Bools) -> Floats:
        """The targets' expected clicks, for each plan in `shown`."""
        return expit(self.under(targets, item, shown)).sum(axis=-1)

    def overrides(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(World, name)

    def _eta(self, ratings: Floats) -> Floats:
        return SCALE * (ratings - self.neutral)


def ioip(logits: Floats, own: Floats) -> Floats:
    """Improvement of interaction probability: the mean of σ(logit) / σ(eta) − 1 over targets."""
    return (expit(logits) / expit(own) - 1).mean(axis=-1)
