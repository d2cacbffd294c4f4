"""Models that learn own terms and effects from a log. None can see a simulator."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "bayes": "Bayes belief confidence",
        "counts": "Counts",
        "direct": "Direct",
        "mf": "MF",
        "nirec": "NIRec",
        "posterior": "Posterior",
        "propagation": "DiffNet LightGCN",
        "sampler": "langevin",
    },
)
