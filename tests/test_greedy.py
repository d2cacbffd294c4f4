from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import logit

from prsn.errors import InputError
from prsn.network.graph import Graph
from prsn.solve.cost import Experience
from prsn.solve.greedy import GAMMAS, greedy, separately
from prsn.solve.neighborhood import Neighborhood, silence
from prsn.solve.problem import Problem
from prsn.teaching.plain_greedy import reference_greedy


def random_problem(seed, kind):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 9), 0 if kind == "no candidates" else rng.integers(1, 40)
    base, effects, cost = rng.normal(0, 2, n), rng.normal(0, 1.5, (n, m)), rng.random(m) / 2
    if kind == "ties":
        base, effects, cost = base.round(), effects.round(), (4 * cost).round() / 4
    scale = {"saturated": 25, "overflowing": 600}.get(kind, 1)
    effects = csr_array(scale * effects * (rng.random((n, m)) < 0.35))
    return Problem(scale * base, effects, rng.random(m) < 0.3, cost)


@pytest.mark.parametrize("kind", ["plain", "no candidates", "ties", "saturated", "overflowing"])
def test_the_kernel_returns_the_reference_plans(kind):
    gammas = [0, 0.003, 0.1, 0.5, 2, 1e6]
    for seed in range(40):
        problem = random_problem(seed, kind)
        expected = [reference_greedy(problem, gamma).tolist() for gamma in gammas]
        assert greedy(problem, gammas).tolist() == expected, seed


def test_a_search_by_hand():
    # From logit 0, showing the first gains 0.25 for 1, and withholding the second 0.25 for 0.5.
    # Once one is done, the other gains only 0.9 − 0.75 = 0.15.
    effects = csr_array([[np.log(3), -np.log(3)]])
    problem = Problem(np.log([3.0]), effects, np.array([False, True]), np.array([1, 0.5]))
    plans = greedy(problem, [0.1, 0.2, 0.6])
    assert plans.tolist() == [[True, False], [False, False], [False, True]]
    assert problem.clicks(plans) == pytest.approx([0.9, 0.75, 0.5])
    assert problem.damage(plans) == pytest.approx([1.5, 0.5, 0])
    with pytest.raises(InputError, match="finite"):
        greedy(replace(problem, base=np.array([np.nan])))


def test_the_sweep_and_direct():
    assert (len(GAMMAS), *GAMMAS[[0, 1, 10, -1]]) == (91, 0, 0.001, 0.01, 9e6)
    reward, shown = np.array([0.3, -0.3, 0.3, -0.1]), np.array([False, True, True, False])
    plans = separately(reward, shown, np.array([0.2, 0.5, 0.1, 0.1]), [0, 1])
    assert plans.tolist() == [[True, False, True, False], [True, True, True, False]]


def test_the_three_costs_by_hand():
    # One user scores five items, and item 0 is already in the log: the list is items 1 and 2.
    scores = logit(np.array([[0.95], [0.9], [0.7], [0.6], [0.2]]))
    experience = Experience(np.ones((1, 1)), scores, csr_array([[1, 0, 0, 0, 0]]), k=2)
    shown, cost = np.hstack([experience.today(np.array([0]), item) for item in range(5)])
    assert shown.tolist() == [False, True, True, False, False]
    assert cost == pytest.approx([0.7, 0.9 - 0.6, 0.7 - 0.6, 0.7 - 0.6, 0.7 - 0.2])


def test_a_list_with_room_to_spare():
    scores = logit(np.array([[0.9], [0.7], [0.6]]))
    experience = Experience(np.ones((1, 1)), scores, csr_array([[1, 0, 1]]), k=2)
    shown, cost = np.hstack([experience.today(np.array([0]), item) for item in range(2)])
    assert (shown.tolist(), cost.tolist()) == ([False, True], pytest.approx([0, 0.7]))


def test_targets_influence_each_other_unless_silenced():
    graph = Graph.from_edges([0, 0, 2, 2, 2, 3], [2, 4, 0, 1, 4, 0], 5)
    around = Neighborhood(graph, np.array([2, 0]))
    effect = np.array([-1.0, 2, 3, 4, 5, 6])[around.edges]
    terms = np.array([10.0, 20]), effect, np.zeros(2, bool), np.ones(2)
    assert around.candidates.tolist() == [1, 4]
    assert around.problem(*terms).base.tolist() == [13, 19]
    assert around.problem(*terms).effects.toarray().tolist() == [[4, 5], [0, 2]]
    kept = silence(around.within(effect), most=25)
    assert kept.tolist() == [False, True]
    assert around.problem(*terms, kept).base.tolist() == [13, 20]
