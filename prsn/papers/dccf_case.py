"""One ranker on one dataset: fitting it, and scoring it on the validation or the test lists."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata, zscore

from prsn.dccf import datasets
from prsn.dccf.methods import EXPOSURE, fit
from prsn.dccf.metrics import evaluate_lists
from prsn.dccf.ranker import Ranker, Settings
from prsn.dccf.task import Lists, RankingTask
from prsn.dccf.worlds import ConfoundedWorld

BASE = Settings(width=32, batch_size=512, passes=3, checks=33, patience=4)
KEYS = ["dataset", "split", "seed", "method"]
Trial = tuple[float, ...]  # rate, penalty and width


class Case(NamedTuple):
    """Everything that decides one fit."""

    dataset: str
    split: str
    seed: int
    method: str
    trial: Trial
    exposure_trial: Trial = ()
    samples: int = BASE.samples
    confounding: float = 1


def validation_loss(case: Case, device: str) -> float:
    """Minus the best validation nDCG@5."""
    if hasattr(model := _fitted(case, device), "history"):
        return model.history["validation"].min()
    return -evaluate_lists(model.scorer(), model.task.validation)["ndcg"]


def score(case: Case, device: str) -> pd.DataFrame:
    """One row of test metrics, with the rank correlation where the truth is known."""
    model, (_, test, world) = _fitted(case, device), _data(*case[:3], case.confounding)
    scorer = model.scorer()
    row = {key: getattr(case, key) for key in [*KEYS, "samples", "confounding"]}
    row |= evaluate_lists(scorer, test, seed=case.seed) | {"ndcg_full": np.nan, "spearman": np.nan}
    if world is not None:
        scores = scorer(np.arange(world.shape[0])).cpu().numpy()
        truth = [world.truth(user) for user in range(len(scores))]
        row["spearman"] = zscore(rankdata([scores, truth], axis=2), axis=2).prod(0).mean()
    if case.dataset == "amazon-scientific":
        everything = datasets.amazon(case.split, case.seed, negatives=None)[1]
        row["ndcg_full"] = evaluate_lists(scorer, everything, seed=case.seed)["ndcg"]
    row["passes"] = BASE.passes * len(getattr(model, "history", ()))
    return pd.DataFrame([row])


@lru_cache(maxsize=2)
def _data(
    dataset: str, split: str, seed: int, confounding: float
) -> tuple[RankingTask, Lists, ConfoundedWorld | None]:
    if dataset == "coat":
        return *datasets.coat(seed), None
    if dataset == "amazon-scientific":
        return *datasets.amazon(split, seed), None
    world = ConfoundedWorld(seed, confounding=confounding, direct=datasets.DIRECT[dataset])
    return *datasets.synthetic(world, seed), world


@lru_cache(maxsize=16)
def _fitted(case: Case, device: str) -> Ranker:
    """Cached, so that a baseline and the DCCF variants built on it share one fit."""
    exposure = None
    if case.method in EXPOSURE:
        helper = Case(*case[:3], EXPOSURE[case.method], case.exposure_trial)
        exposure = _fitted(helper._replace(confounding=case.confounding), device)
    rate, penalty, width = case.trial
    settings = replace(BASE, rate=rate, penalty=penalty, width=int(width), samples=case.samples)
    task = _data(*case[:3], case.confounding)[0]
    return fit(case.method, task, settings, seed=case.seed, device=device, exposure_model=exposure)
