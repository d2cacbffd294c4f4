"""The DCCF paper's four questions, a sweep over confounding, and the front door fitted directly."""

from dataclasses import asdict
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from prsn.arrays import stream
from prsn.dccf.datasets import SPLITS
from prsn.dccf.frontdoor import FrontDoor
from prsn.dccf.methods import EXPOSURE, METHODS
from prsn.dccf.worlds import ConfoundedWorld
from prsn.errors import InputError, require_known
from prsn.harness.grid import Grid
from prsn.harness.methods import Settings
from prsn.harness.record import SHIPPED, digest, finished
from prsn.harness.tuning import search
from prsn.papers.dccf_case import BASE, KEYS, Case, Trial, score, validation_loss

SETTINGS = ["rate", "penalty", "width"]
WIDTHS = [32, 64, 128]
# The paper's widths, and its rates times four, as our batches are.
TRIALS = list(product([0.002, 0.004, 0.012, 0.02], [0.0005, 0.005, 0.05], WIDTHS))
# These have no rate, and a penalty on another scale. They get as many trials.
PENALTIES = {"item-knn": (0.1, 1000), "ease": (3, 10_000), "als": (0.3, 300)}
TUNING_SEED = 100
VARIANTS = ["dccf-random", "dccf-uniform", "dccf-bias"]  # they take the settings of "dccf"

# Each sweep varies one field of a case on SD1: its values, and the methods that it covers.
SWEEPS: dict[str, tuple[list[Any], list[str]]] = {
    "samples": ([0, 1, 2, 5, 10, 20], [*VARIANTS, "dccf"]),
    "confounding": ([0, 1, 2], ["features-only", "mf", "dccf-nd", "dccf"]),
}
FRONT_DOOR = list(product([0, 0.8], [60, 240, 960]))  # alignment and rounds


