from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.special import expit, ndtr
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from prsn.advise.fitting import embeddings
from prsn.errors import InputError
from prsn.estimators.bayes import Bayes, belief, confidence
from prsn.estimators.controls import regression_basis
from prsn.estimators.counts import Counts
from prsn.estimators.posterior import PARTS, Posterior
from prsn.estimators.sampler import langevin
from prsn.network.graph import Graph
from prsn.network.log import TRAIN, Log, random_split


def planted(lift=0.0, strength=0.0, base=-1.0, n_users=400, n_items=60, n_rows=6000, seed=0):
    """A log in which each exposed neighbour adds lift + strength × their taste to the logit."""
    rng = np.random.default_rng(seed)
    graph = Graph.from_edges(*rng.integers(n_users, size=(2, 6 * n_users)), n_users)
    users, items = np.divmod(rng.choice(n_users * n_items, n_rows, replace=False), n_items)
    log = Log(n_users, n_items, users, items, np.zeros(n_rows, bool), random_split(n_rows, rng))
    taste = rng.normal(0, 0.8, (n_users, 1)) + rng.normal(0, 0.5, n_items)
    rows, sources, _ = log.exposed_neighbors(graph)
    heard = np.bincount(rows, lift + strength * taste[users, items][sources], n_rows)
    clicks = rng.random(n_rows) < expit(base + taste[users, items] + heard)
    return replace(log, clicks=clicks), graph, taste


def terms(model, graph, item=3):
    users, edges = np.arange(graph.n_users), np.arange(len(graph))
    return np.concatenate([model.own(users, item), model.effect(edges, item)])


def test_langevin_draws_from_a_gaussian_with_very_unequal_scales():
    mean, sd = np.linspace(-1, 1, 200), np.geomspace(0.01, 1, 200)
    start = np.zeros(200, np.float32)
    chain = langevin(lambda x: (mean - x) / sd**2, start, start + 1, np.random.default_rng(0))
    z = (np.array(list(islice(chain, 300, 900))) - mean) / sd
    assert np.abs(z.mean(axis=0)).max() < 0.3
    assert z.std() == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("rows", [1e4, 3e7])
def test_langevin_crosses_thousands_of_deviations_within_the_burn_in(rows):
    start = np.zeros(20, np.float32)
    chain = langevin(lambda x: (0.3 - x) * rows, start, start + rows, np.random.default_rng(0))
    assert np.abs(next(islice(chain, 40, None)) - 0.3).max() < 6 / rows**0.5


def with_offsets(log):
    columns = np.random.default_rng(1).normal(size=(len(log), 3))
    return replace(log, times=columns[:, 0], covariates=columns[:, 1:])


