"""Costs and solvers: arrays in, plan out."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "budget": "split_evenly",
        "exact": "envelope",
        "greedy": "GAMMAS",
        "neighborhood": "Neighborhood silence",
    },
)
