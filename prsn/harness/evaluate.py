"""Planning with each method, and scoring the plans against the true world."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from tqdm import tqdm

from prsn.arrays import Bools, Floats, stream
from prsn.errors import InputError
from prsn.estimators.direct import Direct
from prsn.harness.study import Study
from prsn.io.plugins import Plugin, name_of
from prsn.network.protocols import Method
from prsn.simulate.groups import Group
from prsn.simulate.world import ioip
from prsn.solve.greedy import GAMMAS, separately
from prsn.solve.neighborhood import Neighborhood, silence
from prsn.solve.problem import Problem

MOST_SILENCED = 25


class Task:
    """One group of a study: its `candidates`, their costs, and the world that scores a plan.

    Only the `kept` targets (by default all) influence the rest of the group.
    """

    def __init__(self, study: Study, group: Group, kept: Bools | None = None) -> None:
        self.study, self.world, self.kept = study, study.world, kept
        self.item, self.targets = group
        self.neighborhood = Neighborhood(study.graph, group.targets)
        self.candidates = self.neighborhood.candidates
        self.shown, self.cost = study.experience.today(self.candidates, self.item)
        self.additive = not self.world.overrides("logits")
        # Not cached properties, whose lock would make the threads take turns.
        self._truth: Problem | None = None
        self._eta: Floats | None = None
        if not self.additive or self.world.graph is not study.graph:
            self._today = study.experience.today(np.arange(study.graph.n_users), self.item)[0]

    @property
    def truth(self) -> Problem:
        """The problem as Oracle sees it. It is exact if the world's effects add up."""
        if self._truth is None:
            described = self.additive or self.world.overrides("effect")
            self._truth = self._described() if described else self._probed()
        return self._truth

    @property
    def eta(self) -> Floats:
        """Each target's true logit when nobody else is shown the item."""
        if self._eta is None:
            world, nobody = self.world, np.zeros(self.study.graph.n_users, bool)
            alone = (world.under(each, self.item, nobody) for each in self.targets[:, None])
            self._eta = world.own(self.targets, self.item) if self.additive else np.hstack([*alone])
        return self._eta

    def logits(self, plans: Bools) -> Floats:
        """The targets' true logits for a stack of plans. Other users keep today's lists."""
        if self.additive:
            return self.truth.logits(plans)
        everyone = np.tile(self._today, (len(plans), 1))
        everyone[:, self.candidates] = plans
        return self.world.under(self.targets, self.item, everyone, self.kept)

    def damage(self, plans: Bools) -> Floats:
        return np.einsum("...c,c->...", plans != self.shown, self.cost)

    def problem(self, method: Method) -> Problem:
        """The steering problem as the method believes it to be."""
        if method is self.world:
            return self.truth
        return self.assemble(method, self.neighborhood, self.shown, self.cost)

    def plans(self, method: Method, gammas: ArrayLike = GAMMAS) -> Bools:
        """The method's plan for each gamma, shape (gammas, candidates)."""
        if isinstance(method, Direct):
            reward = method.reward(self.candidates, self.item)
            return separately(reward, self.shown, self.cost, gammas)
        return self.study.solver(self.problem(method), gammas)

    def score(self, plans: Bools) -> Floats:
        """True IoIP and DtNE for a stack of plans, shape (2, plans)."""
        new = np.concatenate([[True], (plans[1:] != plans[:-1]).any(axis=1)])  # sweeps repeat
        distinct = plans[new]
        scores = np.array([ioip(self.logits(distinct), self.eta), self.damage(distinct)])
        return scores[:, np.cumsum(new) - 1]

    def assemble(self, method: Method, near: Neighborhood, shown: Bools, cost: Floats) -> Problem:
        """The method's problem over any neighbourhood of the targets."""
        own, effect = method.own(self.targets, self.item), method.effect(near.edges, self.item)
        return near.problem(own, effect, shown, cost, self.kept)

    def _described(self) -> Problem:
        """From the world's own terms and effects, on edges that the methods may not know."""
        if self.world.graph is self.study.graph:
            return self.assemble(self.world, self.neighborhood, self.shown, self.cost)
        near = Neighborhood(self.world.graph, self.targets)
        shown = self._today[near.candidates]
        whole = self.assemble(self.world, near, shown, np.zeros(len(shown)))
        _, *shared = np.intersect1d(near.candidates, self.candidates, return_indices=True)
        ours = csr_array((np.ones(len(shared[0])), shared), (len(shown), len(self.shown)))
        base = whole.logits(shown & (ours.sum(axis=1) == 0))
        return Problem(base, whole.effects @ ours, self.shown, self.cost)

    def _probed(self) -> Problem:
        """From what each single change to today's plan does to the world's logits."""
        logits = self.logits(self.shown ^ np.eye(len(self.shown) + 1, dtype=bool)[:, 1:])
        effects = csr_array((logits[1:] - logits[0]).T * np.where(self.shown, -1, 1))
        return Problem(logits[0] - effects @ self.shown, effects, self.shown, self.cost)


