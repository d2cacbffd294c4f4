"""The exposure log, over users and items numbered from 0."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from scipy.sparse import csr_array

from prsn.arrays import Bools, Floats, Ints, number
from prsn.network.graph import Graph

TRAIN, VALIDATION, TEST = 0, 1, 2
PART_ROWS = 2**19


class Triples(NamedTuple):
    """Log row ``rows[j]`` is influenced by log row ``sources[j]`` along edge ``edges[j]``."""

    rows: Ints
    sources: Ints
    edges: Ints


@dataclass(frozen=True, eq=False)
class Log:
    """One row for each (user, item) that was shown, or for each impression if there are times.

    All arrays have one entry for each row.

    Args:
        n_users, n_items: Users and items are numbered from 0.
        users, items: Who was shown what.
        clicks: Whether they clicked.
        split: TRAIN, VALIDATION or TEST.
        times: Any numbers that put the rows in order.
        shown: False where the outcome is known without an exposure.
        covariates: Causes of clicks that are 0 under a plan, shape (rows, k).
    """

    n_users: int
    n_items: int
    users: Ints
    items: Ints
    clicks: Bools
    split: Ints
    times: Floats | None = None
    shown: Bools | None = None
    covariates: Floats | None = None

    def __len__(self) -> int:
        return len(self.users)

    def rows(self, part: int) -> Ints:
        """The row numbers of one `part` of the split: TRAIN, VALIDATION or TEST."""
        return np.flatnonzero(self.split == part)

    def take(self, rows: Ints) -> Self:
        """The log of the given rows, in that order."""
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {k: v[rows] for k, v in columns.items() if np.ndim(v)}
        return replace(self, **taken)

    def blind(self) -> Self:
        """The log as an estimator gets it: every exposure, but no click of a test row."""
        return replace(self, clicks=self.clicks & (self.split != TEST))

    def matrix(self) -> csr_array:
        """The users-by-items matrix of who was shown what."""
        first = self.first_exposures == np.arange(len(self))
        entries = np.ones(first.sum(), np.float32), (self.users[first], self.items[first])
        return csr_array(entries, (self.n_users, self.n_items))

    @cached_property
    def pairs(self) -> Ints:
        """Numbers from 0 that are equal for the rows of one user and item."""
        return number(self.users.astype(np.int64) * self.n_items + self.items)

    def item_blocks(self, size: int) -> Ints:
        """For each item, the number of its block. Blocks have about `size` rows."""
        rows = np.bincount(self.items, minlength=self.n_items)
        return (np.cumsum(rows) - rows) // size

    def by_items(self, size: int = PART_ROWS) -> list[Ints]:
        """The row numbers of each block of items, for work that must fit in little memory."""
        blocks = self.item_blocks(max(size, len(self) >> 15)).astype(np.uint16)[self.items]
        order = np.argsort(blocks, kind="stable").astype(np.int32)
        return [part for part in np.split(order, np.cumsum(np.bincount(blocks))) if len(part)]

    def earliest(self, wanted: Bools) -> Ints:
        """For each row, the earliest `wanted` row of its user and item, or -1 if there is none."""
        rows, first = np.flatnonzero(wanted), np.full(len(self), len(self), np.int32)
        if self.times is not None:
            soonest = np.full(len(self), self.times.max(initial=0))
            np.minimum.at(soonest, self.pairs[rows], self.times[rows])
            rows = rows[self.times[rows] == soonest[self.pairs[rows]]]
        np.minimum.at(first, self.pairs[rows], rows.astype(np.int32))
        first[first == len(self)] = -1
        return first[self.pairs]

    @cached_property
    def first_exposures(self) -> Ints:
        """For each row, the row in which its user was first shown its item, or -1."""
        return self.earliest(np.ones(len(self), bool) if self.shown is None else self.shown)

    def exposed_neighbors(self, graph: Graph) -> Triples:
        """Each row's neighbours in `graph` who were shown its item (earlier, given times).

        Returns the `rows`, sorted, with the neighbours' own rows, `sources`, and the `edges`.
        """
        rows, sources, edges = find_triples(self.users, self.items, graph)
        if self.times is None and self.shown is None:
            return Triples(rows, sources, edges)
        sources = self.first_exposures[sources]
        kept = (sources >= 0) & self.precedes(sources, rows)
        return Triples(rows[kept], sources[kept], edges[kept])

    def precedes(self, sources: Ints, rows: Ints) -> Bools:
        """Whether each source came strictly before its row. Without times, every one did."""
        if self.times is None:
            return np.ones(len(rows), bool)
        return self.times[sources] < self.times[rows]


def random_split(n_rows: int, rng: np.random.Generator) -> Ints:
    """Assign rows to training, validation and test in the proportions 80/10/10."""
    return np.searchsorted([0.8 * n_rows, 0.9 * n_rows], rng.permutation(n_rows), side="right")


def find_triples(users: Ints, items: Ints, graph: Graph) -> Triples:
    """All (u, v in N(u), i) for which (u, i) and (v, i) are both rows.

    If (v, i) is repeated, its last row is the source.
    """
    users, items = users.astype(np.int64), items.astype(np.int64)
    pairs = np.argsort(items, kind="stable"), users, items, graph.starts, graph.neighbors
    counts, nothing = np.zeros(len(users), np.int64), np.empty(0, np.int64)
    _scan(*pairs, counts, nothing, nothing)
    rows = np.repeat(np.arange(len(users)), counts)
    sources, edges = np.empty_like(rows), np.empty_like(rows)
    _scan(*pairs, np.cumsum(counts) - counts, sources, edges)
    return Triples(rows, sources, edges)


@numba.njit(cache=True)
def _scan(
    by_item: Ints,
    users: Ints,
    items: Ints,
    starts: Ints,
    neighbors: Ints,
    slot: Ints,
    sources: Ints,
    edges: Ints,
) -> None:
    """Advance `slot[row]` once per triple, and record the triple there if there is room."""
    latest_row = np.empty(len(starts), np.int64)
    latest_item, marked = np.full(len(starts), -1, np.int32), 0
    for row in by_item:
        item = items[row]
        while marked < len(by_item) and items[by_item[marked]] == item:
            user = users[by_item[marked]]
            latest_row[user], latest_item[user] = by_item[marked], item
            marked += 1
        for edge in range(starts[users[row]], starts[users[row] + 1]):
            if latest_item[neighbors[edge]] == item:
                if len(sources):
                    sources[slot[row]], edges[slot[row]] = latest_row[neighbors[edge]], edge
                slot[row] += 1
