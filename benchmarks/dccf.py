"""DCCF's fast form against the formula as written, at the defaults of the authors' code.

The task has the shape of the Amazon subset (768 features), with 10,000 random pairs.
"""

import time

import numpy as np
import pandas as pd
import torch

from prsn.dccf.baselines import ScoreIPW
from prsn.dccf.exposure import Exposure
from prsn.dccf.metrics import evaluate_lists
from prsn.dccf.network import FastDCCF
from prsn.dccf.ranker import Settings
from prsn.dccf.task import RankingTask, as_matrix, distinct, real_plus_n
from prsn.teaching.plain_dccf import NaiveDCCF
from prsn.training.loop import train

SHAPE, PAIRS, JUDGED = (2928, 1585), 10_000, 30


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def epoch(model):
    adam = model.optimizer()
    once = dict(epochs=1, patience=1, clip=50)
    return seconds(lambda: train(model, adam, model.epoch, lambda: 0.0, **once))


@torch.no_grad()
def pair_by_pair(model, lists):
    """The naive evaluation: the training formula on each user's candidates."""

    def scorer(users):
        scores = torch.zeros(len(users), model.n_items)
        for row, user in enumerate(users):
            for items in model.index(lists.pool[[user]].indices).split(256):
                scores[row, items] = model(model.index([user]), items[None])[0]
        return scores

    return evaluate_lists(scorer, lists)


def measure() -> pd.DataFrame:
    """CPU seconds on one thread. The two forms take turns, and each keeps its best of five."""
    rng = np.random.default_rng(0)
    pairs = distinct(rng.integers(SHAPE, size=(2 * PAIRS, 2)))
    held = pairs[PAIRS:][np.unique(pairs[PAIRS:, 0], return_index=True)[1][:JUDGED]]
    lists = real_plus_n(held, as_matrix(pairs, SHAPE), 1000, rng)
    task = RankingTask(rng.normal(0, 0.26, (SHAPE[1], 768)), pairs[:PAIRS], pairs[:PAIRS], lists)
    exposure = Exposure(ScoreIPW(task, Settings(), 0))
    fast, naive = (form(task, Settings(), 0, exposure=exposure) for form in (FastDCCF, NaiveDCCF))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        training = np.min([[epoch(fast), epoch(naive)] for _ in range(5)], axis=0)
        scoring = [
            seconds(lambda: evaluate_lists(fast.scorer(), lists)),
            seconds(lambda: pair_by_pair(naive, lists)),
        ]
    finally:
        torch.set_num_threads(threads)
    rows = [
        (f"DCCF, one epoch of {PAIRS:,} pairs", training[0], "naive form", training[1]),
        (f"DCCF, {JUDGED} lists of 1,001 items", scoring[0], "naive form", scoring[1]),
    ]
    return pd.DataFrame(rows, columns=["work", "seconds", "peer", "peer_seconds"])
