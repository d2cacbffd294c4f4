"""DCCF, its baselines, splits and metrics."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "datasets": "coat synthetic",
        "frontdoor": "FrontDoor",
        "methods": "fit",
        "metrics": "evaluate_lists",
        "network": "FastDCCF",
        "ranker": "PAPER Ranker Settings",
        "recommenders": "ALS BPR BiasedMF DCCF DCF DMF DecRS EASE FeaturesOnly HCR ItemKNN LossIPW "
        "Popularity Recommender ScoreIPW",
        "task": "split",
        "worlds": "ConfoundedWorld",
    },
)
