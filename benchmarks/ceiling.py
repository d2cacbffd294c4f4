"""How well anyone could steer from a log: a sampler that is told all but the embeddings.

It knows the simulator's formula and constants, every tie's strength, the rule of exposure, and the
mean and covariance of the true embeddings. Like Oracle, it is a yardstick and not a method.
"""

from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import expit

from prsn import Study, World
from prsn.estimators.controls import exposure_counts, regression_basis
from prsn.estimators.kernels import WIDTH
from prsn.estimators.likelihood import pull_scores, scores
from prsn.estimators.sampler import langevin
from prsn.network.log import TRAIN
from prsn.simulate.world import NEUTRAL, SCALE

SHARPNESS = 50  # a sigmoid this steep stands in for the labels' step
DECOYS, BURN_IN, SWEEPS = 100_000, 80, 200


def ceiling(study: Study) -> World:
    """The true world, with the posterior mean of each rating in place of the rating."""
    world, log, rng = study.world, study.log, np.random.default_rng(study.seed)
    rows, sources, edges = log.exposed_neighbors(study.graph)
    tie, alone = world.tie_strength[edges], np.bincount(rows, minlength=len(log)) == 0
    steep = SHARPNESS / np.sqrt(1 + np.bincount(rows, tie**2, len(log)))

    # Where no neighbour was shown an item, a row came from the uniform or the preference source.
    users, items = rng.integers([[log.n_users], [log.n_items]], size=(2, DECOYS))
    free = (study.graph.matrix() @ log.matrix().astype(float))[users, items] == 0
    typical = expit(2 * ((world.users[users] * world.items[items]).sum(1) - NEUTRAL)).mean()
    floor, slope = np.divide(study.shares[:2], [1, typical]) * len(log) / DECOYS
    users, items = np.r_[log.users, users[free]], np.r_[log.items, items[free]]
    real, judged = np.arange(len(users)) < len(log), np.r_[alone, free[free]]

    means, roots = [], []
    counted = exposure_counts(log, study.graph, alone)
    for truth, basis in zip(
        (world.users, world.items), map(regression_basis, counted), strict=True
    ):
        means.append((basis @ (basis.T @ truth)).T)
        variances, axes = np.linalg.eigh(np.cov(truth.T - means[-1]))
        roots.append(axes * np.sqrt(variances))

    def embeddings(position: np.ndarray) -> list[np.ndarray]:
        parts = zip(means, roots, np.split(position, [means[0].size]), strict=True)
        return [mean + root @ part.reshape(mean.shape) for mean, root, part in parts]

    def gradient(position: np.ndarray) -> np.ndarray:
        x, y = (
            np.pad(each.T, [(0, 0), (0, WIDTH - len(each) % WIDTH)]).copy()
            for each in embeddings(position)
        )
        liking = scores(x, users, items, y)[0] - NEUTRAL
        eta = SCALE * liking[: len(log)]
        logits = eta + np.bincount(rows, tie * eta[sources], len(log))
        error = steep * (log.clicks - expit(steep * logits)) * (log.split == TRAIN)
        weight = expit(2 * liking)
        odds = floor + slope * weight
        pull = judged * (real / odds - 1 / (1 + odds)) * 2 * slope * weight * (1 - weight)
        pull[: len(log)] += SCALE * (error + np.bincount(sources, tie * error[rows], len(log)))
        pull_scores(x, users, items, y, pull, into := (0 * x, 0 * y))
        slopes = [root.T @ each.T[: len(root)] for root, each in zip(roots, into, strict=True)]
        return np.concatenate([each.ravel() for each in slopes]) - position

    start = np.zeros(means[0].size + means[1].size)
    chain = islice(langevin(gradient, start, start + 10, rng), BURN_IN, SWEEPS, 4)
    x, y = zip(*map(embeddings, chain), strict=True)
    told = replace(world, users=np.vstack(x).T / len(x), items=np.vstack(y).T)
    vars(told)["tie_strength"] = world.tie_strength
    return told
