"""Causal recommendation: steering through neighbours, and front-door deconfounding.

The public names below load on first use, which keeps ``import prsn`` quick.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "errors": ["InputError"],
    "data.datasets": ["load_ratings"],
    "data.network": ["Graph", "Log"],
    "simulate.world": ["World"],
    "models.mf": ["MF"],
    "models.propagation": ["LightGCN", "DiffNet"],
    "models.nirec": ["NIRec"],
    "models.bayes": ["Bayes"],
    "models.estimator": ["accuracy"],
    "steer.cost": ["Experience"],
    "steer.problem": ["Problem"],
    "steer.greedy": ["greedy"],
    "steer.budget": ["best_plan", "frontier"],
    "steer.exact": ["certify"],
    "experiments.sizes": ["statistics"],
    "experiments.study": ["Study"],
    "experiments.evaluate": ["evaluate"],
    "experiments.contract": ["check_method"],
    "experiments.catalog": ["run", "replay", "tune"],
    "experiments.results": ["load_results"],
    "experiments.claims": ["ledger"],
    "data.reading": ["Layout"],
    "advise.spillover": ["spillover", "Spillover"],
    "advise.advisor": ["Advisor"],
    "advise.advice": ["Advice"],
    "advise.holdout": ["analyse_holdout"],
    "advise.example": ["example_tables"],
    "deconfound.rank": ["rank"],
    "plots.demo": ["demo"],
    "plots.report": ["report"],
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'prsn' has no attribute {name!r}")
    return getattr(import_module(f"prsn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
