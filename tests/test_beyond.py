from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, logit
from test_bayes import planted, slopes_match, with_offsets

import prsn
from prsn.beyond import GNN, Belief, Cascade, Dynamics, Hops, Planner, Spread, play, schedule
from prsn.beyond.hops import Relayed
from prsn.beyond.rivals import by_score
from prsn.network import cross_entropy
from prsn.solve import Neighborhood

HALVES = Dynamics(0.5, 0.5, 0.5)


def random_spread(rng, n=9):
    ties = csr_array(rng.random((n, n)) * (rng.random((n, n)) < 0.4) * (1 - np.eye(n)) * 2)
    own, effects = rng.normal(0, 0.7, n), ties.copy()
    effects.data *= own[ties.indices]
    return Spread(own, effects, ties, (2.0, 2.0))


def test_a_chain_of_three_by_hand():
    graph = prsn.Graph.from_edges([0, 1], [1, 2], 3)
    world = Cascade(graph, np.array([[3.0], [3.0], [7.0]]), np.ones((1, 1)), beta=1)
    tie = expit(9), expit(21)
    middle = tie[1] * 1  # eta is 0, 0 and 1
    expected = tie[0] * 2 * (expit(middle) - 0.5)
    target, plans = np.array([0]), np.array([[1, 1, 1], [1, 0, 1], [1, 1, 0]], bool)
    assert world.under(target, 0, plans)[:, 0] == pytest.approx([expected, 0, 0])
    assert world.spread(0).clicks(target, plans[0]) == pytest.approx(expit(expected))


def test_with_no_share_the_cascade_is_the_papers_world():
    study = prsn.Study("village")
    still = type("Still", (Cascade,), {"share": 0})(
        study.graph, study.world.users, study.world.items
    )
    assert still.logits(study.log) == pytest.approx(study.world.logits(study.log))


@pytest.mark.parametrize("world", ["cascade", "averaging", "rounds"])
def test_the_worlds_keep_the_contract(world):
    assert prsn.check_method(world).kept.all()


def test_plans_over_hops_come_close_to_brute_force():
    rng, targets, won, best = np.random.default_rng(0), np.arange(2), 0, 0
    for _ in range(25):
        spread, cost, today = random_spread(rng), rng.random(9), np.arange(9) < 3
        flips = np.array(list(product([False, True], repeat=7)))
        plans = today ^ np.pad(flips[flips @ cost[2:] <= 1.2], [(0, 0), (2, 0)])
        plan, before = spread.plan(targets, today, cost, 1.2), spread.clicks(targets, today)
        assert plan[targets].all() and cost[plan != today].sum() <= 1.2 + 1e-9
        won += spread.clicks(targets, plan) - before
        best += max(spread.clicks(targets, each) for each in plans) - before
    assert best >= won > 0.93 * best


def test_the_gradient_through_the_relays():
    log, graph, _ = planted(n_users=30, n_items=20, n_rows=250)
    assert slopes_match(Relayed(with_offsets(log), graph, 2), log)


@pytest.mark.parametrize("contagion", [False, True])
def test_reach_is_learned_from_real_clicks_that_spread(contagion):
    """Not the model's form: here it is the click itself that is passed on, in order of time."""
    log, graph, taste = planted(n_rows=9000)
    rng = np.random.default_rng(1)
    log = replace(log, times=rng.permutation(len(log)))
    (rows, sources, _), clicks = log.exposed_neighbors(graph), np.zeros(len(log), bool)
    for row in np.argsort(log.times):
        said = clicks[sources[rows == row]]
        heard = 2 * said.sum() if contagion else len(said)
        clicks[row] = rng.random() < expit(taste[log.users[row], log.items[row]] - 1 + heard)
    model = Hops(100, rank=2).fit(replace(log, clicks=clicks), graph)
    assert model.reach[0] > 0.9
    assert model.reach[1] > 0.9 if contagion else model.reach[1] < 0.5


