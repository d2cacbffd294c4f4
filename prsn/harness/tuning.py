"""Choosing hyper-parameters on validation data, with the same budget for every estimator."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from prsn.errors import InputError
from prsn.harness.datasets import NAMES, RELEASE, TUNING_SEED
from prsn.harness.grid import Grid
from prsn.harness.methods import (
    METHODS,
    MODELS,
    Settings,
    defaults,
    estimator_class,
    estimator_of,
    fingerprints,
)
from prsn.harness.study import Study
from prsn.io.files import write_json
from prsn.io.plugins import Plugin, name_of

Space = Mapping[str, Any]  # for each setting, a list of choices or a range (low, high)
TRIALS = 20
# The opening scan: (rate, decay × rows). The loss is a mean, so the right decay falls as 1 / rows.
SCAN = [(rate, decay) for rate in (0.1, 0.02) for decay in (0.3, 0.8, 2, 5)]
UNBOUNDED = 1e-12, 1e12


def tune_estimators(grid: Grid) -> pd.DataFrame:
    """Write every trial to `trials.csv` and the winners to `chosen.json`; return the winners.

    Each estimator gets `TRIALS` fits at beta = 10, judged by cross-entropy on the validation rows.
    Without `methods` these are the paper's models, and the simulator's penalty is chosen first.
    """
    fingerprints(grid.methods, [*METHODS, *MODELS])
    estimators = [*filter(None, dict.fromkeys(map(estimator_of, grid.methods or MODELS)))]
    if idle := [each for each in estimators or grid.methods if not _space(each)]:
        raise InputError(f"{name_of(idle[0])} has nothing to tune: it has no search `space`.")
    datasets = grid.open_datasets(NAMES)
    settings = grid.describe("tune", datasets) | {"trials": TRIALS, "seed": TUNING_SEED}
    settings["methods"] = fingerprints(estimators, [*METHODS, *MODELS])

    def compute(dataset: str) -> pd.DataFrame:
        data, rows = datasets[dataset], []
        if dataset != RELEASE and not grid.methods:
            rows = [("penalty", *trial) for trial in data.penalties.items()]
        penalty = min(rows, key=lambda row: row[2])[1] if rows else None
        study = Study(data, TUNING_SEED, penalty=penalty, device=grid.device, world=grid.world)
        for each in estimators:
            tried = search(
                partial(study.loss, each), _scan(each, len(study.log)), _space(each), TRIALS
            )
            rows += [(name_of(each), *trial) for trial in tried]
        return pd.DataFrame(
            [(dataset, model, json.dumps(settings), loss) for model, settings, loss in rows],
            columns=["dataset", "model", "settings", "validation"],
        )

    tried = grid.table(compute, [{"dataset": name} for name in datasets], settings, "trials")
    best = tried.loc[tried.groupby(["dataset", "model"], sort=False)["validation"].idxmin()]
    chosen: dict[str, Settings] = {name: {} for name in datasets}
    for row in best.itertuples():
        chosen[row.dataset][row.model] = json.loads(row.settings)
    write_json(chosen, grid.out / "chosen.json")
    return best.reset_index(drop=True)


def search(
    loss: Callable[[Settings], float], scan: Sequence[Settings], space: Space, trials: int
) -> list[tuple[Any, float]]:
    """Try the `scan`, then take random steps from the best settings so far."""
    rng, tried = np.random.default_rng(TUNING_SEED), [(each, loss(each)) for each in scan]
    for trial in range(len(scan), trials):
        settings = dict(min(tried, key=lambda each: np.nan_to_num(each[1], nan=np.inf))[0])
        for key, values in space.items():
            if isinstance(values, list):
                settings[key] = values[trial % len(values)]
            elif values is UNBOUNDED:  # the scan has placed the decay, so its steps are short
                step = rng.lognormal(0, 0.4 if key == "decay" else 0.9)
                settings[key] = float(f"{settings[key] * step:.2g}")
            else:
                settings[key] = _along(values, _share(values, settings[key]) + rng.normal(0, 0.15))
        tried.append((settings, loss(settings)))
    return tried


def _space(estimator: Plugin) -> Space:
    """The class's own space. A subclass of `MF` also has every rate and decay."""
    if estimator_of(estimator) is None:
        return {}
    kind = estimator_class(estimator)
    own, rates = getattr(kind, "space", {}), getattr(kind, "defaults", {})
    for key, values in own.items():
        ranged = isinstance(values, tuple) and len(values) == 2 and values[0] < values[1]
        if key not in defaults(kind) or not (ranged or (isinstance(values, list) and values)):
            raise InputError(
                f"In the space of {name_of(kind)}, {key!r} must be a keyword of the constructor "
                "with a default, and have a list of choices or a range (low, high)."
            )
    return {key: UNBOUNDED for key in rates if key.endswith(("rate", "decay"))} | own


def _scan(estimator: Plugin, rows: int) -> list[Settings]:
    """`SCAN` for a subclass of `MF`; otherwise the defaults, and an even spread over the space."""
    space, start = _space(estimator), defaults(estimator_class(estimator))
    if space.get("decay") is UNBOUNDED:
        return [start | {"rate": r, "decay": float(f"{d / rows:.2g}")} for r, d in SCAN]
    rng, n = np.random.default_rng(TUNING_SEED), len(SCAN) - 1
    shares = {key: rng.permutation(np.linspace(0, 1, n)) for key in space}
    spread = [{key: _along(space[key], shares[key][k]) for key in space} for k in range(n)]
    return [{key: start[key] for key in space}, *spread]


def _along(values: Any, share: float) -> Any:
    """The value at a share of the way through a space. Positive ranges have a log scale."""
    if isinstance(values, list):
        return values[round(share * (len(values) - 1))]
    (low, high), share = values, float(np.clip(share, 0, 1))
    value = low * (high / low) ** share if low > 0 else low + share * (high - low)
    whole = isinstance(low, int) and isinstance(high, int) and high - low > 1
    return round(value) if whole else min(max(float(f"{value:.3g}"), low), high)


def _share(values: tuple[float, float], value: float) -> float:
    scale = np.log if values[0] > 0 else np.asarray
    return float(np.interp(scale(max(value, values[0])), scale(values), [0, 1]))