def evaluate(
    study: Study,
    methods: Sequence[Plugin] | Mapping[str, Method],
    groups: Sequence[Group],
    gammas: ArrayLike = GAMMAS,
    *,
    kept: Sequence[Bools] | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Steer every group with every method at every gamma, with the groups in parallel.

    Args:
        study: Supplies the true world, the costs and the solver.
        methods: Names or classes, or a dict from names of your choice to fitted methods.
        groups: From `Study.groups`.
        gammas: The prices of damage. By default the paper's 91.
        kept: For each group, a mask of the targets who still influence the others.
        progress: Show a progress bar.

    Returns:
        A row for each `method`, `group` (its number, and its `item`) and `gamma`, with the plan's
        true uplift, `ioip`, and its damage, `dtne`.

    >>> study = prsn.Study("village")
    >>> prsn.evaluate(study, ["none"], study.groups(items=2), gammas=[0]).dtne.tolist()
    [0.0, 0.0]
    """
    if not isinstance(methods, Mapping):
        methods = {name_of(name): study.method(name) for name in methods}
    fitted, gammas = list(methods.values()), np.array(gammas, dtype=float, ndmin=1)
    scores = np.empty((2, len(fitted), len(groups), len(gammas)))
    if not groups or not fitted:
        raise InputError("There is nothing to evaluate: give at least one group and one method.")
    edges = study.graph.edges_of(np.unique(np.concatenate([each.targets for each in groups])))[1]
    study.experience.boundary(np.unique(study.graph.neighbors[edges]))  # before threads start

    def steer(number: int) -> None:
        task = Task(study, groups[number], None if kept is None else kept[number])
        for row, method in enumerate(fitted):
            scores[:, row, number] = task.score(task.plans(method, gammas))

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        steered = pool.map(steer, range(len(groups)))
        list(tqdm(steered, "groups", len(groups), disable=not progress, leave=False))
    method, group, gamma = np.indices(scores.shape[1:], dtype=np.int32).reshape(3, -1)
    return pd.DataFrame(
        {
            "method": pd.Categorical.from_codes(method, list(methods)),
            "group": group,
            "item": np.array([each.item for each in groups], np.int32)[group],
            "gamma": gammas[gamma],
            "ioip": scores[0].ravel(),
            "dtne": scores[1].ravel(),
        }
    )


def kept_members(study: Study, adjuster: Plugin, groups: Sequence[Group]) -> list[Bools]:
    """RQ4: for each group, who keeps their influence on it once the adjuster has picked."""
    if adjuster == "random":
        rng = stream(study.seed, "random adjuster")
        return [rng.permutation(len(group.targets)) >= MOST_SILENCED for group in groups]
    method, kept = study.method(adjuster), []
    for item, targets in groups:
        neighborhood = Neighborhood(
            study.world.graph if adjuster == "oracle" else study.graph, targets
        )
        within = neighborhood.within(method.effect(neighborhood.edges, item))
        kept.append(silence(within, MOST_SILENCED))
    return kept
