"""Costs and solvers: arrays in, plan out."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "exact": "envelope",
        "greedy": "GAMMAS",
        "neighborhood": "Neighborhood silence",
    },
)
