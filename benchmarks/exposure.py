"""Why LightGCN beats NIRec on our Epinions: the same world under three kinds of log.

Usage: python -m benchmarks.exposure OUT
"""

import sys
from pathlib import Path

import pandas as pd

from prsn.harness.evaluate import evaluate
from prsn.harness.grid import Grid
from prsn.harness.results import summarize
from prsn.harness.study import Study
from prsn.simulate.exposure import Shares

LOGS = ["ours", "the authors' shares", "no preference rows"]


def trial(log: str, seed: int) -> pd.DataFrame:
    study = Study("epinions", seed)
    ours = study.shares
    others = Shares(0.2, 0.6, 0.2), Shares(1 - ours.social, 0, ours.social)
    study.shares = (ours, *others)[LOGS.index(log)]
    scores = evaluate(study, ["sim-lightgcn", "nirec"], study.groups(), gammas=[0])
    triples = len(study.log.exposed_neighbors(study.graph).rows)
    return summarize(scores).assign(log=log, seed=seed, social=study.shares.social, triples=triples)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    cells = [{"log": log, "seed": seed} for seed in range(3) for log in LOGS]
    Grid(out).table(trial, cells, {"logs": LOGS})
