"""Each public function on each dataset, after compilation: seconds and peak memory (Linux)."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import prsn
from benchmarks.large import large_world
from benchmarks.timing import DATASETS, LARGE
from prsn.harness.evaluate import Task
from prsn.harness.methods import MODELS, estimator_class
from prsn.io.reading import read_table
from prsn.simulate.exposure import Shares, draw_log
from prsn.teaching.example import as_tables


def works(dataset: str) -> Iterator[tuple[str, Callable[[], object]]]:
    study, models = prsn.Study("village" if dataset == LARGE else dataset.lower(), device="cpu"), {}
    if dataset == LARGE:  # too large for true_embeddings, so it has random ones
        world, log = large_world()
        study = prsn.Study(device="cpu", world=world, log=log)
        shares = Shares(0.2, 0.6, 0.2)
    else:
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, XDG_CACHE_HOME=empty):
            yield "Study.world", lambda: study.world
        shares = study.shares
    world, log, graph = study.world, study.log, study.graph
    yield "draw_log", lambda: draw_log(world, len(log), shares, seed=1)
    yield "Study.groups, 100 of 50", lambda: models.update(groups=study.groups(items=100))
    for name in MODELS:
        kind = estimator_class(name)
        models[name] = model = kind(epochs=2)
        yield f"{kind.__name__}.fit, 20 steps", lambda m=model: m.fit(log, graph, seed=0)
    yield "Bayes.fit, 10 sweeps", lambda: prsn.Bayes(sweeps=10).fit(log, graph, seed=0)
    yield "accuracy", lambda: prsn.accuracy(models["nirec"], log, graph)

    fitted, groups = models["lightgcn"].fitted, models["groups"]
    study.experience = prsn.Experience(fitted["users"], fitted["items"], log.matrix())
    yield "Experience, for 100 groups", lambda: models.update(t=[Task(study, g) for g in groups])
    problems = [task.truth for task in models["t"]]
    yield "evaluate, 100 groups", lambda: prsn.evaluate(study, ["oracle"], groups)
    yield "greedy, 100 groups", lambda: [prsn.greedy(each) for each in problems]
    yield "best_plan, 100 groups", lambda: [prsn.best_plan(each, 5) for each in problems]
    budgets = np.arange(1, 21)
    yield "frontier, 10 groups", lambda: [prsn.frontier(each, budgets) for each in problems[:10]]
    yield "certify, 3 groups", lambda: [prsn.certify(each, 5, seconds=5) for each in problems[:3]]

    tables = as_tables(log, graph, groups[0])
    yield "read_table, the log", lambda: read_table(tables["log"], "the log", ["user"]).ids("user")


def one_dataset(dataset: str) -> list[tuple[str, str, float, float]]:
    for _, work in works("village"):  # compiles everything
        work()
    rows = []
    for name, work in works(dataset):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        rows.append(
            (
                name,
                dataset,
                seconds,
                int(peak) / 1e3,
            )
        )
    return rows


def measure() -> pd.DataFrame:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [row for each in pool.map(one_dataset, DATASETS) for row in each]
    return pd.DataFrame(rows, columns=["work", "dataset", "seconds", "peak_mb"])
