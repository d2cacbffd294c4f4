"""Worlds that break the paper's assumptions, one at a time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from prsn.arrays import Floats, Ints, stream
from prsn.errors import InputError, require_known
from prsn.io.plugins import Plugin, load, name_of
from prsn.network.graph import Graph
from prsn.network.log import Log, random_split
from prsn.simulate.exposure import Shares, draw_exposures, label
from prsn.simulate.world import World

CAP = 1.0  # the most that saturated neighbours can add to a logit, or take from it
INFLUENCERS, LOUDER = 0.1, 20.0  # this share of users is this many times as loud as the rest
RELAYED = 0.5  # friends of friends together count this much, relative to friends
HIDDEN = 0.3
EVENT_ROWS, EVENT_LIFT = 0.2, 1.0  # the share of the log due to events, and their effect on a logit


class Sampled(World):
    sampled = True


class Saturating(World):
    def logits(self, log: Log) -> Floats:
        alone = super().logits(replace(log, shown=np.zeros(len(log), bool)))
        return alone + CAP * np.tanh((super().logits(log) - alone) / CAP)

    def effect(self, edges: Ints, item: int) -> Floats:
        """Oracle plans with this, as if nothing saturated."""
        return super().effect(edges, item)


class Influencers(World):
    @cached_property
    def tie_strength(self) -> Floats:
        loud = stream(self.seed, "world").random(self.graph.n_users) < INFLUENCERS
        voices = np.where(loud, LOUDER, 1.0)
        return super().tie_strength * (voices / voices.mean())[self.graph.neighbors]


class TwoHop(World):
    """A neighbour also passes on the average of their own neighbours."""

    def __init__(self, graph: Graph, *fields: Any, **named: Any) -> None:
        direct, ties = graph.matrix(World(graph, *fields).tie_strength), graph.matrix()
        both = direct + RELAYED * direct @ graph.matrix(1 / graph.degree[graph.users])
        users, neighbors = (ties + ties @ ties).nonzero()
        wider = Graph.from_edges(users, neighbors, graph.n_users)
        super().__init__(wider, *fields, **named)
        self.known_graph, self.tie_strength = graph, both[wider.users, wider.neighbors]


class HiddenEdges(World):
    @cached_property
    def known_graph(self) -> Graph:
        known = stream(self.seed, "world").random(len(self.graph)) >= HIDDEN
        return Graph(self.graph.n_users, self.graph.users[known], self.graph.neighbors[known])


class HiddenCause(World):
    """At an event, one user's circle is shown an item and is, for other reasons, keen on it."""

    def exposures(self, log: Log) -> Log:
        rng, circles, shape = stream(self.seed, "world"), _circles(self.graph), log.matrix().shape
        n_events = max(1, round(EVENT_ROWS * len(log) * log.n_users / circles.nnz))
        hosts, items = (rng.integers(n, size=n_events) for n in shape)
        present = (circles @ csr_array((np.ones(n_events), (hosts, items)), shape)) > 0
        self.events = (EVENT_LIFT * present).tocsc()
        kept = rng.random(len(log)) >= EVENT_ROWS
        pairs = np.hstack([present.nonzero(), [log.users[kept], log.items[kept]]])
        users, items = np.unique(pairs, axis=1)
        unlabelled, split = np.zeros(len(users), bool), random_split(len(users), rng)
        return Log(log.n_users, log.n_items, users, items, unlabelled, split)

    def own(self, users: Ints, item: int) -> Floats:
        return super().own(users, item) + self.events[:, [item]].toarray()[users, 0]

    def effect(self, edges: Ints, item: int) -> Floats:
        """An event moves those who attend, and not what they pass on."""
        return self.tie_strength[edges] * super().own(self.graph.neighbors[edges], item)


class NoSpillover(World):
    @cached_property
    def tie_strength(self) -> Floats:
        return np.zeros(len(self.graph))


class SharedTastes(NoSpillover):
    """Each user's tastes are pooled with their circle's, keeping their mean and spread."""

    def __init__(self, graph: Graph, users: Floats, *fields: Any, **named: Any) -> None:
        circles, mean = _circles(graph), users.mean(axis=0)
        pooled = circles @ (users - mean) / np.sqrt(circles.sum(axis=1))[:, None]
        users = mean + (pooled - pooled.mean(axis=0)) * users.std(0) / pooled.std(0)
        super().__init__(graph, users, *fields, **named)


class OnlyHiddenCause(NoSpillover, HiddenCause):
    pass


WORLDS: dict[str, tuple[type[World], str]] = {
    "paper": (World, "The paper's world"),
    "sampled": (Sampled, "Sampled clicks"),
    "saturating": (Saturating, "Influence saturates"),
    "influencers": (Influencers, "A few strong influencers"),
    "two-hop": (TwoHop, "Two-hop influence"),
    "hidden-edges": (HiddenEdges, "30% of edges hidden"),
    "hidden-cause": (HiddenCause, "A hidden cause"),
    "no-spillover": (NoSpillover, "No spillover"),
    "shared-tastes": (SharedTastes, "No spillover, shared tastes"),
    "only-hidden-cause": (OnlyHiddenCause, "No spillover, a hidden cause"),
}
WORLD_TITLES = {name: title for name, (_, title) in WORLDS.items()}
WITHOUT_SPILLOVER = [name for name, (kind, _) in WORLDS.items() if issubclass(kind, NoSpillover)]


class Scenario(NamedTuple):
    """The truth, and the graph and log that an estimator is given."""

    world: World
    graph: Graph
    log: Log


def load_world(kind: Plugin, others: Mapping[str, type[World]] = {}) -> type[World]:
    """The class behind one of `WORLDS` or of the `others`, or a user's own."""
    if isinstance(kind, str) and ":" not in kind:
        require_known("world", kind, [*WORLDS, *others, "file.py:Class"])
        return others.get(kind) or WORLDS[kind][0]
    if not (isinstance(found := load(kind), type) and issubclass(found, World)):
        raise InputError(f"The world {name_of(kind)} must be a subclass of prsn.World.")
    return found


def scenario(
    kind: Plugin, paper: World, n_rows: int, shares: Shares, *, seed: int, sampled: bool = False
) -> Scenario:
    """Make a world of this `kind` from the paper's, and draw a log of about `n_rows` from it."""
    world = load_world(kind)(paper.graph, paper.users, paper.items, paper.beta, seed=seed)
    tastes = World(paper.graph, world.users, world.items)
    log = world.exposures(draw_exposures(tastes, n_rows, shares, seed))
    log = label(log, world.logits(log), seed=seed, sampled=sampled or world.sampled)
    return Scenario(world, world.known_graph, log)


def _circles(graph: Graph) -> csr_array:
    """Each user's circle: themselves, and everyone tied to them in either direction."""
    return graph.mutual().matrix() + eye_array(graph.n_users, dtype=np.float32, format="csr")
