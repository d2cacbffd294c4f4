"""What the exposure log reveals before any click is read."""

from typing import NamedTuple

import numpy as np

from prsn.arrays import Bools, Floats, Ints
from prsn.network.graph import Graph
from prsn.network.log import Log, find_triples


def exposure_counts(log: Log, graph: Graph, alone: Bools) -> tuple[Floats, Floats]:
    """Counts that describe each user and each item, shapes (users, 4) and (items, 3).

    A platform tends to show people what they like, so counts of exposures hint at tastes. Rows
    that are `alone`, with no exposed neighbour to explain them, hint the most.
    """
    seen, unexplained = (np.bincount(log.users, w, log.n_users) for w in (None, alone))
    followers = np.bincount(graph.neighbors, minlength=log.n_users)
    of_users = [seen, unexplained, graph.degree, graph.matrix() @ seen]
    of_items = [np.bincount(log.items, w, log.n_items) for w in (None, alone, followers[log.users])]
    return np.column_stack(of_users), np.column_stack(of_items)


def regression_basis(counts: Floats) -> Floats:
    """Q such that x Q Qᵀ is the ridge regression of x on a quadratic in the log counts."""
    logs = np.log1p(counts)
    terms = np.column_stack([np.ones(len(logs)), (logs - logs.mean(0)) / (logs.std(0) + 1e-6)])
    a, b = np.triu_indices(terms.shape[1])
    design = terms[:, a] * terms[:, b]
    # Factor first and invert after: when counts barely vary, the inverse is too rough to factor.
    upper = np.flip(np.linalg.cholesky(np.flip(design.T @ design + np.eye(len(a)))))
    return (design @ np.linalg.inv(upper).T).astype(np.float32)


class Circles(NamedTuple):
    """Exposed friends in either direction and at any time: the model's negative controls.

    Shared tastes and shared causes ignore the direction of a tie and the order of events, and
    influence does not. What these explain is therefore not credited to influence.
    """

    rows: Ints  #: row ``rows[j]`` has a friend who was shown its item in row ``sources[j]``
    sources: Ints
    share: Floats  #: 1 / √(the user's number of friends), shape (rows,)
    counts: Floats  #: centred measures of how many friends were exposed, shape (5, rows)


def circles(log: Log, graph: Graph) -> Circles:
    friends = graph.mutual()
    rows, sources, _ = find_triples(log.users, log.items, friends)
    n = np.bincount(rows, minlength=len(log))
    share = 1 / np.sqrt(np.maximum(friends.degree, 1), dtype=np.float32)[log.users]
    # With mutual ties and no times, a plain count is influence's twin. Scaling it down tightens its
    # prior, so that only a small effect can then be put down to a shared cause.
    counts = np.array([n > 0, np.log1p(n), n * share, n * share**2, n / 5], np.float32)
    counts -= counts.mean(axis=1, keepdims=True, dtype=float)
    return Circles(rows.astype(np.uint32), sources.astype(np.uint32), share, counts)
