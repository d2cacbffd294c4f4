"""What each part of `Bayes` is worth: take it out, fit again, and steer.

Usage: python -m benchmarks.ablation OUT DATASET NUMBER_OF_SEEDS
"""

import sys
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.ceiling import ceiling
from prsn.harness.evaluate import evaluate
from prsn.harness.grid import Grid
from prsn.harness.results import curves, summarize
from prsn.harness.study import Study
from prsn.network.log import TEST
from prsn.network.prediction import cross_entropy, predict
from prsn.papers.stress import BUDGET

VARIANTS: dict[str, dict[str, Any]] = {
    "Bayes": {},
    "no decoys": {"without": ["selection"]},
    "no clues from exposure": {"without": ["exposure", "selection"]},
    "no bend": {"without": ["bend"]},
    "no voices or controls": {"without": ["voices", "controls"]},
    "biases only, no tastes": {"rank": 0},
}


def ablate(dataset: str, seed: int, items: int) -> pd.DataFrame:
    """Each variant's test loss, its effects' correlation with the truth, and how it steers."""
    study = Study(dataset, seed, device="cpu")
    log, graph, groups = study.log, study.graph, study.groups(items=items)
    models: dict[str, Any] = {
        name: study.train("bayes", settings) for name, settings in VARIANTS.items()
    }
    chances = {name: model.probabilities for name, model in models.items()}
    single, unshrunk = deepcopy(models["Bayes"]), deepcopy(models["Bayes"])
    for name in ["shared", "users", "items", "voices", "centre"]:
        single.fitted[name] = single.fitted[name][..., -1:]
    unshrunk.fitted["confidence"][:] = 1
    models |= {"one draw, no averaging": single, "no shrinking": unshrunk}
    models |= {"NIRec": study.model("nirec"), "told the true form": ceiling(study)}
    models |= {"Oracle": study.world}
    chances["NIRec"] = expit(predict(models["NIRec"], log, graph)).clip(1e-6, 1 - 1e-6)

    def effects(model: Any) -> np.ndarray:
        return np.concatenate([model.effect(graph.edges_of(t)[1], item) for item, t in groups])

    swept, test, truth = evaluate(study, models, groups), log.rows(TEST), effects(study.world)
    table = summarize(swept).astype({"method": str}).set_index("method")[["ioip", "dtne"]]
    table["ioip_within_budget"] = curves(swept, [BUDGET]).set_index("method")["ioip"]
    table["correlation"] = [np.corrcoef(effects(models[name]), truth)[0, 1] for name in table.index]
    for name, chance in chances.items():
        table.loc[name, "test_loss"] = cross_entropy(logit(chance[test]), log.clicks[test])
    return table.reset_index().assign(dataset=dataset, seed=seed)


if __name__ == "__main__":
    out, dataset, seeds = Path(sys.argv[1]), sys.argv[2], list(range(int(sys.argv[3])))
    settings = dict(experiment="ablation", dataset=dataset, seeds=seeds, items=300)
    cells = [dict(dataset=dataset, seed=seed, items=300) for seed in seeds]
    Grid(out, device="cpu", progress=True).table(ablate, cells, settings)
