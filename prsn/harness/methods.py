"""The names of the steering methods, and the settings that each is fitted with."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from prsn import beyond, estimators
from prsn.errors import InputError, require_known
from prsn.io.plugins import Plugin, fingerprint, name_of
from prsn.network.protocols import load_estimator

Settings = dict[str, Any]
ESTIMATORS = {
    name.lower(): (room, name)
    for room, names in [
        (estimators, "MF DiffNet LightGCN NIRec Bayes Counts"),
        (beyond, "Hops GNN"),
    ]
    for name in names.split()
}
MODELS = ["mf", "diffnet", "lightgcn", "nirec"]  # the paper's, which are tuned
BASELINES = [f"{how}-{model}" for model in MODELS if model != "nirec" for how in ("direct", "sim")]
PAPER_METHODS = ["none", "random", *BASELINES, "nirec", "oracle"]
METHODS = [*PAPER_METHODS, "bayes", "counts", "hops", "gnn"]
# Methods that have another name than their estimator, or none.
FITTED_BY = {name: name.partition("-")[2] for name in BASELINES} | {"uplift": "mf"}
FITTED_BY |= dict.fromkeys(["repeat", "fixed", "adaptive"], "bayes")
FITTED_BY |= dict.fromkeys(["none", "random", "degree", "oracle"], "")


def estimator_class(estimator: Plugin) -> Any:
    """The class behind one of our names, or a user's own."""
    if isinstance(estimator, str) and ":" not in estimator:
        require_known("estimator", estimator, [*ESTIMATORS, "file.py:Class"])
        return getattr(*ESTIMATORS[estimator])
    return load_estimator(estimator)


def estimator_of(method: Plugin) -> Plugin:
    """The estimator that a method fits, or None."""
    return FITTED_BY.get(method, method) or None


def fingerprints(methods: Sequence[Plugin], known: Sequence[str] = METHODS) -> dict[str, str]:
    """Check the methods, and map each name to the checksum of a user's code, if it has any."""
    sources = {}
    for method in methods:
        name = name_of(method)
        if isinstance(method, str) and ":" not in method:
            require_known("method", method, [*known, "file.py:Class"])
        else:
            load_estimator(method)
        if name in sources or (fingerprint(method) and name in [*METHODS, *MODELS, "penalty"]):
            raise InputError(f"Two methods are both called {name!r}.")
        sources[name] = fingerprint(method)
    return sources


def defaults(kind: type) -> Settings:
    """The settings that a class has when it is given none."""
    if hasattr(kind, "defaults"):
        return dict(kind().settings)
    named = inspect.signature(kind).parameters.values()
    return {each.name: each.default for each in named if each.default is not each.empty}


def beta_key(model: str, beta: float) -> str:
    """The name under which `tune` stores a model's settings for one strength of influence."""
    return model if beta == 10 else f"{model}, beta {beta:g}"


def model_of(key: str) -> str:
    """The model that a `beta_key` belongs to."""
    return key.partition(", beta")[0]


def at_beta(known: Mapping[str, Any], beta: float) -> dict[str, Any]:
    """Each model's settings for this beta if it has any, and else those for 10."""
    return {model: known.get(beta_key(model, beta), each) for model, each in known.items()}


def inherit(kind: type, known: Mapping[str, Settings]) -> tuple[str | None, Settings]:
    """The nearest ancestor with `known` settings, and those of them that `kind` has not changed."""
    if name_of(kind) in known:
        return name_of(kind), known[name_of(kind)]
    parent = next((each for each in kind.__mro__ if name_of(each) in known), None)
    if parent is None:
        return None, {}
    ours, theirs = defaults(kind), defaults(parent)
    kept = [key for key in known[name_of(parent)] if key in ours and ours[key] == theirs[key]]
    return name_of(parent), {key: known[name_of(parent)][key] for key in kept}


def build(kind: type, settings: Settings) -> Any:
    """A subclass of `MF` gets its settings even if its own constructor does not take them."""
    if not hasattr(kind, "defaults") or inspect.getfullargspec(kind).varkw:
        return kind(**settings)
    model = kind()
    model.settings |= settings
    return model
