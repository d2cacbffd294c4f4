"""True worlds, exposure logs and target groups."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "communities": "village",
        "embeddings": "complete factorize regrade",
        "exposure": "draw_log label",
        "groups": "eligibility",
        "stress": "Saturating WITHOUT_SPILLOVER WORLD_TITLES scenario",
        "world": "ioip",
    },
)
