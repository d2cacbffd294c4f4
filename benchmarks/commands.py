"""Whole commands in new processes, start-up included: seconds and peak memory."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.timing import process

STEER = (
    "steer log.csv edges.csv --item kettle --targets targets.csv --costs costs.csv --budget 10 "
    "--out plan"
)
# A command's first run has an empty numba cache, so it pays for compilation, as Colab always does.
TWICE = {
    "--help": "--help",
    "data epinions": "data epinions",
    "demo": "demo --out",
    "example": "example --out .",
    "spillover": "spillover log.csv edges.csv --out test",
    "steer": STEER,
    "holdout": "holdout trial.csv plan",
    "check counts": "check counts",
}
ONCE = [
    "report",
    "replay",
    "tune prsn --dataset filmtrust --methods nirec --trials 12",
    "run stress --dataset village --methods bayes --items 20",
    "run dccf --dataset coat --seeds 0",
    "run rq1 --dataset ciao",
]


def timed(command: str, folder: str, cache: str) -> tuple[float, float]:
    words = command.split() + [tempfile.mkdtemp(dir=folder)] * command.endswith("--out")
    return process(["-m", "prsn", *words], folder, cache)


def measure() -> pd.DataFrame:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, command in (TWICE | {name: f"{name} --out" for name in ONCE}).items():
            if name == "holdout":
                trial = pd.read_csv(Path(folder, "targets.csv")).assign(item="kettle", clicked=1)
                trial.to_csv(Path(folder, "trial.csv"), index=False)
            cache = tempfile.mkdtemp(dir=folder)
            first, peak = timed(command, folder, cache)
            later = timed(command, folder, cache)[0] if name in TWICE else None
            rows.append((f"prsn {name}", first, later, peak))
    return pd.DataFrame(rows, columns=["work", "first_seconds", "later_seconds", "peak_mb"])
