"""A log as the sampler reads it: in blocks of whole items, each small enough for the cache.

Influence never leaves an item, so blocks share nothing but the unknowns.

The *controls* count a row's exposed friends, in either direction and at any time. Shared tastes and
shared causes ignore the direction of a tie and the order of events, and influence does not. What
these counts explain is therefore not credited to influence.

::

    offset(row) = Σ_k weight_k column_k + drift_i (2 r − 1)

The *columns* are the log's covariates and a cubic in the row's rank in time. r is its rank among
the rows of item i, from 0 to 1.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from prsn.arrays import Floats, Ints, mid_ranks
from prsn.estimators.kernels import Array
from prsn.network.graph import Graph
from prsn.network.log import PART_ROWS, TRAIN, Log, find_triples

CONTROL_SCALE = 0.25  # the prior standard deviation of a control's weight


class Block(NamedTuple):
    """Arrays have one entry for each row, unless marked. Positions are within the block."""

    users: Array
    items: Array
    clicks: Array
    trained: Array
    log_degree: Array
    share: Array  #: 1 / √(the user's number of friends)
    age: Array  #: 2 r − 1, or 0 without times
    controls: Array  #: shape (5, rows)
    columns: Array  #: shape (k, rows)
    listeners: Array  #: row ``listeners[j]`` has a neighbour exposed in row ``speakers[j]``
    speakers: Array
    mine: Array  #: row ``mine[j]`` has a friend exposed in row ``theirs[j]``
    theirs: Array


class Blocks:
    """The `blocks`, which hold the log's rows in this `order`, with controls and columns centred.

    Args:
        size: About how many rows a block has.
        controlled: Whether there are any controls.
    """

    def __init__(self, log: Log, graph: Graph, size: int, controlled: bool) -> None:
        friends, self.timed = graph.mutual(), log.times is not None and bool(np.ptp(log.times))
        self.log_degree = np.log(np.maximum(graph.degree, 1), dtype=np.float32)
        self._share = 1 / np.sqrt(np.maximum(friends.degree, 1), dtype=np.float32)
        self._when = mid_ranks(log.times) if self.timed else None
        self.dose, orders = np.zeros(len(log), np.int32), []
        self.blocks: list[Block] = []
        blocks = log.item_blocks(size)
        for rows in log.by_items(max(size, PART_ROWS)):
            block = blocks[log.items[rows]]
            by_block = np.argsort(block * log.n_users + log.users[rows], kind="stable")
            orders.append(rows[by_block])
            cuts = np.flatnonzero(np.diff(block[by_block], prepend=-1, append=-1))
            self.blocks += self._cut(log, orders[-1], cuts, graph, friends, 5 * controlled)
        self.order, self._when = np.concatenate(orders), None

        heard = self.log_degree[log.users] @ self.dose.astype(float) / max(self.dose.sum(), 1)
        self.log_degree -= heard
        controls, centre = (
            np.sum([getattr(b, name).sum(axis=1, dtype=float) / len(log) for b in self.blocks], 0)
            for name in ("controls", "columns")
        )
        for each in self.blocks:
            each.log_degree[:] -= heard
            each.controls[:] -= controls[:, None]
            each.columns[:] -= centre[:, None]
        #: the columns under a plan: at the end of the log, with the covariates at 0
        self.planned = (np.arange(len(centre)) >= len(centre) - 3 * self.timed) - centre
        moments = np.sum([*map(_moments, self.blocks)], axis=0)
        #: the dose's slope in each column
        self.shear = np.linalg.lstsq(moments[:, :-1], moments[:, -1], rcond=1e-9)[0]

    def _cut(
        self, whole: Log, rows: Ints, cuts: Ints, graph: Graph, friends: Graph, n_controls: int
    ) -> Iterator[Block]:
        log = whole.take(rows)
        ties = log.exposed_neighbors(graph)[:2], find_triples(log.users, log.items, friends)[:2]
        self.dose[rows], n = (np.bincount(ends[0], minlength=len(log)) for ends in ties)
        share, age = self._share[log.users], np.zeros_like(log.users, float)
        # With mutual ties and no times, a plain count is influence's twin. Scaling it down tightens
        # its prior, so that only a small effect can then be put down to a shared cause.
        counts = [n > 0, np.log1p(n), n * share, n * share**2, n / 5]
        columns: Floats = np.empty((len(log), 0)) if log.covariates is None else log.covariates
        if self._when is not None:
            columns = np.c_[columns, legvander(2 * self._when[rows] - 1, 3)[:, 1:]]
            age = 2 * mid_ranks(log.times, log.items) - 1
        floats = self.log_degree[log.users], share, age
        floats += (CONTROL_SCALE * np.array(counts, np.float32)[:n_controls], columns.T)  # type: ignore[assignment]
        for first, last in pairwise(cuts):
            spans = [(ends, slice(*np.searchsorted(ends[0], [first, last]))) for ends in ties]
            yield Block(
                *(each[first:last].astype(np.uint32) for each in (log.users, log.items)),
                *(each[first:last].copy() for each in (log.clicks, log.split == TRAIN)),
                *(each[..., first:last].astype(np.float32, "C") for each in floats),
                *((end[span] - first).astype(np.uint32) for ends, span in spans for end in ends),
            )


def _moments(block: Block) -> Array:
    """The columns' products with each other, and with the dose."""
    dose = np.bincount(block.listeners, minlength=len(block.users))
    return block.columns @ np.c_[block.columns.T, dose]
