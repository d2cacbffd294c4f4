"""Every experiment of both papers, under one name each."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from prsn.errors import InputError, require_known
from prsn.harness.datasets import RELEASE
from prsn.harness.grid import Grid
from prsn.harness.tuning import TRIALS, tune_estimators
from prsn.papers.beyond_runs import run_beyond
from prsn.papers.dccf_runs import run_dccf, tune_dccf
from prsn.papers.questions import EXPERIMENTS, run_paper
from prsn.papers.stress import run_stress


def run(experiment: str, out: Path | str, **options: Any) -> pd.DataFrame:
    """Run an experiment, or resume it if the same call was stopped.

    Args:
        experiment: rq1, rq2, rq3, rq4, paper, sensitivity, stress, hops, rounds or dccf.
        out: A new or empty folder for the results.
        **options: Lists of `datasets` (names, folders or `Dataset` objects), `seeds`, `methods`
            (names or classes) and `group_sizes`; the most `items` to steer; the `device`; how many
            `jobs` at once; `progress` bars; and `world`, `solver` and `tuned` as for `Study`.

    Returns:
        The summary, with the columns that :doc:`formats` describes.

    >>> prsn.run("rq1", "out", datasets="village", methods=["oracle"], items=2).group_size.tolist()
    [1, 25, 50, 75]
    """
    others: dict[str, Any] = {"stress": run_stress, "dccf": run_dccf}
    others |= {name: partial(run_beyond, experiment=name) for name in ("hops", "rounds")}
    require_known("experiment", experiment, [*EXPERIMENTS, *others])
    grid = Grid(Path(out), **options)
    return others[experiment](grid) if experiment in others else run_paper(grid, experiment)


def replay(out: Path | str, **options: Any) -> pd.DataFrame:
    """RQ1 on the authors' world, groups and trained weights. Returns the summary.

    Args:
        out: A new or empty folder for the results.
        **options: `methods`, `group_sizes`, `items` and `progress`, as for `run`.
    """
    return run_paper(Grid(Path(out), [RELEASE], device="cpu", **options), "replay")


def tune(
    paper: str, out: Path | str, betas: Sequence[float] = (), trials: int = TRIALS, **options: Any
) -> pd.DataFrame:
    """Choose hyper-parameters on validation data, with the same budget for every method.

    Args:
        paper: ``"prsn"`` or ``"dccf"``.
        out: A new or empty folder. Give it to `run` as `tuned`.
        betas: Strengths of influence at which to tune PRSN's models, besides 10.
        trials: The fits that each of PRSN's methods gets; 12 or more.
        **options: `datasets`, `methods`, `world`, `device`, `jobs` and `progress`, as for `run`.

    Returns:
        For PRSN, the best `settings` of each `dataset` and `model`, with their `validation` loss.
        For DCCF, every trial's settings, with its `validation` nDCG@5.
    """
    require_known("paper", paper, ["prsn", "dccf"])
    if paper == "dccf" and (betas or trials != TRIALS):
        raise InputError("dccf has a fixed list of trials and no betas. Leave both options out.")
    grid = Grid(Path(out), **options)
    return tune_estimators(grid, betas, trials) if paper == "prsn" else tune_dccf(grid)
