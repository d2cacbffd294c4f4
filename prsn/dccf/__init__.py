"""DCCF, its baselines, splits and metrics."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "datasets": "synthetic",
        "frontdoor": "FrontDoor",
        "methods": "fit",
        "metrics": "evaluate_lists",
        "network": "FastDCCF",
        "ranker": "PAPER Ranker Settings",
        "recommenders": "BPR BiasedMF DCCF DCF DMF DecRS FeaturesOnly HCR LossIPW Popularity "
        "Recommender ScoreIPW",
        "task": "split",
        "worlds": "ConfoundedWorld",
    },
)
