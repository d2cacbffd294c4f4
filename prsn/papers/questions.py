"""The PRSN paper's four experiments, and the replay of its Ciao table."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pandas as pd
import torch

from prsn.errors import InputError
from prsn.harness.datasets import NAMES, PENALTIES, RELEASE
from prsn.harness.evaluate import evaluate, kept_members
from prsn.harness.grid import Grid
from prsn.harness.methods import MODELS, PAPER_METHODS, Settings, estimator_class
from prsn.harness.record import digest
from prsn.harness.release import released_embeddings, released_weights
from prsn.harness.results import write_results
from prsn.harness.study import Study
from prsn.io.files import write_frame
from prsn.io.plugins import Plugin, name_of
from prsn.papers.sizes import statistics
from prsn.simulate.groups import N_GROUPS

PAPER_DATASETS = ["ciao", "epinions", "filmtrust"]
EXPERIMENTS = ["rq1", "rq2", "rq3", "rq4", "paper", "sensitivity"]
BETAS = [1, 5, 10, 20, 30]
STAND_IN = 1e-5  # the weight decay that is scaled where the tuned one is 0
Runs = dict[str, list[str]]  # each adjuster, and the methods that steer after it
_LATEST: dict[str, Study] = {}  # neighbouring cells share their trained models


class Condition(NamedTuple):
    """One panel of the paper. The defaults are the setting that each experiment varies."""

    penalty_scale: float = 1  #: the simulator's weight decay, as a multiple of the tuned one
    world_seed: int = 0
    beta: float = 10
    threshold: float = 1
    group_size: int = 50


VARIANTS = {f"decay × {scale}": Condition(penalty_scale=scale) for scale in (0.1, 10)}
VARIANTS |= {f"seed {seed}": Condition(world_seed=seed) for seed in (1, 2)}


class Replay(Study):
    """The authors' world, with their released weights in place of training."""

    def __init__(self, dataset: Any = RELEASE, *fields: Any, **named: Any) -> None:
        super().__init__(dataset, *fields, **named)

    def train(self, estimator: Plugin, settings: Settings) -> Any:
        if estimator not in MODELS:
            return super().train(estimator, settings)
        model = estimator_class(estimator)()
        if estimator == "lightgcn":  # only its final embeddings were released
            model.fitted = dict(
                zip(["users", "items"], released_embeddings(estimator), strict=True)
            )
            return model
        model.build(self.log, self.graph, torch.Generator())
        model.load_state_dict(released_weights(estimator))
        return model.freeze()


def conditions(experiment: str, dataset: str) -> list[Condition]:
    sizes = [1, 50, 75, 100] if dataset in ("ciao", "epinions", RELEASE) else [1, 25, 50, 75]
    return {
        "rq1": [Condition(group_size=size) for size in sizes],
        "rq2": [Condition(beta=beta) for beta in BETAS],
        "rq3": [Condition(threshold=threshold) for threshold in (1, 0, -1)],
        "rq4": [Condition(threshold=threshold) for threshold in (0, -1)],
        "sensitivity": [*VARIANTS.values()],
    }[experiment]


def run_paper(grid: Grid, experiment: str) -> pd.DataFrame:
    """Run one of `EXPERIMENTS`, or ``"replay"``: rq1 with the authors' weights.

    By default: the paper's three datasets, seed 0, its methods and group sizes, and 1,000 target
    items. In rq4 NIRec always steers, and the methods are those who adjust the group.
    """
    datasets, methods = grid.open_datasets(PAPER_DATASETS), grid.methods or PAPER_METHODS
    seeds, items = grid.seeds or [0], grid.items or N_GROUPS
    settings = grid.describe(experiment, datasets, methods)
    settings |= {"seeds": seeds, "group_sizes": grid.group_sizes or None, "items": items}
    named = {name_of(method): method for method in methods}
    cells = [
        dict(dataset=name, seed=seed, condition=condition, runs=runs)
        for (name, data), seed in product(datasets.items(), seeds)
        for condition, runs in _panels(experiment, name, list(named), grid.group_sizes)
        # A user's data may be too small for some of the paper's groups.
        if grid.group_sizes
        or name in NAMES
        or grid.study(data, seed).groups(condition.group_size, condition.threshold, 1)
    ]
    if not cells:
        raise InputError(f"{', '.join(datasets)} cannot vary as {experiment} needs. Use ciao.")
    kind, run = Replay if experiment == "replay" else Study, uuid4().hex

    def compute(dataset: str, seed: int, condition: Condition, runs: Runs) -> pd.DataFrame:
        world: dict[str, Any] = dict(beta=condition.beta, world_seed=condition.world_seed)
        if (scale := condition.penalty_scale) != 1:
            penalty = scale * (settings["tuned"][dataset]["penalty"] or STAND_IN)
            world["penalty"] = min(penalty, max(PENALTIES))
        key = digest([run, dataset, seed, world])
        study = _shared(key, lambda: grid.study(datasets[dataset], seed, kind, **world))
        return run_cell(study, condition, runs, items, named)

    paths = grid.run(compute, cells, settings)
    _LATEST.clear()
    write_frame(
        statistics(*datasets.values()).reset_index(names="dataset"), grid.out / "datasets.csv"
    )
    return write_results(paths, grid.out)


def run_cell(
    study: Study, condition: Condition, runs: Runs, items: int, named: Mapping[str, Plugin]
) -> pd.DataFrame:
    """Per-group results of one condition. `named` gives the method behind a user's name."""
    groups, frames = study.groups(condition.group_size, condition.threshold, items), []
    if not groups:
        raise InputError(
            f"No item of {study.dataset} has a group of {condition.group_size} at threshold "
            f"{condition.threshold}."
        )
    for adjuster, names in runs.items():
        methods = [named.get(name, name) for name in names]
        kept = None if adjuster == "none" else kept_members(study, named[adjuster], groups)
        frame = evaluate(study, methods, groups, kept=kept, progress=study.progress)
        auc = np.array([study.validation_auc(method) for method in methods], np.float32)
        frame["validation_auc"] = auc[frame["method"].cat.codes]
        frames.append(frame.assign(adjuster=adjuster))
    keys = dict(dataset=study.dataset, seed=study.seed, **condition._asdict())
    return pd.concat(frames, ignore_index=True).assign(**keys)


def _panels(
    experiment: str, dataset: str, methods: list[str], sizes: Sequence[int]
) -> list[tuple[Condition, Runs]]:
    """Each condition once, in an order that lets neighbouring cells share their trained models."""
    grid: dict[Condition, Runs] = defaultdict(dict)
    for part in {"paper": EXPERIMENTS[:4], "replay": ["rq1"]}.get(experiment, [experiment]):
        for condition in conditions(part, dataset):
            for size in sizes or [condition.group_size]:
                runs = grid[condition._replace(group_size=size)]
                for adjuster in ["none", *methods] if part == "rq4" else ["none"]:
                    needed = ["nirec"] if part == "rq4" else methods
                    runs[adjuster] = list(dict.fromkeys(runs.get(adjuster, []) + needed))
    fixed = Condition()[:3]
    return sorted(each for each in grid.items() if dataset != RELEASE or each[0][:3] == fixed)


def _shared(key: str, make: Callable[[], Study]) -> Study:
    if (study := _LATEST.get(key)) is None:
        _LATEST.clear()
        study = _LATEST[key] = make()
    return study