def tune_dccf(grid: Grid) -> pd.DataFrame:
    """Give each method the same `TRIALS`, and write their validation nDCG@5 to `tuning.csv`."""
    scopes, table = _scopes(grid), pd.DataFrame()
    settings: Settings = {
        "experiment": "dccf-tuning",
        **asdict(BASE),
        "trials": TRIALS,
        "datasets": scopes,
    }
    tunable = [method for method in METHODS if method not in ["popularity", *VARIANTS]]
    for method in grid.methods:
        require_known("method to tune", method, tunable)
    wanted = [*grid.methods, *filter(None, map(EXPOSURE.get, grid.methods))]
    settings["methods"] = tuned = [each for each in tunable if each in (wanted or tunable)]

    def compute(scope: tuple[str, str], method: str) -> pd.DataFrame:
        def loss(trial: Settings) -> float:
            case = _case(table, *scope, TUNING_SEED, method, tuple(trial.values()))
            return validation_loss(case, grid.device)

        trials = TRIALS
        if method in PENALTIES:
            penalties = np.geomspace(*PENALTIES[method], len(TRIALS) // len(WIDTHS)).round(2)
            trials = list(product([0], penalties.tolist(), WIDTHS))
        tried = search(loss, [dict(zip(SETTINGS, each, strict=True)) for each in trials], {}, 0)
        keys = dict(zip(KEYS, [*scope, TUNING_SEED, method], strict=True))
        return pd.DataFrame([keys | trial | {"validation": -loss} for trial, loss in tried])

    # Exposure models are tuned before their users. The second round finds the first one's cells.
    for methods in [method for method in tuned if method not in EXPOSURE], tuned:
        cells = [{"scope": scope, "method": method} for scope, method in product(scopes, methods)]
        table = grid.table(compute, cells, settings, "tuning")
    return table


def run_dccf(grid: Grid) -> pd.DataFrame:
    """Run the experiments with the best settings in `grid.tuned` or else ours; return the summary.

    By default: every dataset and method, and five seeds. On SD1 the sweeps go to `samples.csv` and
    `confounding.csv`, and, with no filter on methods, the fitted formula's errors to
    `front_door.csv`.
    """
    if grid.group_sizes or grid.items:
        raise InputError("dccf has no target groups, so it takes no group size and no items.")
    scopes, seeds, methods = _scopes(grid), grid.seeds or list(range(5)), grid.methods or METHODS
    for method in methods:
        require_known("method", method, METHODS)
    table, compute = (
        pd.read_csv(SHIPPED / "dccf" / "tuning.csv"),
        partial(score, device=grid.device),
    )
    if grid.tuned:
        own, keys = pd.read_csv(finished(grid.tuned, "tuning.csv")), ["dataset", "split", "method"]
        table = pd.concat(
            [own, table[~table.set_index(keys).index.isin(own.set_index(keys).index)]]
        ).fillna({"width": BASE.width})
    settings = {"experiment": "dccf", "datasets": scopes, "seeds": seeds, "methods": methods}
    settings |= asdict(BASE) | {"tuning": digest(table.to_dict("list"))}
    cases = [
        _case(table, *scope, seed, name) for scope, seed, name in product(scopes, seeds, methods)
    ]
    summary = grid.table(compute, [{"case": case} for case in cases], settings)
    for name, (values, swept) in SWEEPS.items():
        if chosen := [case for case in cases if case.dataset == "sd1" and case.method in swept]:
            cells = [{"case": case._replace(**{name: v})} for case, v in product(chosen, values)]
            grid.table(compute, cells, settings, name)
    if not grid.methods and ("sd1", "truth") in scopes:
        logs = [dict(seed=s, alignment=a, rounds=r) for s, (a, r) in product(seeds, FRONT_DOOR)]
        grid.table(front_door_errors, logs, settings, "front_door")
    return summary


def front_door_errors(seed: int, alignment: float, rounds: int) -> pd.DataFrame:
    """How far three estimates of P(y = 1 | u, do(v)) are from the truth, over all pairs of SD1.

    `bias_kept` is the slope of an estimate's error on the confounding bias, observational minus
    truth: 1 for an estimate that keeps all of that bias, 0 for one that has removed it.
    """
    world = ConfoundedWorld(seed, alignment=alignment)
    log = world.log(rounds, stream(seed, "front door"))
    full, content = (FrontDoor(log, world.features, item_terms=use) for use in (True, False))
    estimates = {"naive": full.naive, "features-only": content.naive, "front-door": full.adjusted}
    users, rows = range(world.shape[0]), []
    truth = np.concatenate([world.truth(user) for user in users])
    bias = np.concatenate([world.observational(user) for user in users]) - truth
    for name, estimate in estimates.items():
        error = np.concatenate([estimate(user) for user in users]) - truth
        rows.append((name, np.sqrt(np.mean(error**2)), np.polyfit(bias, error, 1)[0]))
    table = pd.DataFrame(rows, columns=["estimate", "rmse", "bias_kept"])
    return table.assign(seed=seed, alignment=alignment, rounds=rounds)


def _scopes(grid: Grid) -> list[tuple[str, str]]:
    if grid.world or grid.solver:
        raise InputError("dccf steers nobody, so it takes no world and no solver.")
    for dataset in (datasets := [*map(str, grid.datasets or SPLITS)]):
        require_known("dataset", dataset, SPLITS)
    return [(dataset, split) for dataset in datasets for split in SPLITS[dataset]]


def _case(
    tuning: pd.DataFrame, dataset: str, split: str, seed: int, method: str, trial: Trial = ()
) -> Case:
    """`trial` defaults to the method's best in `tuning`. Its exposure model takes its own best."""

    def best(name: str) -> Trial:
        rows = tuning[
            (tuning[["dataset", "split", "method"]] == [dataset, split, name]).all(axis=1)
        ]
        if rows.empty:
            raise InputError(f"The tuning table has no trial of {name} on {dataset}.")
        return tuple(rows.nlargest(1, "validation")[SETTINGS].to_numpy()[0].tolist())

    if method == "popularity":
        trial = 0, 0, BASE.width
    trial = trial or best("dccf" if method in VARIANTS else method)
    helper = best(EXPOSURE[method]) if method in EXPOSURE else ()
    return Case(dataset, split, seed, method, trial, helper)
