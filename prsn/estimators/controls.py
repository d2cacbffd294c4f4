"""What the exposure log reveals before any click is read."""

import numpy as np

from prsn.arrays import Bools, Floats
from prsn.network.graph import Graph
from prsn.network.log import Log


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
