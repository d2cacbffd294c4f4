"""Large generated worlds, and their logs as files: python -m benchmarks.large SIZE FOLDER"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from prsn.network.log import Log, random_split
from prsn.simulate.communities import village
from prsn.simulate.exposure import label
from prsn.simulate.world import World

# Users, items, rows for each user, and whether the log has times.
SIZES = {
    "1m": (40_000, 2_000, 26, False),
    "3m-timed": (100_000, 5_000, 31, True),
    "3.7m": (120_000, 110_000, 31, False),
    "30m": (1_000_000, 50_000, 31, False),
}
TARGETS, BUDGET = 1000, 100


def large_world(size: str = "3.7m") -> tuple[World, Log]:
    """A large village supplies skewed degrees and exposures; random embeddings supply clicks."""
    rng, (n_users, n_items, rows, timed) = np.random.default_rng(0), SIZES[size]
    data = village(n_users, n_items, ratings_per_user=rows, edges_per_user=11)
    users, items = (
        np.c_[np.full(n, 1.6), rng.normal(0, 0.9, (n, 3))] for n in (data.n_users, data.n_items)
    )
    world = World(data.graph, users, items)
    unlabelled, split = np.zeros(len(data), bool), random_split(len(data), rng)
    log = Log(data.n_users, data.n_items, data.users, data.items, unlabelled, split)
    if timed:
        log = replace(log, times=rng.integers(1_700_000_000, 1_730_000_000, len(log)))
    return world, label(log, world.logits(log), seed=0, sampled=True)


def write_files(size: str, folder: Path) -> None:
    """A log, its edges, random targets for item 0, unit costs, item features and the truth."""
    world, log = large_world(size)
    graph, times = world.graph, {} if log.times is None else {"time": log.times}
    targets = np.random.default_rng(0).choice(log.n_users, TARGETS, replace=False)
    tables = {
        "log": {"user": log.users, "item": log.items, "clicked": 1 * log.clicks} | times,
        "edges": {"user": graph.users, "neighbor": graph.neighbors},
        "targets": {"user": targets},
        "costs": {"user": np.arange(log.n_users), "cost": np.ones(log.n_users)},
        "items": {"item": np.arange(log.n_items)}
        | dict(zip("abc", world.items[:, 1:].T.copy(), strict=True)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        csv.write_csv(pa.table(columns), folder / f"{name}.csv")
    np.savez(folder / "truth.npz", users=world.users, items=world.items)


def true_gain(folder: Path, plan: Path | None = None) -> float:
    """The extra clicks that a plan for those files really wins. By default it knows the truth."""
    from prsn.network.graph import Graph
    from prsn.solve.budget import best_plan
    from prsn.solve.neighborhood import Neighborhood

    edges, targets = (pd.read_csv(folder / f"{name}.csv") for name in ("edges", "targets"))
    truth = np.load(folder / "truth.npz")
    graph = Graph(len(truth["users"]), edges["user"].to_numpy(), edges["neighbor"].to_numpy())
    plans = np.zeros((2, graph.n_users), bool)
    world = World(graph, truth["users"], truth["items"])
    near = Neighborhood(graph, targets["user"].to_numpy())
    if plan:
        plans[1, pd.read_csv(plan)["user"].to_numpy(int)] = True
    else:
        terms, hidden = (world.own(near.targets, 0), world.effect(near.edges, 0)), plans[0]
        problem = near.problem(*terms, hidden[near.candidates], np.ones(len(near.candidates)))
        plans[1, near.candidates] = best_plan(problem, BUDGET)
    return float(np.diff(world.clicks(near.targets, 0, plans))[0])


if __name__ == "__main__":  # in a process of its own, as children inherit a parent's peak memory
    write_files(sys.argv[1], Path(sys.argv[2]))
