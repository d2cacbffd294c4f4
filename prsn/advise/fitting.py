"""Fitting the model to a user's records, once, and keeping it in a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from prsn.advise.finding import Finding
from prsn.advise.inputs import Records
from prsn.advise.order import REACTIVE
from prsn.errors import InputError
from prsn.models.bayes import Bayes
from prsn.models.saving import load_arrays, save_arrays

SWEEPS = 60, 100  # the fewest and the most
ROW_SWEEPS = 240_000_000  # between those, a fit visits this many rows in all


def fit_model(records: Records, finding: Finding, seed: int) -> Bayes:
    """Fit to every row, controlling for the part of the dose that the test did not trust.

    A plan shows its targets the item afresh, so each covariate is 0 for such a row.
    """
    log, covariates = records.log, []
    if finding.unexplained is not None:
        left = finding.unexplained
        covariates.append((left - left.mean()) / (left.std() or 1))
    if log.shown is not None:
        covariates.append(log.shown - 1.0)
    earlier = np.arange(len(log)) - np.searchsorted(log.pairs, log.pairs)
    if earlier.any():
        covariates.append(np.log1p(earlier))
    if covariates:
        log = replace(log, covariates=np.column_stack(covariates))
    # Where clicks bring the item to followers, the count of exposed friends is an outcome.
    without = ["controls"] * (finding.design == REACTIVE)
    sweeps = int(np.clip(ROW_SWEEPS / len(log), *SWEEPS))
    model = Bayes(sweeps, without=without).fit(log, records.graph, seed=seed)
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
