"""Choosing hyper-parameters on validation data, with the same budget for every estimator."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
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
    beta_key,
    defaults,
    estimator_class,
    estimator_of,
    fingerprints,
)
from prsn.harness.study import Study
from prsn.io.files import write_json
from prsn.io.plugins import Plugin, name_of

Space = Mapping[str, Any]  # for each setting, a list of choices or a range (low, high)
TRIALS = 40
# The opening scan. Its decays are divided by the rows, since the loss is a mean over them.
SCAN: list[Settings] = [
    dict(start=start, rate=rate, decay=decay)
    for start, rate in [("xavier", 0.1), ("small", 0.02), ("small", 0.005)]
    for decay in (0.2, 0.6, 1.8, 5.4)
]
UNBOUNDED = 1e-12, 1e12


def tune_estimators(grid: Grid, betas: Sequence[float] = (), trials: int = TRIALS) -> pd.DataFrame:
    """Write every trial to `trials.csv` and the winners to `chosen.json`; return the winners.

    Each estimator gets `trials` fits at beta = 10 and at each of `betas`, judged by cross-entropy
    on the validation rows. Without `methods` these are the paper's models, and the simulator's
    penalty is chosen first.
    """
    if trials < len(SCAN):
        raise InputError(
            f"The opening scan alone takes {len(SCAN)} trials, so {trials} is too few."
        )
    fingerprints(grid.methods, [*METHODS, *MODELS])
    estimators = [*filter(None, dict.fromkeys(map(estimator_of, grid.methods or MODELS)))]
    if idle := [each for each in estimators or grid.methods if not _space(each)]:
        raise InputError(f"{name_of(idle[0])} has nothing to tune: it has no search `space`.")
    datasets = grid.open_datasets(NAMES)
    settings = grid.describe("tune", datasets) | {"trials": trials, "seed": TUNING_SEED}
    settings["methods"] = fingerprints(estimators, [*METHODS, *MODELS])
    settings["betas"] = betas = sorted({10, *betas})

    def compute(dataset: str, beta: float, model: str) -> pd.DataFrame:
        data, errors = datasets[dataset], {}
        if dataset != RELEASE and not grid.methods:
            errors = data.penalties
        tried: Any = errors.items()
        if model != "penalty":
            penalty, each = min(errors, key=errors.__getitem__, default=None), named[model]
            study = Study(data, TUNING_SEED, beta, False, penalty, grid.device, world=grid.world)
            scan = _scan(each, len(study.log))
            tried = search(partial(study.loss, each), scan, _space(each), trials)
        rows = [(dataset, beta_key(model, beta), json.dumps(each), loss) for each, loss in tried]
        return pd.DataFrame(rows, columns=["dataset", "model", "settings", "validation"])

    named, worlds = {name_of(each): each for each in estimators}, set(datasets) - {RELEASE}
    cells = [dict(dataset=d, beta=10, model="penalty") for d in sorted(worlds) if not grid.methods]
    cells += [
        dict(dataset=dataset, beta=beta, model=model)
        for dataset, beta, model in product(datasets, betas, named)
        if dataset in worlds or beta == 10
    ]
    tried = grid.table(compute, cells, settings, "trials")
    best = tried.loc[tried.groupby(["dataset", "model"], sort=False)["validation"].idxmin()]
    chosen: dict[str, Settings] = {name: {} for name in datasets}
    for row in best.itertuples():
        chosen[row.dataset][row.model] = json.loads(row.settings)
    write_json(chosen, grid.out / "chosen.json")
    return best.reset_index(drop=True)


def search(
    loss: Callable[[Settings], float], scan: Sequence[Settings], space: Space, trials: int
) -> list[tuple[Any, float]]:
    """Try the `scan`, then take random steps from the best settings so far.

    A list's choices take turns for as many trials as the scan had, and then the best one stays.
    A rate or decay that is the largest or smallest so far steps further that way.
    """
    rng, tried = np.random.default_rng(TUNING_SEED), [(each, loss(each)) for each in scan]
    for trial in range(len(scan), trials):
        settings = dict(min(tried, key=lambda each: np.nan_to_num(each[1], nan=np.inf))[0])
        for key, values in space.items():
            if isinstance(values, list):
                if trial < len(scan) + max(len(scan), len(values)):
                    settings[key] = values[trial % len(values)]
            elif values is UNBOUNDED:  # the scan has placed the decay, so its steps are short
                step, seen = (
                    rng.normal(0, 0.3 if key == "decay" else 0.8),
                    [s[key] for s, _ in tried],
                )
                outward = (settings[key] == max(seen)) - (settings[key] == min(seen))
                settings[key] = float(f"{settings[key] * np.exp(outward * abs(step) or step):.2g}")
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
        scan = [each | {"decay": float(f"{each['decay'] / rows:.2g}")} for each in SCAN]
        return [{key: each.get(key, value) for key, value in start.items()} for each in scan]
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