def slopes_match(posterior, log):
    """The gradient against differences of the log posterior."""
    clicks, trained = log.clicks[posterior.order], log.split[posterior.order] == TRAIN
    who, what, real, _ = map(np.concatenate, zip(*posterior.decoys, strict=True))
    rank, rng = posterior.rank, np.random.default_rng(0)

    def log_posterior(position):
        posterior.gradient(position)
        logits = posterior.draw.logits
        *_, pulls, _, _, users, items = posterior.split(position)
        matches = users[who, 1 : rank + 1] * items[what, :rank]
        odds = pulls[0] - np.log(2) + matches @ pulls[1 : rank + 1]
        explained = np.sum((posterior.user_basis.T @ users[:, :-1]) ** 2)
        explained += np.sum((posterior.item_basis.T @ items) ** 2)
        fit = -np.logaddexp(0, np.where(clicks, -logits, logits))[trained].sum()
        fit -= np.logaddexp(0, np.where(real, -odds, odds)).sum()
        return fit - (position @ position - explained) / 2

    position = 0.5 * rng.normal(size=posterior.cuts[-1])
    steps = 1e-5 * np.eye(len(position))
    slopes = [(log_posterior(position + h) - log_posterior(position - h)) / 2e-5 for h in steps]
    return posterior.gradient(position) == pytest.approx(slopes, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(("offsets", "rank"), [(False, 2), (True, 7)])
def test_the_gradient_is_the_slope_of_the_log_posterior(offsets, rank, monkeypatch):
    monkeypatch.setattr("prsn.estimators.posterior.CPU_BLOCK", 60)  # several blocks, two threads
    log, graph, _ = planted(n_users=30, n_items=20, n_rows=250)
    log = with_offsets(log) if offsets else log
    assert slopes_match(Posterior(log, graph, rank), log)


@pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_tensors_give_the_compiled_gradient_and_recover_an_effect(device, monkeypatch):
    """Any name but "cpu" takes the path of a GPU."""
    monkeypatch.setattr("prsn.estimators.posterior.CPU_BLOCK", 6000)
    log, graph, _ = planted(lift=0.6, n_rows=4000)
    ours, theirs = (Posterior(with_offsets(log), graph, 6, device=d) for d in ("cpu", device))
    position = 0.3 * np.random.default_rng(0).standard_normal(ours.cuts[-1], np.float32)
    found = theirs.get(theirs.gradient(theirs.put(position)))
    assert found == pytest.approx(ours.gradient(position), rel=1e-3, abs=1e-2)
    monkeypatch.setattr("prsn.estimators.bayes.device_name", str)
    model = Bayes(60).fit(log, graph, device=device)
    assert model.effect_draws(np.arange(len(graph)), 0).mean() == pytest.approx(0.6, abs=0.2)


def test_the_regression_basis_is_the_ridge_regression():
    counts, x = np.arange(30.0)[:, None], np.random.default_rng(0).normal(size=30)
    z = (np.log1p(counts) - np.log1p(counts).mean()) / np.log1p(counts).std()
    design = np.hstack([z**0, z, z**2])
    fitted = design @ np.linalg.solve(design.T @ design + np.eye(3), design.T @ x)
    basis = regression_basis(counts)
    assert x @ basis @ basis.T == pytest.approx(fitted, abs=1e-4)


def test_circles_ignore_direction_and_time():
    graph = Graph.from_edges([0], [1], 3)
    log = Log(3, 1, np.arange(3), np.zeros(3, int), np.ones(3, bool), np.zeros(3), np.arange(3.0))
    (block,) = Posterior(log, graph, rank=0).blocks
    assert len(block.listeners) == 0
    assert list(zip(block.mine, block.theirs, strict=True)) == [(0, 1), (1, 0)]


@pytest.mark.parametrize("lift", [0.6, -0.6])
def test_a_uniform_effect_is_recovered_with_its_sign(lift):
    log, graph, _ = planted(lift=lift)
    model = Bayes(100, rank=2).fit(log, graph)
    assert model.belief > 0.99
    assert model.effect_draws(np.arange(len(graph)), 0).mean() == pytest.approx(lift, abs=0.2)


@pytest.mark.parametrize("strength", [1.0, -1.0])
def test_an_effect_that_follows_the_neighbours_taste_is_recovered(strength):
    log, graph, taste = planted(strength=strength)
    model = Bayes(100, rank=2).fit(log, graph)
    truth = strength * taste[graph.neighbors, 0]
    assert np.corrcoef(model.effect(np.arange(len(graph)), 0), truth)[0, 1] > 0.7
    users, items = embeddings(model, *taste.shape)
    assert np.corrcoef(users @ items[5], model.own(np.arange(graph.n_users), 5))[0, 1] > 0.99


@pytest.mark.parametrize("informative", [True, False])
def test_decoys_help_where_exposure_follows_taste_and_do_no_harm_where_it_follows_regions(
    informative,
):
    rng, graph = np.random.default_rng(0), Graph.from_edges([], [], 300)
    taste = 0.5 * np.outer(*rng.choice([-1, 1], (2, 300)))
    regions = np.equal.outer(*rng.integers(12, size=(2, 300)))
    weights = (np.exp(2 * taste) if informative else regions).ravel()
    pairs = rng.choice(len(weights), 4000, replace=False, p=weights / weights.sum())
    clicks = rng.random(4000) < expit((1 if informative else 4) * taste.flat[pairs])
    log = Log(300, 300, *np.divmod(pairs, 300), clicks, random_split(4000, rng))

    def skill(without):
        model = Bayes(without=without).fit(log, graph)
        guess = np.column_stack([model.own(np.arange(300), item) for item in range(300)])
        judged = informative | regions  # a log says nothing about pairs from different regions
        return np.corrcoef(guess[judged], taste[judged])[0, 1]

    assert skill([]) - skill(["selection"]) > (0.3 if informative else -0.05)


def test_without_spillover_next_to_nothing_is_claimed():
    log, graph, _ = planted()
    model = Bayes(100, rank=2).fit(log, graph)
    assert model.belief < 0.1
    assert np.abs(model.effect(np.arange(len(graph)), 0)).mean() < 0.005


def test_only_earlier_exposures_count_when_there_are_times():
    log, graph, _ = planted(lift=1.0)
    simultaneous = replace(log, times=np.zeros(len(log)))
    assert not Bayes(20).fit(simultaneous, graph).effect(np.arange(len(graph)), 0).any()


def test_the_no_neighbor_variant_has_no_effects_and_predicts_worse():
    log, graph, _ = planted(strength=1.0)
    full, plain = (Bayes(60, rank=2, without=w).fit(log, graph) for w in ([], ["neighbors"]))
    assert not plain.effect(np.arange(len(graph)), 0).any()

    def loss(model):
        chance = np.where(log.clicks, model.probabilities, 1 - model.probabilities)
        return -np.log(chance[log.split != TRAIN]).mean()

    assert loss(full) < loss(plain) - 0.005


def test_held_out_clicks_are_never_read_and_a_refit_starts_afresh():
    log, graph, _ = planted(lift=1.0, n_rows=2000)
    flipped = replace(log, clicks=log.clicks ^ (log.split != TRAIN))
    used = Bayes(20).fit(*planted(n_users=50, n_rows=500, seed=1)[:2])
    fresh = terms(Bayes(20).fit(log, graph), graph)
    assert np.array_equal(terms(used.fit(flipped, graph), graph), fresh)
    assert not np.array_equal(terms(used.fit(log, graph, seed=1), graph), fresh)


def test_a_saved_model_predicts_the_same(tmp_path):
    log, graph, _ = planted(lift=1.0, n_rows=2000)
    model = Bayes(20, without=["bend"]).fit(log, graph)
    model.save(tmp_path / "model")
    loaded = Bayes.load(tmp_path / "model")
    assert np.array_equal(terms(loaded, graph), terms(model, graph))
    assert loaded.without == ["bend"]


@pytest.mark.parametrize("make", [Counts, lambda: Bayes(20), lambda: Bayes(20, 0, PARTS)])
@pytest.mark.parametrize("n_edges", [0, 500])
@pytest.mark.parametrize("base", [-200, 200])
def test_degenerate_logs_give_finite_terms_of_the_right_sign(make, n_edges, base):
    log, graph, _ = planted(base=base, n_rows=1000)
    graph = Graph(graph.n_users, graph.users[:n_edges], graph.neighbors[:n_edges])
    model = make().fit(log, graph)
    assert np.isfinite(terms(model, graph)).all()
    assert np.sign(model.own(log.users, log.items[0]).mean()) == np.sign(base)


def test_bad_settings_and_logs_are_refused():
    log, graph, _ = planted(n_rows=100)
    with pytest.raises(InputError, match="sweeps"):
        Bayes(sweeps=3)
    with pytest.raises(InputError, match="friends"):
        Bayes(without=["friends"])
    with pytest.raises(InputError, match="no training rows"):
        Bayes().fit(replace(log, split=log.split + 1), graph)


def test_belief_matches_the_exact_bayes_factor_of_a_normal_model():
    observed, noise = np.array([0.3, -0.1]), 0.01  # observed ~ N(unknowns, noise)
    slab, spike = (multivariate_normal(cov=v * np.eye(2)).pdf(observed) for v in (1 + noise, noise))
    z = np.random.default_rng(0).normal(size=(100_000, 2))
    draws = observed / (1 + noise) + z * np.sqrt(noise / (1 + noise))
    assert belief(draws) == pytest.approx(slab / (slab + spike), abs=0.02)


def test_confidence_is_one_for_agreeing_draws_and_falls_with_their_spread():
    means, z = np.linspace(-30, 30, 61), np.random.default_rng(0).normal(size=(4000, 1))
    assert confidence(means + 0 * z) == pytest.approx(1, abs=1e-3)
    shrunk = expit(confidence(means + 20 * z) * means)
    assert shrunk == pytest.approx(ndtr(means / 20), abs=0.02)


def test_counts_is_a_logistic_regression():
    log, graph, _ = planted(lift=0.5)
    exposed = np.bincount(log.exposed_neighbors(graph).rows, minlength=len(log))
    design, rows = np.column_stack([np.ones(len(log)), exposed]), log.rows(TRAIN)
    peer = LogisticRegression(fit_intercept=False, tol=1e-9).fit(design[rows], log.clicks[rows])
    model = Counts().fit(log, graph)
    assert [model.own([0], 0)[0], model.effect([0], 0)[0]] == pytest.approx(peer.coef_[0], abs=1e-4)


def test_a_log_in_which_every_row_has_a_new_user_and_a_new_item():
    ids = np.arange(100_000)
    log = Log(len(ids), len(ids), ids, ids, ids % 4 == 0, np.zeros(len(ids), int))
    model = Bayes(sweeps=10, rank=0).fit(log, Graph.from_edges(ids[:-1], ids[1:], len(ids)))
    assert model.probabilities.mean() == pytest.approx(0.25, abs=0.02)
