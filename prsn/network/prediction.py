"""What a method predicts for a log, and how well."""

from typing import Any

import numpy as np
import pandas as pd

from prsn.arrays import Bools, Floats, Ints
from prsn.network.graph import Graph
from prsn.network.log import TEST, TRAIN, VALIDATION, Log
from prsn.network.protocols import Method


def predict(method: Method, log: Log, graph: Graph) -> Floats:
    """The method's logit for each row of a log, given the exposures of the whole log."""
    rows, _, edges = log.exposed_neighbors(graph)
    logits, effects = np.zeros(len(log)), np.zeros(len(rows))
    for item, own_rows in _by_value(log.items).items():
        logits[own_rows] = method.own(log.users[own_rows], int(item))
    for item, triples in _by_value(log.items[rows]).items():
        effects[triples] = method.effect(edges[triples], int(item))
    return logits + np.bincount(rows, effects, len(log))


def accuracy(method: Method, log: Log, graph: Graph) -> pd.DataFrame:
    """How well a method predicts clicks.

    Args:
        method: Anything with `own` and `effect`.
        log: With the clicks of all its rows.
        graph: The one that the method was fitted with.

    Returns:
        The cross-entropy, `loss`, and the `auc` on the train, validation and test rows.
    """
    logits = predict(method, log, graph)
    parts = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
    scored = [(logits[rows], log.clicks[rows]) for rows in map(log.rows, parts.values())]
    return pd.DataFrame(
        [{"loss": cross_entropy(*each), "auc": auc(*each)} for each in scored], list(parts)
    )


def validation_loss(method: Method, log: Log, graph: Graph) -> float:
    rows = log.rows(VALIDATION)
    return cross_entropy(predict(method, log, graph)[rows], log.clicks[rows])


def cross_entropy(logits: Floats, clicks: Bools) -> float:
    return float(np.logaddexp(0, np.where(clicks, -logits, logits)).mean())


def auc(scores: Floats, clicks: Bools) -> float:
    """The chance that a clicked row outscores an unclicked one, with ties counted as half."""
    ranks, n_clicks = pd.Series(scores).rank().to_numpy(), clicks.sum()
    return float((ranks[clicks].mean() - (n_clicks + 1) / 2) / (len(clicks) - n_clicks))


def _by_value(values: Ints) -> dict[Any, Any]:
    return pd.Series(values).groupby(values).indices
