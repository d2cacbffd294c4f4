"""The paper's two open problems: steering over several hops, and over several rounds."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from prsn.arrays import Bools, stream
from prsn.beyond.climb import climb
from prsn.beyond.planner import Belief, Planner
from prsn.beyond.rivals import GNN, by_score
from prsn.beyond.rounds import ROUNDS, play, schedule
from prsn.beyond.worlds import Rounds
from prsn.errors import InputError
from prsn.estimators.direct import Direct
from prsn.harness.evaluate import Task
from prsn.harness.grid import Grid
from prsn.harness.record import digest
from prsn.harness.study import Study
from prsn.io.plugins import Plugin, name_of
from prsn.papers.stress import BUDGET, run_in_worlds
from prsn.simulate.groups import Group
from prsn.solve.budget import best_plan
from prsn.solve.cost import Experience
from prsn.solve.neighborhood import Neighborhood

RIVALS = ["degree", "uplift", "gnn"]
HOPS_METHODS = [*RIVALS, "nirec", "bayes", "hops", "oracle"]
ROUNDS_METHODS = [*RIVALS, "repeat", "fixed", "adaptive", "oracle"]
MEASURES = ["damage", "within_budget"]
_COSTS: dict[str, Experience] = {}  # shared by the worlds of a run


def steer_once(task: Task, method: Plugin, budget: float = BUDGET) -> tuple[Bools, Bools]:
    """Who is shown the item today, and who under a method's plan. Both cover every user."""
    study, item, targets = task.study, task.item, task.targets
    today, cost = study.experience.today(np.arange(study.graph.n_users), item)
    today[targets] = True
    model: Any = study.method({"degree": "none", "uplift": "mf"}.get(method, method))
    if hasattr(model, "spread"):
        return today, model.spread(item).plan(targets, today, cost, budget)
    near, plan = task.neighborhood, today.copy()
    if method == "oracle" and task.additive:  # it may use ties that the methods do not know
        near = Neighborhood(study.world.graph, targets)
    prices = today[near.candidates], cost[near.candidates]
    if method == "degree":
        ties = near.problem(np.zeros(len(targets)), np.ones(len(near.edges)), *prices)
        plan[near.candidates] = by_score(ties.effects.sum(axis=0), *prices, budget)
    elif method == "uplift":  # nobody clicks unless shown, so her uplift is her chance to click
        plan[near.candidates] = by_score(expit(model.own(near.candidates, item)), *prices, budget)
    elif isinstance(model, GNN):
        plan[near.candidates] = model.plan(near, item, *prices, budget)
    elif isinstance(model, Direct):
        reward = model.reward(near.candidates, item) * np.where(prices[0], -1, 1)
        plan[near.candidates] ^= climb(lambda _: reward, prices[1], budget)
    elif near is task.neighborhood:
        plan[near.candidates] = best_plan(task.problem(model), budget)
    else:
        plan[near.candidates] = best_plan(task.assemble(model, near, *prices), budget)
    return today, plan


def hops_test(study: Study, methods: Sequence[Plugin], groups: list[Group]) -> pd.DataFrame:
    """Each method's mean `damage`, and its true extra clicks `within_budget`."""

    def measure(task: Task, method: Plugin) -> list[Any]:
        today, plan = steer_once(task, method)
        before, after = study.world.clicks(task.targets, task.item, np.array([today, plan]))
        changed = np.flatnonzero(plan != today)
        return [study.experience.today(changed, task.item)[1].sum(), after - before]

    return _table(measure, study, methods, groups)


def rounds_test(study: Study, methods: Sequence[Plugin], groups: list[Group]) -> pd.DataFrame:
    """The same for clicks after steering stops, with one budget for all rounds.

    A method for one round repeats its plan. Oracle knows the truth, and plans again each round.
    """
    dynamics = getattr(study.world, "dynamics", Rounds.dynamics)

    def policy(task: Task, method: Plugin) -> Callable[[Bools, Bools], Bools]:
        if method == "oracle":
            return lambda plans, clicks: schedule(
                task.truth, dynamics, BUDGET - float(task.damage(plans).sum()), plans, clicks
            )[0]
        if method not in ("fixed", "adaptive"):
            plan = steer_once(task, "bayes" if method == "repeat" else method, BUDGET / ROUNDS)[1]
            return lambda *_: plan[task.candidates]
        model, near = study.model("bayes"), task.neighborhood
        draws = model.own_draws(task.targets, task.item), model.effect_draws(near.edges, task.item)
        problems = [near.problem(*each, task.shown, task.cost) for each in zip(*draws, strict=True)]
        belief = Belief.of(task.problem(model), problems)
        if method == "adaptive":
            return Planner(belief, BUDGET)
        fixed = schedule(belief.mean, belief.dynamics, BUDGET)
        return lambda plans, _: fixed[len(plans)]

    def measure(task: Task, method: Plugin) -> list[Any]:
        luck = stream(study.seed, "rounds", task.item)
        gain, plans = play(task.truth, dynamics, policy(task, method), luck)
        return [task.damage(plans).sum(), gain]

    return _table(measure, study, methods, groups)


class _Study(Study):
    """Costs come from the paper's world, so that they are the same in every world."""

    @cached_property
    def experience(self) -> Experience:
        if (key := digest([self.data.name, self.data.digest, self.seed, self.known])) not in _COSTS:
            paper = Study(self.data, self.seed, device=self.device, tuned=self.tuned)
            _COSTS[key] = paper.experience
        return _COSTS[key]


def run_beyond(grid: Grid, experiment: str) -> pd.DataFrame:
    """Run ``"hops"`` or ``"rounds"`` with sampled clicks, on 20 groups by default."""
    if grid.solver:
        raise InputError(f"{experiment} has solvers of its own, so it takes no other.")
    test, methods, worlds = {
        "hops": (hops_test, HOPS_METHODS, ["cascade", "paper", "averaging"]),
        "rounds": (rounds_test, ROUNDS_METHODS, ["rounds"]),
    }[experiment]
    return run_in_worlds(grid, experiment, test, methods, worlds, 20, kind=_Study, sampled=True)


def _table(measure: Any, study: Study, methods: Sequence[Plugin], groups: list[Group]) -> Any:
    tasks = (Task(study, group) for group in groups)
    scores = np.mean([[measure(task, method) for method in methods] for task in tasks], axis=0)
    return pd.DataFrame(scores, pd.Index(map(name_of, methods), name="method"), MEASURES)
