"""Campaigns of 20 items and 1,000 targets on Sim Ciao: python -m benchmarks.campaign OUT"""

import sys
import time
from pathlib import Path

import pandas as pd

from prsn import Problem, Study, best_plan, certify
from prsn.harness.evaluate import Task
from prsn.harness.grid import Grid
from prsn.solve.budget import split_evenly

ITEMS, SEEDS, SECONDS = 20, 5, 20
CASES = [(20, 1), (200, 1), (200, 3)]  # budget and cap


def trial(seed: int) -> pd.DataFrame:
    """Plans are made and scored with the true effects, so that only the solver is judged."""
    study, rows = Study("ciao", seed, sampled=True), []
    tasks = [Task(study, group) for group in study.groups(50, items=ITEMS)]
    for budget, cap in CASES:
        problem = Problem.joined([t.truth for t in tasks], [t.candidates for t in tasks], cap)
        even, today = split_evenly(problem, budget), problem.clicks(problem.shown)
        started = time.perf_counter()
        plan = best_plan(problem, budget)
        seconds, proof = time.perf_counter() - started, certify(problem, budget, seconds=SECONDS)
        gains = [problem.clicks(each) - today for each in (even, plan)]
        rows.append((seed, budget, cap, seconds, *gains, proof.extra_clicks, proof.bound))
    columns = ["seed", "budget", "cap", "seconds", "even", "joint", "certified", "bound"]
    return pd.DataFrame(rows, columns=columns)


if __name__ == "__main__":
    cells = [{"seed": seed} for seed in range(SEEDS)]
    table = Grid(Path(sys.argv[1]), device="cpu").table(trial, cells, {"cases": CASES})
    print(table.round(2).to_string(index=False))
