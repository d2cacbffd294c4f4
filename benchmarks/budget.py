"""The budget solver against the paper's sweep and a proven bound, on Ciao groups of 50.

Usage: python -m benchmarks.budget OUT
"""

import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import side_by_side
from prsn.harness.evaluate import Task
from prsn.harness.grid import Grid
from prsn.papers.questions import Replay
from prsn.solve.budget import best_plan, frontier
from prsn.solve.exact import certify
from prsn.solve.greedy import greedy
from prsn.solve.problem import Problem

GROUPS = 40
BUDGETS = [2, 5, 10, 20]
FRONTIER = np.arange(1, 21)
SECONDS = 5


@cache
def problems(method: str) -> list[Problem]:
    study = Replay()
    found = [
        Task(study, group).problem(study.method(method)) for group in study.groups(items=GROUPS)
    ]
    best_plan(found[0], 1)  # compile before anything is timed
    return found


def timed(solver: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    started = time.process_time()
    return solver(*arguments, **options), time.process_time() - started


def compare(method: str, group: int) -> pd.DataFrame:
    """Extra clicks as the method itself predicts them: this tests solvers, not estimators."""
    problem, rows = problems(method)[group], []
    today, sweep = problem.clicks(problem.shown), np.vstack([problem.shown, greedy(problem)])
    curve, frontier_seconds = timed(frontier, problem, FRONTIER)
    for budget in BUDGETS:
        plan, fast_seconds = timed(best_plan, problem, budget)
        proof, exact_seconds = timed(certify, problem, budget, seconds=SECONDS)
        rows.append(
            {
                "method": method,
                "group": group,
                "budget": budget,
                "sweep": problem.clicks(sweep)[problem.damage(sweep) <= budget].max() - today,
                "frontier": problem.clicks(curve[FRONTIER.searchsorted(budget)]) - today,
                "fast": problem.clicks(plan) - today,
                "exact": proof.extra_clicks,
                "bound": proof.bound,
                "frontier_seconds": frontier_seconds,
                "fast_seconds": fast_seconds,
                "exact_seconds": exact_seconds,
            }
        )
    return pd.DataFrame(rows)


def measure() -> pd.DataFrame:
    """Seconds a group, against HiGHS on the same problems."""
    sample = problems("oracle")[:10]
    seconds = side_by_side(
        lambda: [best_plan(problem, 5) for problem in sample],
        lambda: [certify(problem, 5) for problem in sample],
        rounds=3,
    )
    fast, exact = np.divide(seconds, len(sample))
    work = "Best plan within a budget of 5, one Ciao group of 50"
    return pd.DataFrame([{"work": work, "seconds": fast, "peer": "HiGHS", "peer_seconds": exact}])


if __name__ == "__main__":
    out = Path(sys.argv[1])
    cells = [{"method": m, "group": g} for m in ("oracle", "nirec") for g in range(GROUPS)]
    settings = {"dataset": "ciao-release", "budgets": BUDGETS, "seconds": SECONDS}
    results = Grid(out, device="cpu", progress=True).table(compare, cells, settings)
    print(results.drop(columns="group").groupby(["method", "budget"]).mean().round(4))
