"""A log's rows as a sample for regression: sums over friends, fixed effects and clusters."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from prsn.advise.regression import Regression, Slope, mean
from prsn.advise.tastes import Tastes
from prsn.arrays import Bools, Floats, Ints, mid_ranks
from prsn.network.graph import Graph
from prsn.network.log import Log, find_triples

CHUNK = 4_000_000  # ties of rows that are looked at in one go
MIN_GROUPS = 40  # an item with more than one part in this many of the rows is split
MIN_ITEMS_PER_USER = 3  # with fewer, an effect for each user would absorb most of the log
MIN_ONE_WAY = 0.1  # the share of edges that must be one-way for their direction to be of use
TIME_BINS, PERIODS, ROWS_PER_BIN = 50, 8, 50


class Friends(NamedTuple):
    """The user of ``rows[j]`` has a friend who was first shown its item in ``sources[j]``."""

    rows: Ints
    sources: Ints
    neighbor: Bools  #: the user follows the friend
    follower: Bools  #: the friend follows the user


class Sample:
    """What every design for an observed log needs. Arrays have shape (rows,)."""

    def __init__(self, log: Log, graph: Graph) -> None:
        self.log, self.graph, self.friends = log, graph, graph.mutual()
        ways = (graph.matrix() + 2 * graph.matrix().T).sorted_indices().data
        #: for each edge of `friends`, whether its user follows its neighbour, and the reverse
        self.follows, self.followed = ways != 2, ways != 1
        self._chunks = list(self._find_friends())
        self.directed = np.sum(~self.followed) >= MIN_ONE_WAY * len(graph)
        first_click = log.earliest(log.clicks)

        def doses(tie: Friends) -> dict[str, Bools]:
            heard = tie.neighbor & log.precedes(tie.sources, tie.rows)
            click = first_click[tie.sources]
            return {"all": heard, "clicked": heard & (click >= 0) & log.precedes(click, tie.rows)}

        #: the number of neighbours shown the item (earlier, given times), and of those who clicked
        self.dose, self.clicked_dose = self.sum(doses).values()
        self.ever_clicked = first_click >= 0

    def _find_friends(self) -> Iterator[tuple[Ints, Ints, Ints, Bools, Bools]]:
        """For a few items at a time: their rows, and `Friends` with positions among those rows."""
        log = self.log
        work = int(self.friends.degree @ np.bincount(log.users, minlength=log.n_users))
        for part in log.by_items(max(1, int(CHUNK * len(log) / max(work, 1)))):
            at, sources, edges = find_triples(log.users[part], log.items[part], self.friends)
            sources = log.first_exposures[part][sources]
            at, sources, edges = (e[sources >= 0].astype(np.int32) for e in (at, sources, edges))
            yield part, at, sources, self.follows[edges], self.followed[edges]

    def sum(self, terms: Callable[[Friends], dict[str, np.ndarray]]) -> dict[str, Floats]:
        """Sum each term over every row's exposed friends."""
        sums: dict[str, Floats] = defaultdict(lambda: np.zeros(len(self.log), np.float32))
        for part, at, sources, *ways in self._chunks:
            part, at, sources = (each.astype(np.intp) for each in (part, at, sources))
            for name, values in terms(Friends(part[at], sources, *ways)).items():
                sums[name][part] = np.bincount(at, values, len(part))
        return dict(sums)

    def by_items(self, compute: Callable[[Log, Ints], np.ndarray]) -> np.ndarray:
        """Join ``compute(part of the log, its rows)`` over a few items at a time, in 32 bits."""
        whole = None
        for rows in self.log.by_items():
            part = compute(self.log.take(rows), rows)
            if whole is None:
                whole = np.empty((*part.shape[:-1], len(self.log)), f"{part.dtype.kind}4")
            whole[..., rows] = part
        return np.asarray(whole)

    @cached_property
    def tastes(self) -> Tastes:
        return Tastes(self.log)

    @cached_property
    def groups(self) -> Ints:
        """Rows that may depend on each other: an item's, or in a large item, those of friends."""
        log = self.log
        blocks = np.ceil(np.bincount(log.items) * MIN_GROUPS / len(log)).astype(int)
        place = np.argsort(reverse_cuthill_mckee(self.friends.matrix(), symmetric_mode=True))
        first = np.cumsum(blocks) - blocks
        return self.by_items(
            lambda part, _: first[part.items] + bins(place[part.users], part.items, blocks)
        )

    @cached_property
    def effects(self) -> list[Ints]:
        """Each item (in each period, given times), each stretch of time, and each user."""
        log, effects = self.log, [self.log.items]
        if log.times is not None:
            periods = np.clip(np.bincount(log.items) // ROWS_PER_BIN, 1, PERIODS)
            effects = [
                self.by_items(lambda x, _: x.items * PERIODS + bins(x.times, x.items, periods))
            ]
            n_bins = np.clip(len(log) // ROWS_PER_BIN, 1, TIME_BINS)
            effects.append(bins(log.times, None, np.array([n_bins])).astype(np.int8))
        if log.pairs.max() + 1 >= MIN_ITEMS_PER_USER * np.count_nonzero(np.bincount(log.users)):
            effects.append(log.users)
        return effects

    def regression(self, controls: Sequence[Floats] = ()) -> Regression:
        """Of clicks, net of `effects`, `controls` and the user's own exposure."""
        log = self.log
        own = [] if log.shown is None else [1.0 * log.shown]
        clusters = [self.groups, log.users]
        return Regression(log.clicks, self.effects, [*own, *controls], clusters)

    def mean(self, totals: Floats, counts: Floats) -> Slope:
        return mean(totals, counts, self.groups)


def bins(values: Any, groups: Ints | None, counts: Ints) -> Ints:
    """Cut group g's values into `counts[g]` bins of equal size. Equal values share a bin."""
    share = mid_ranks(values, groups)
    share += 0.5 / (len(values) if groups is None else np.bincount(groups)[groups])
    share *= counts[0 if groups is None else groups]
    return np.ceil(share - 1e-9).astype(int) - 1
