"""Graphs, logs and ratings over numbered users and items, and what an estimator supplies."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "log": "TEST TRAIN VALIDATION find_triples",
        "prediction": "auc cross_entropy",
        "ratings": "Ratings",
    },
)
