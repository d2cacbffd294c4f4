from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from prsn.arrays import row_dots
from prsn.harness.public import load_ratings
from prsn.harness.study import Study
from prsn.network.graph import Graph
from prsn.network.log import Log
from prsn.simulate.embeddings import STAR_SHARES, complete, factorize, regrade
from prsn.simulate.exposure import Shares, draw_log
from prsn.simulate.world import World, ioip


@pytest.fixture(scope="module")
def study():
    return Study("village")


def test_the_feedback_function_by_hand():
    # User 0 trusts 1 and 2, who rate the item 5 and 1; user 0 rates it 2.
    graph = Graph.from_edges([0, 0], [1, 2], 3)
    world = World(graph, np.array([[1.0], [2.5], [0.5]]), np.array([[2.0]]), beta=10)
    effects = [10 * expit(2.5) * 0.5 / 2**0.5, 10 * expit(0.5) * -0.5 / 2**0.5]
    assert world.own(np.arange(3), 0) == pytest.approx([-0.25, 0.5, -0.5])
    assert world.effect(np.arange(2), 0) == pytest.approx(effects)
    log = Log(3, 1, np.array([0, 1]), np.array([0, 0]), np.zeros(2, bool), np.zeros(2, int))
    assert world.logits(log) == pytest.approx([-0.25 + effects[0], 0.5])
    assert ioip(np.log([3, 1]), np.zeros(2)) == pytest.approx(0.25)


def test_completion_is_stationary_in_the_items():
    ratings = load_ratings("village")
    users, items = complete(ratings, 0.1)
    error = row_dots(users[ratings.users], items[ratings.items]) - ratings.stars
    gradient = np.zeros_like(items)
    np.add.at(gradient, ratings.items, error[:, None] * users[ratings.users])
    np.add.at(gradient, ratings.items, 0.1 * items[ratings.items])
    assert np.abs(gradient).max() < 1e-8


def test_regrading_keeps_the_order_and_factorising_matches_an_exact_svd():
    users, items = complete(load_ratings("village"), 0.1)
    stars = regrade(users, items)
    assert np.bincount(stars.ravel())[1:] / stars.size == pytest.approx(STAR_SHARES, abs=1e-4)
    assert (np.diff(stars.ravel()[(users @ items.T).argsort(axis=None)]) >= 0).all()
    left, right = factorize(stars)
    least = np.linalg.norm(np.linalg.svd(stars, compute_uv=False)[20:])
    assert np.linalg.norm(stars - left @ right.T) == pytest.approx(least, rel=0.005)
    assert left.T @ left == pytest.approx(right.T @ right, abs=1e-6)


def test_each_source_of_exposure_follows_its_rule(study):
    world = study.world
    uniform = draw_log(world, 1200, Shares(1, 0, 0), seed=0)
    assert (np.bincount(uniform.users) == 2).mean() > 0.95  # repeated pairs are drawn again
    liked = draw_log(world, 5000, Shares(0, 1, 0), seed=0)
    ratings = world.users @ world.items.T
    expected = np.average(ratings, weights=expit(2 * (ratings - 3)))
    assert ratings[liked.users, liked.items].mean() == pytest.approx(expected, abs=0.08)
    social = draw_log(world, 3000, Shares(0.3, 0, 0.7), seed=0)
    assert len(np.unique(social.exposed_neighbors(world.graph).rows)) >= 2100
    assert social.matrix().nnz == len(social) == 3000


def test_labels_and_exposure(study):
    log, world = study.log, study.world
    assert (log.clicks == (world.logits(log) > 0)).all()
    sampled = Study(study.dataset, study.seed, study.beta, sampled=True).log
    likely = world.logits(log) > 0
    assert sampled.clicks[likely].mean() == pytest.approx(
        expit(world.logits(log)[likely]).mean(), abs=0.02
    )
    weaker = replace(study, beta=1).log
    assert (weaker.matrix() != log.matrix()).nnz == 0
    assert (weaker.clicks != log.clicks).any()
    assert (replace(study, seed=1).log.matrix() != log.matrix()).nnz > 0


@pytest.mark.parametrize(("size", "threshold"), [(1, 1), (50, 0), (75, -1)])
def test_groups_follow_the_rule(study, size, threshold):
    ratings = study.world.users @ study.world.items.T
    trusts = study.graph.matrix().toarray()
    eligible = (trusts @ (ratings > 3) > 0) & (ratings - 3 < threshold)
    groups = study.groups(size, threshold)
    assert all(eligible[users, item].all() and len(set(users)) == size for item, users in groups)
    if size == 1:
        assert len({(item, users[0]) for item, users in groups}) == 1000
    else:
        qualifying = np.flatnonzero(eligible.sum(axis=0) > size + 10)
        assert sorted(item for item, _ in groups) == qualifying.tolist()


@pytest.mark.parametrize("name", ["filmtrust", "ciao", "epinions"])
def test_logs_resemble_the_real_ratings(data, name):
    study, ratings = Study(name), load_ratings(name)
    assert len(study.log) == pytest.approx(len(ratings), rel=0.01)
    triples = study.log.exposed_neighbors(study.graph)
    assert len(triples.rows) == pytest.approx(ratings.influential(), rel=0.1)
