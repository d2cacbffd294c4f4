"""Running a grid of independent cells so that it can be stopped and resumed."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from prsn.errors import InputError, require_seed
from prsn.harness.datasets import Dataset, open_dataset
from prsn.harness.methods import (
    METHODS,
    estimator_class,
    estimator_of,
    fingerprints,
    inherit,
    model_of,
)
from prsn.harness.record import RECIPE, digest, open_record
from prsn.harness.study import Study
from prsn.io.files import write_frame, write_json
from prsn.io.plugins import Plugin, fingerprint, name_of
from prsn.simulate.world import World
from prsn.training.devices import device_name

Values = Mapping[str, Any]  # of the kinds that JSON can hold
Compute = Callable[..., pd.DataFrame]


@dataclass
class Grid:
    """Where an experiment's results go, the filters that narrow it, and how it runs.

    An empty filter stands for the experiment's default. A filter may be one value or a list.
    """

    out: Path
    datasets: Sequence[Dataset | str | Path] = ()
    seeds: Sequence[int] = ()
    methods: Sequence[Plugin] = ()
    group_sizes: Sequence[int] = ()
    items: int | None = None  #: steer only the first so many groups
    device: str = "auto"
    jobs: int = 1
    progress: bool = False
    world: Plugin = None
    solver: Plugin = None
    tuned: Path | str | None = None  #: a folder that `tune` wrote

    def __post_init__(self) -> None:
        self.datasets, self.methods = _distinct(self.datasets), _distinct(self.methods)
        self.seeds = sorted(map(int, _distinct(self.seeds)))
        self.group_sizes = sorted(map(int, _distinct(self.group_sizes)))
        device_name(self.device)  # "auto" stays, so that each worker chooses its own
        for seed in self.seeds:
            require_seed(seed)
        if any(count is not None and count < 1 for count in [self.items, *self.group_sizes]):
            raise InputError("Group sizes and items must be positive.")
        if self.jobs == 0:
            raise InputError("jobs must not be 0. Use -1 for every core.")

    def open_datasets(self, default: Sequence[str]) -> dict[str, Dataset]:
        opened = [open_dataset(each) for each in self.datasets or default]
        if len(named := {data.name: data for data in opened}) < len(opened):
            raise InputError("Two datasets have the same name. Rename one folder.")
        return named

    def study(
        self, data: Dataset, seed: int = 0, kind: type[Study] = Study, **changed: Any
    ) -> Study:
        """A study with this grid's parts."""
        parts = dict(device=self.device, world=self.world, solver=self.solver, tuned=self.tuned)
        return kind(data, seed, progress=self.progress and self.jobs == 1, **parts | changed)

    def describe(
        self,
        experiment: str,
        datasets: Mapping[str, Dataset],
        methods: Sequence[Plugin] = (),
        names: Sequence[Plugin] = METHODS,
    ) -> dict[str, Any]:
        """Check a run's parts, and identify each by its data, code and settings."""
        if isinstance(self.world, World):
            raise InputError("A run makes a world for each seed, so give the world's class.")
        settings: dict[str, Any] = dict(
            experiment=experiment, datasets=list(datasets), recipe=RECIPE
        )
        settings |= dict(methods=fingerprints(methods, names), data={}, tuned={}, tuning={})
        for name, part in {"world": self.world, "solver": self.solver}.items():
            settings[name] = part and {name_of(part): fingerprint(part)}
        estimators = {name_of(each): each for each in map(estimator_of, methods) if each}
        for name, data in datasets.items():
            study = self.study(data)
            retuned = set(map(model_of, study.tuned))
            known = {k: s for k, s in data.settings.items() if model_of(k) not in retuned}
            known |= study.tuned
            fitted = {
                key: inherit(estimator_class(each), known)[1] for key, each in estimators.items()
            }
            settings["data"][name], settings["tuned"][name] = data.digest, known | fitted
            settings["tuning"][name] = {key: study.tuning(each) for key, each in estimators.items()}
        return settings

    def run(self, compute: Compute, cells: Sequence[Values], settings: Values) -> list[Path]:
        """Store ``compute(**cell)`` for each cell that `out` lacks, and return every cell's file.

        A cell is keyed by its values together with `settings`, which must name everything else
        that affects the results. A folder made with other settings is refused. Cells run through
        joblib, on whichever backend is active; only this process writes files.
        """
        record = open_record(self.out, settings, device_name(self.device))
        started = time.perf_counter() - record["seconds"]
        paths = [self.out / "cells" / f"{digest([settings, cell])}.parquet" for cell in cells]
        missing = {path: cell for path, cell in zip(paths, cells, strict=True) if not path.exists()}
        done = Parallel(self.jobs, return_as="generator_unordered", batch_size=1)(
            delayed(_labelled)(path, compute, cell) for path, cell in missing.items()
        )
        for path, frame in tqdm(
            done, "cells", len(missing), disable=not self.progress, leave=False
        ):
            write_frame(frame, path)
            record["seconds"] = round(time.perf_counter() - started, 1)
            write_json(record, self.out / "run.json")
        return paths

    def table(
        self, compute: Compute, cells: Sequence[Values], settings: Values, name: str = "summary"
    ) -> pd.DataFrame:
        """`run` the cells, and join them into `name`.csv."""
        paths = self.run(compute, cells, settings)
        table = pd.concat(map(pd.read_parquet, paths), ignore_index=True)
        write_frame(table, self.out / f"{name}.csv")
        return table


def _distinct(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(dict.fromkeys(values)) if pd.api.types.is_list_like(values) else [values]


def _labelled(path: Path, compute: Compute, cell: Values) -> tuple[Path, pd.DataFrame]:
    return path, compute(**cell)
