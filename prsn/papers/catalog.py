"""Every experiment of both papers, under one name each."""

from pathlib import Path
from typing import Any

import pandas as pd

from prsn.errors import require_known
from prsn.harness.datasets import RELEASE
from prsn.harness.grid import Grid
from prsn.harness.tuning import tune_estimators
from prsn.papers.dccf_runs import run_dccf, tune_dccf
from prsn.papers.questions import EXPERIMENTS, run_paper
from prsn.papers.stress import run_stress


def run(experiment: str, out: Path | str, **options: Any) -> pd.DataFrame:
    """Run rq1, rq2, rq3, rq4, paper, sensitivity, stress or dccf into `out`; return its summary.

    The options are `datasets`, `seeds`, `methods`, `group_sizes` (all lists), `items`, `device`,
    `jobs` and `progress`, and `world`, `solver` and `tuned` as for `Study`. A dataset may be a
    folder or a `Dataset`, and a method a class. The same call resumes a stopped run.
    """
    others = {"stress": run_stress, "dccf": run_dccf}
    require_known("experiment", experiment, [*EXPERIMENTS, *others])
    grid = Grid(Path(out), **options)
    return others[experiment](grid) if experiment in others else run_paper(grid, experiment)


def replay(out: Path | str, **options: Any) -> pd.DataFrame:
    """RQ1 on the authors' world, groups and trained weights. Returns the summary.

    The options are `methods`, `group_sizes`, `items` and `progress`.
    """
    return run_paper(Grid(Path(out), [RELEASE], device="cpu", **options), "replay")


def tune(paper: str, out: Path | str, **options: Any) -> pd.DataFrame:
    """Choose the hyper-parameters of ``"prsn"`` or ``"dccf"`` on validation data.

    The options are `datasets`, `methods`, `world`, `device`, `jobs` and `progress`. Give `out` to
    `run` as `tuned`.
    """
    require_known("paper", paper, ["prsn", "dccf"])
    return (tune_estimators if paper == "prsn" else tune_dccf)(Grid(Path(out), **options))
