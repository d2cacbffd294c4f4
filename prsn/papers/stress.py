"""Steering in worlds that break the paper's assumptions: what was claimed, and what happened."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from prsn.errors import InputError
from prsn.estimators.direct import Direct
from prsn.harness.datasets import RELEASE
from prsn.harness.evaluate import Task
from prsn.harness.grid import Grid
from prsn.harness.methods import BASELINES, METHODS
from prsn.harness.results import within
from prsn.harness.study import Study
from prsn.io.plugins import Plugin, name_of
from prsn.network.protocols import Method
from prsn.simulate.groups import Group
from prsn.simulate.stress import WORLDS

STRESS_METHODS = ["counts", *BASELINES, "nirec", "bayes", "oracle"]
STRESS_MEASURES = ["extra_clicks", "claimed", "damage", "within_budget"]
BUDGET = 10.0  # the one limit at which the stress worlds compare methods


def stress_test(study: Study, methods: Sequence[Plugin], groups: list[Group]) -> pd.DataFrame:
    """Each method's `STRESS_MEASURES`, averaged over the groups.

    At gamma = 0: the true `extra_clicks` over changing nothing, those that the method `claimed`
    (Direct claims none), and the `damage`. `within_budget` is the true extra clicks of the sweep's
    most damaging plan within `BUDGET`.
    """
    fitted, tasks = [*map(study.method, methods)], (Task(study, group) for group in groups)
    scores = [_measures(task, fitted) for task in tasks]
    names = pd.Index(map(name_of, methods), name="method")
    return pd.DataFrame(np.mean(scores, axis=0), names, STRESS_MEASURES)


def run_stress(grid: Grid) -> pd.DataFrame:
    """Run `stress_test` in every world, or in the grid's own, on 300 groups by default."""
    return run_in_worlds(grid, "stress", stress_test, STRESS_METHODS, [*WORLDS], 300)


def run_in_worlds(
    grid: Grid,
    experiment: str,
    test: Callable[[Study, Sequence[Plugin], list[Group]], pd.DataFrame],
    methods: Sequence[Plugin],
    worlds: list[str],
    items: int,
    **changed: Any,
) -> pd.DataFrame:
    """Apply a test to a study of each world. Write summary.csv and return it.

    The grid's filters replace the defaults: Ciao, seed 0, groups of 50, and those given here.
    """
    datasets, known = grid.open_datasets(["ciao"]), [*METHODS, *methods]
    methods, items = grid.methods or methods, grid.items or items
    seeds, sizes = grid.seeds or [0], grid.group_sizes or [50]
    if RELEASE in datasets:
        raise InputError(f"{RELEASE} is one fixed world. Use the dataset ciao for {experiment}.")
    settings = grid.describe(experiment, datasets, methods, known)
    settings |= dict(seeds=seeds, group_sizes=sizes, items=items)

    def compute(dataset: str, world: str, seed: int) -> pd.DataFrame:
        study = grid.study(datasets[dataset], seed, world=grid.world or world, **changed)
        frames = []
        for size in sizes:
            if not (groups := study.groups(size, items=items)):
                raise InputError(f"No item of {dataset} has a group of {size}.")
            keys = dict(dataset=dataset, world=world, seed=seed, group_size=size)
            frame = test(study, methods, groups).reset_index()
            frames.append(frame.assign(**keys)[[*keys, *frame]])
        return pd.concat(frames)

    worlds = settings["world"] or worlds
    cells = [dict(dataset=d, world=w, seed=s) for d in datasets for w in worlds for s in seeds]
    return grid.table(compute, cells, settings)


def _measures(task: Task, methods: Sequence[Method]) -> list[list[float]]:
    today, rows = expit(task.logits(task.shown[None])).sum(), []
    for method in methods:
        sweep = task.plans(method)
        damage = task.damage(sweep)
        true, within_budget = (
            expit(task.logits(sweep[[0, *within(damage, [BUDGET])]])).sum(1) - today
        )
        claimed = true if method is task.world else np.nan
        if not (method is task.world or isinstance(method, Direct)):
            claimed = np.diff(task.problem(method).clicks(np.array([task.shown, sweep[0]])))[0]
        rows.append([true, claimed, damage[0], within_budget])
    return rows
