"""`prsn spillover`, `steer` and `rank` on CSV files of every size, from an empty numba cache."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.timing import DATASETS, LARGE, process

COMMANDS = {
    "spillover": "spillover log.csv edges.csv --out spillover",
    "steer": "steer log.csv edges.csv --item kettle --targets targets.csv --budget 10 --out steer",
    "rank": "rank log.csv items.csv --out rank",
}


def write_files(dataset: str, folder: Path) -> None:
    """A log with sampled clicks, 1,000 random targets, and the true item vectors as features."""
    import numpy as np

    from benchmarks.large import large_world
    from prsn import Study
    from prsn.simulate.groups import Group
    from prsn.teaching.example import ITEM, as_tables

    if dataset == LARGE:
        world, log = large_world()
    else:
        study = Study(dataset.lower(), sampled=True)
        world, log = study.world, study.log
    targets = np.random.default_rng(0).choice(log.n_users, 1000, replace=False)
    group = Group(np.bincount(log.items).argmax(), targets)
    names = [ITEM if item == group.item else f"i{item}" for item in range(log.n_items)]
    items = pd.DataFrame(world.items).add_prefix("x").assign(item=names)
    for name, table in (as_tables(log, world.graph, group) | {"items": items}).items():
        table.to_csv(folder / f"{name}.csv", index=False)


def outcome(report: dict) -> str:
    if "design" in report:
        return report["verdict"]
    if "verdict" in report:
        return f"{report['verdict']}, {report['extra_clicks']:.1f} extra clicks"
    scores = "nDCG@10 {ndcg:.4f}, popularity {popularity_ndcg:.4f}".format(**report["validation"])
    return f"{report['method']}, {scores}"


def measure() -> pd.DataFrame:
    rows = []
    for dataset in DATASETS:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, "-m", "benchmarks.files", dataset, folder], check=True)
            for name, command in COMMANDS.items():
                cost = process(["-m", "prsn", *command.split()], folder, f"{folder}/numba")
                report = json.loads(Path(folder, name, "report.json").read_text("utf-8"))
                rows.append((f"prsn {name}", dataset, *cost, outcome(report)))
    table = pd.DataFrame(rows, columns=["work", "input", "seconds", "peak_mb", "outcome"])
    return pd.concat([table[table["work"] == f"prsn {name}"] for name in COMMANDS])


if __name__ == "__main__":  # in a process of its own, as children inherit a parent's peak memory
    write_files(sys.argv[1], Path(sys.argv[2]))