def test_the_graph_network_plans_with_the_function_that_it_fitted():
    log, graph, _ = planted(lift=1.0)
    model = GNN(epochs=15, rate=0.02, decay=1e-3).fit(log, graph, seed=0, device="cpu")
    rows, sources, _ = log.exposed_neighbors(graph)
    x = (model.fitted["users"][log.users] * model.fitted["items"][log.items]).sum(1)
    dose, liking = (np.bincount(rows, w, len(log)) for w in (None, x[sources]))
    mine, fitted = log.items == 3, model().detach().numpy()
    assert model.logits(log.users[mine], 3, dose[mine], liking[mine]) == pytest.approx(
        fitted[mine], abs=1e-4
    )
    assert cross_entropy(fitted, log.clicks) < 0.65
    near = Neighborhood(graph, np.arange(10))
    n = len(near.candidates)
    assert model.plan(near, 3, np.zeros(n, bool), np.ones(n), 4).sum() == 4


def test_ranking_skips_what_it_cannot_afford_and_never_withholds():
    shown, cost = np.array([0, 0, 0, 1], bool), np.array([1, 5, 1, 1.0])
    assert by_score(np.array([2, 50, 1, -9]), shown, cost, 1.5).tolist() == [1, 0, 0, 1]


def pair(effects, cost=1.0):
    effects = csr_array(np.array(effects, float))
    n, c = effects.shape
    return prsn.Problem(np.zeros(n), effects, np.zeros(c, bool), np.full(c, cost))


def test_three_rounds_by_hand():
    plans = np.array([[1], [1], [0]], bool)
    logits = HALVES.logits(pair([[2]]), plans, lambda now, _: np.array([now == 0]))
    assert logits[:, 0] == pytest.approx([2, 1 + 1 + 0.25, 1 + 0.25 - 0.25])


def test_schedules_come_close_to_brute_force():
    rng, won, best = np.random.default_rng(0), 0, 0
    every = np.array(list(product([False, True], repeat=9))).reshape(-1, 3, 3)
    for _ in range(10):
        problem, dynamics = pair(rng.normal(0.5, 1, (2, 3))), Dynamics(*rng.random(3))

        def worth(plans, problem=problem, dynamics=dynamics):
            plans = np.pad(plans, [(0, 10), (0, 0)])
            return expit(dynamics.logits(problem, plans, lambda _, p: p))[3:].sum() - 10

        won += worth(schedule(problem, dynamics, 3, rounds=3))
        best += max(map(worth, every[every.sum(axis=(1, 2)) <= 3]))
    assert best + 1e-9 >= won > 0.95 * best


def test_no_steering_gains_exactly_nothing():
    problem = pair([[1, -1]])
    assert play(problem, HALVES, lambda *_: problem.shown, np.random.default_rng(0))[0] == 0


def test_clicks_reveal_a_neighbours_sign_and_the_planner_keeps_its_budget():
    truth, guess = pair(np.tile([2, -2], (40, 1))), pair(np.full((40, 2), 0.5))
    prior, dynamics = Belief(guess, np.full(40, 0.1), 4 * guess.effects), Dynamics(0.5, 0.9, 0.3)
    clicks = np.random.default_rng(0).random((1, 40)) < expit(-2)
    after = prior.updated(np.array([[False, True]]), clicks)
    assert after.mean.effects.toarray()[0] == pytest.approx([0.5, logit(clicks.mean())], abs=0.3)
    assert after.effect_spread[0, 1] < 0.5 and after.effect_spread[0, 0] == 2
    gain, plans = play(truth, dynamics, Planner(prior, 8), np.random.default_rng(0))
    assert gain > 0 and plans.sum() <= 8 and plans[:, 1].sum() <= 1


@pytest.mark.parametrize(
    ("experiment", "world", "methods"),
    [
        ("hops", "cascade", ["degree", "uplift", "random", "counts", "oracle"]),
        ("rounds", "rounds", ["degree", "repeat", "fixed", "adaptive", "oracle"]),
    ],
)
def test_a_run_and_its_report(experiment, world, methods, tmp_path):
    prsn.run(experiment, tmp_path, datasets="village", world=world, methods=methods, items=2)
    summary = pd.read_csv(tmp_path / "summary.csv").set_index("method")
    assert [*summary.index] == methods and (summary.world == world).all()
    assert summary.damage.max() <= 10 + 1e-6 and summary.within_budget.idxmax() == "oracle"
    assert tmp_path / "report" / f"{experiment}.md" in prsn.report(tmp_path)
