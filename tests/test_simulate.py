import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit

from prsn import Dataset, InputError
from prsn.harness.datasets import RELEASE, tuned
from prsn.harness.public import load_ratings
from prsn.harness.study import Study
from prsn.network.graph import Graph
from prsn.network.log import Log
from prsn.simulate import embeddings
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


def test_the_first_fit_is_plain_adam_stopped_on_a_tenth_of_the_ratings():
    ratings, generator = load_ratings("village"), torch.Generator().manual_seed(3)
    fit, sizes = complete(ratings, 1e-4, seed=3), (ratings.n_users, ratings.n_items)
    starts = [torch.randn(n, 20, generator=generator) * (2 / (n + 20)) ** 0.5 for n in 2 * sizes]
    p, q = (start.double().requires_grad_() for start in starts[2:])
    held, kept = np.split(np.random.RandomState(3).permutation(len(ratings)), [len(ratings) // 10])

    def error(rows):
        guess = (p @ q.T)[ratings.users[rows], ratings.items[rows]]
        return ((guess - torch.tensor(ratings.stars[rows])) ** 2).mean()

    adam = torch.optim.Adam([p, q], 0.001, weight_decay=1e-4)
    for _ in range(fit.step):
        adam.zero_grad()
        error(kept).backward()
        adam.step()
    assert fit.users == pytest.approx(p.detach().numpy(), abs=1e-4)
    assert fit.error == pytest.approx(error(held).item() ** 0.5, abs=1e-5)


def test_ciao_is_the_authors_world(data):
    ours, theirs = (
        each.users @ each.items.T for each in (Study("ciao").world, Study(RELEASE).world)
    )
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.9999


@pytest.mark.parametrize(
    ("name", "decay", "step", "error", "mean"),
    [
        ("ciao", 1e-5, 750, 1.0492, None),
        ("epinions", 1e-6, 575, 1.0394, 3.74302),
        ("filmtrust", 0, 600, None, None),
    ],
)
def test_the_first_fit_gives_the_figures_of_the_authors_recipe(
    data, name, decay, step, error, mean
):
    fit = complete(load_ratings(name), decay)
    assert (tuned(name)["penalty"], fit.step) == (decay, step)
    assert error is None or fit.error == pytest.approx(error, abs=5e-5)
    assert mean is None or fit.users.mean(0) @ fit.items.mean(0) == pytest.approx(mean, abs=5e-6)


def test_worlds_are_kept_on_disk_by_data_and_recipe(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    built = []

    def counted(ratings, penalty, seed):
        built.append(penalty)
        return np.random.default_rng(len(built)).normal(1, 0.1, (2, 40, 3))

    monkeypatch.setattr(embeddings, "true_embeddings", counted)
    rows = pd.DataFrame([(k % 40, k // 7 % 40, 1 + k % 5) for k in range(280)])
    rows.columns = ["user", "item", "rating"]
    trust = pd.DataFrame({"user": range(40), "neighbor": np.roll(range(40), 1)})

    def users(ratings=rows, penalty=1e-5, seed=0):
        data = Dataset(ratings, trust, core=1)
        return data.simulator(penalty, seed)[0].users

    assert np.array_equal(users(), users()) and len(built) == 1
    users(penalty=1e-4), users(seed=1), users(rows.assign(rating=6 - rows.rating))
    assert len(built) == 4
    for path in tmp_path.rglob("*.safetensors"):
        path.write_bytes(b"damaged")
    assert users().shape == (40, 3) and len(built) == 5


def test_a_ridge_penalty_of_the_first_release_is_refused():
    with pytest.raises(InputError, match="weight decay"):
        Study("village", penalty=0.1)


def test_regrading_keeps_the_order_and_factorising_matches_an_exact_svd():
    users, items = complete(load_ratings("village"), 1e-4)[:2]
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
    weaker = Study("village", beta=1).log
    assert (weaker.matrix() != log.matrix()).nnz == 0
    assert (weaker.clicks != log.clicks).any()
    assert (Study("village", seed=1).log.matrix() != log.matrix()).nnz > 0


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
    # The authors' shares for Epinions do not give the real count, which is 55,029.
    expected = 148_000 if name == "epinions" else ratings.influential()
    assert len(triples.rows) == pytest.approx(expected, rel=0.1)
