"""Fitting the model to a user's records, once, and keeping it in a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prsn.advise.finding import Finding
from prsn.advise.inputs import Records
from prsn.advise.order import REACTIVE
from prsn.arrays import Floats, Ints, stream
from prsn.errors import InputError
from prsn.estimators.bayes import Bayes
from prsn.io.saving import load_arrays, save_arrays
from prsn.network.log import TEST, TRAIN, VALIDATION, Log

JUDGES = 4
SWEEPS = 50, 100  # the fewest and the most
ROW_SWEEPS = 50_000_000  # between those, a fit visits this many rows in all


class Halves:
    """Draws from an estimator that has none of its own, by fits to parts of the clicks.

    One fit to half of the clicks chooses the plan. `JUDGES` fits to random halves of the other
    half score it, and their spread stands for the uncertainty.
    """

    def __init__(self, kind: type, records: Records, seed: int, device: str) -> None:
        log, rng, self.fits = records.log, stream(seed, "halves"), []
        first = rng.random(len(log)) < 0.5
        for rows in [first, *(~first & (rng.random(len(log)) < 0.5) for _ in range(JUDGES))]:
            self.fits.append(
                _fit(
                    kind, replace(log, split=np.where(rows, log.split, TEST)), records, seed, device
                )
            )
        self.own = self.fits[0].own
        self.fits[:1] *= JUDGES  # the first half of the draws plans

    def own_draws(self, users: Ints, item: int) -> Floats:
        return np.array([each.own(users, item) for each in self.fits])

    def effect_draws(self, edges: Ints, item: int) -> Floats:
        return np.array([each.effect(edges, item) for each in self.fits])


def fit_other(kind: type, records: Records, seed: int, device: str) -> Any:
    """A user's estimator, with draws."""
    if hasattr(kind, "own_draws") and hasattr(kind, "effect_draws"):
        return _fit(kind, records.log, records, seed, device)
    return Halves(kind, records, seed, device)


def _fit(kind: type, log: Log, records: Records, seed: int, device: str) -> Any:
    held = (log.split == TRAIN) & (stream(seed, "halves", 1).random(len(log)) < 0.1)
    model, log = kind(), replace(log, split=np.where(held, VALIDATION, log.split))
    model.fit(log.blind(), records.graph, seed=seed, device=device)
    return model


def embeddings(
    model: Any, n_users: int, n_items: int, dimension: int = 20
) -> tuple[Floats, Floats]:
    """User and item vectors whose dot products approximate `own`, for ranking whole lists.

    A few items reveal the directions in which users differ; a few users then place each item.
    """
    rng, everyone = np.random.default_rng(0), np.arange(n_users)
    panel, probes = rng.permutation(n_users)[:200], rng.permutation(n_items)[: 3 * dimension]
    columns = np.column_stack([model.own(everyone, item) for item in probes])
    users = np.linalg.svd(columns, full_matrices=False)[0][:, :dimension]
    scores = np.array([model.own(panel, item) for item in range(n_items)])
    return users, scores @ np.linalg.pinv(users[panel]).T


def fit_model(records: Records, finding: Finding, seed: int, device: str) -> Bayes:
    """Fit to every row, controlling for the part of the dose that the test did not trust.

    A plan shows its targets the item afresh, so each covariate is 0 for such a row.
    """
    log = records.log
    covariates: list[Floats] = []
    if finding.unexplained is not None:
        left = finding.unexplained
        covariates.append((left - left.mean()) / (left.std() or 1))
    if log.shown is not None:
        covariates.append(log.shown - 1.0)
    earlier = np.arange(len(log)) - np.searchsorted(log.pairs, log.pairs)
    if earlier.any():
        covariates.append(np.log1p(earlier))
    if covariates:
        log = replace(log, covariates=np.array(covariates, np.float32).T)
    del covariates, earlier
    # Where clicks bring the item to followers, the count of exposed friends is an outcome.
    without = ["controls"] * (finding.design == REACTIVE)
    without += ["selection"]  # it can double the wait, and an experiment's exposures tell nothing
    sweeps = int(np.clip(ROW_SWEEPS / len(log), *SWEEPS))
    model = Bayes(sweeps, without=without).fit(log, records.graph, seed=seed, device=device)
    model.fitted["belief"][:] = 1  # whether there is spillover is for the test to say
    return model


def save_model(model: Bayes, path: Path, records: Records, seed: int) -> None:
    save_arrays(path, "Advisor", model.fitted, {"digest": records.digest(), "seed": seed})


def load_model(path: Path, records: Records, seed: int) -> Bayes | None:
    """None if the file's fit knew nothing of trends, repeats or unshown rows that the log may hold.

    Such a file is known by the checks that it stores. They are never used.
    """
    arrays, settings = load_arrays(path, "Advisor")
    if "checks" in settings and (records.log.times is not None or records.log.shown is not None):
        return None
    if (settings["digest"], settings["seed"]) != (records.digest(), seed):
        raise InputError(f"{path} was fitted to another log, graph or seed. Name a new model file.")
    model = Bayes()
    model.fitted = arrays
    return model
