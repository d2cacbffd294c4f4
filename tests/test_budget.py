from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

from prsn.errors import InputError
from prsn.solve.budget import best_plan, frontier
from prsn.solve.exact import certify, envelope
from prsn.solve.greedy import greedy
from prsn.solve.problem import Problem


def random_problem(seed, targets=5, candidates=11, density=0.4):
    rng = np.random.default_rng(seed)
    shape = targets, candidates
    effects = rng.normal(0.3, 1.5, shape) * (rng.random(shape) < density)
    cost = rng.random(candidates) * (rng.random(candidates) < 0.9)
    shown = rng.random(candidates) < 0.3
    return Problem(rng.normal(-1, 2, targets), csr_array(effects), shown, cost)


def by_hand(base, effects, cost):
    effects = csr_array(np.array(effects, float).reshape(len(base), len(cost)))
    return Problem(np.array(base, float), effects, np.zeros(len(cost), bool), np.array(cost, float))


def brute_force(problem, budget):
    plans = np.array(list(product([False, True], repeat=len(problem.cost))))
    best = problem.clicks(plans)[problem.damage(plans) <= budget].max()
    return best - problem.clicks(problem.shown)


def extra(problem, plan):
    return problem.clicks(plan) - problem.clicks(problem.shown)


@pytest.mark.parametrize("budget", [0, 0.5, 1.5, np.inf])
def test_fast_solver_against_brute_force(budget):
    shares = []
    for problem in map(random_problem, range(50)):
        plan, best = best_plan(problem, budget), brute_force(problem, budget)
        assert problem.damage(plan) <= budget
        shares.append((extra(problem, plan) + 1e-4) / (best + 1e-4))
    assert np.mean(shares) > 0.998


@pytest.mark.parametrize("seed", range(12))
def test_certificate_against_brute_force(seed, monkeypatch):
    # Without the fast solver's plan to start from, HiGHS must find the optimum by itself.
    monkeypatch.setattr("prsn.solve.exact.best_plan", lambda problem, budget: problem.shown)
    problem, budget = random_problem(seed), [0, 0.5, 1.5, np.inf][seed % 4]
    proof, best = certify(problem, budget, gap=1e-5), brute_force(problem, budget)
    assert problem.damage(proof.plan) <= budget
    assert extra(problem, proof.plan) == pytest.approx(best, abs=1e-4)
    assert best - 1e-9 <= proof.bound <= best + 1e-4


def test_bound_holds_without_time_to_search():
    for problem in map(random_problem, range(20)):
        assert certify(problem, 1, seconds=0).bound >= brute_force(problem, 1) - 1e-9


@pytest.mark.parametrize("centre", [-200, -5, 0, 5, 200])
def test_envelope_touches_its_knots_and_covers_the_curve(centre):
    knots = np.sort(np.random.default_rng(1).normal(centre, 2, 6))
    grid = np.linspace(knots[0], knots[-1], 2000)
    assert (np.interp(grid, *envelope(knots)) >= expit(grid) - 1e-12).all()
    np.testing.assert_allclose(np.interp(knots, *envelope(knots)), expit(knots), atol=1e-12)


def test_two_neighbors_who_only_work_together():
    problem = by_hand([-6, 0], [[4, 4, 0], [0, 0, 1]], [1, 1, 1])
    assert frontier(problem, [1, 2]).tolist() == [[False, False, True], [True, True, False]]


def test_frontier_rises_and_never_trails_the_sweep():
    budgets = np.array([8, 0, 1, 2, 4, 0.3])
    for seed in range(5):
        problem = random_problem(seed, 30, 200, 0.03)
        plans, sweep = frontier(problem, budgets), greedy(problem)
        assert (problem.damage(plans) <= budgets).all()
        assert (np.diff(problem.clicks(plans)[np.argsort(budgets)]) >= 0).all()
        for plan, budget in zip(plans, budgets, strict=True):
            rivals = problem.clicks(sweep)[problem.damage(sweep) <= budget]
            assert problem.clicks(plan) >= rivals.max() - 1e-12


def test_edge_cases():
    assert best_plan(by_hand([0] * 4, np.eye(4), [0.1] * 4), 0.3).sum() == 3
    assert certify(by_hand([0], [], []), 1).bound == 0
    assert certify(by_hand([-200, 200], [[400, 0], [0, -400]], [1, 1]), 2).bound == pytest.approx(1)
    for budget in -1, np.nan:
        with pytest.raises(InputError, match="budget"):
            best_plan(random_problem(0), budget)
