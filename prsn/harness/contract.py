"""The contract of each seam, as a check that users can run on their own part."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prsn.arrays import Floats
from prsn.beyond.worlds import VARIANTS
from prsn.harness.datasets import NAMES, Dataset
from prsn.harness.evaluate import Task
from prsn.harness.methods import ESTIMATORS, estimator_class
from prsn.harness.study import Study
from prsn.io.plugins import Plugin, load
from prsn.network.log import TEST
from prsn.simulate.stress import WORLDS
from prsn.simulate.world import World
from prsn.solve.problem import load_solver

Rules = dict[str, Callable[[], Any]]


def check_method(method: Plugin) -> pd.DataFrame:
    """Say which rules an estimator, a world, a solver or a dataset keeps.

    Args:
        method: A class or function, ``"file.py:Name"``, a `Dataset` or a folder. The first three
            are tried on `village`.

    Returns:
        A row for each `rule`, with whether it was `kept` and if not, the `error`.

    >>> bool(prsn.check_method(prsn.greedy).kept.all())
    True
    """
    named = isinstance(method, str)
    if isinstance(method, Dataset | Path) or method in NAMES or (named and Path(method).is_dir()):
        rules = _dataset_rules(method)
    elif named and method in WORLDS | VARIANTS:
        rules = _world_rules(method)
    else:
        part = estimator_class(method) if named and method in ESTIMATORS else load(method)
        if isinstance(part, type) and issubclass(part, World):
            rules = _world_rules(part)
        elif any(hasattr(part, name) for name in ("fit", "own", "effect", "logits")):
            rules = (_world_rules if hasattr(part, "logits") else _estimator_rules)(part)
        else:
            rules = _solver_rules(part)
    rows = []
    for rule, test in rules.items():
        try:
            rows.append((rule, bool(test()), ""))
        except Exception as error:  # the user's code may raise anything
            rows.append((rule, False, f"{type(error).__name__}: {error}"))
    return pd.DataFrame(rows, columns=["rule", "kept", "error"])


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and np.allclose(one, other, atol=1e-4)


def _estimator_rules(part: Any) -> Rules:
    make, study = estimator_class(part), Study("village", device="cpu")
    log, graph, nothing = study.log.blind(), study.graph, np.array([], dtype=int)
    users, edges, items = np.arange(graph.n_users), np.arange(len(graph)), [0, log.n_items - 1]

    def fitted(*logs: Any) -> Any:
        estimator = make()
        for each in logs:
            estimator.fit(each, graph, seed=0, device="cpu")
        return estimator

    def terms(estimator: Any, users: Any = users, edges: Any = edges) -> Floats:
        pairs = [(estimator.own(users, item), estimator.effect(edges, item)) for item in items]
        return np.concatenate([array for pair in pairs for array in pair])

    def inputs() -> list[bytes]:
        arrays = log.users, log.items, log.clicks, log.split, graph.users, graph.neighbors
        return [array.tobytes() for array in arrays]

    before, first = inputs(), fitted(log)
    some_users, some_edges = users[::-7], edges[::-7]
    return {
        "own gives one number per user": lambda: first.own(users, 0).shape == users.shape,
        "effect gives one number per edge": lambda: first.effect(edges, 0).shape == edges.shape,
        "every number is finite": lambda: np.isfinite(terms(first)).all(),
        "empty input gives empty output": lambda: len(terms(first, nothing, nothing)) == 0,
        "a number does not depend on what is asked with it": lambda: (
            _same(first.own(some_users, 0), first.own(users, 0)[some_users])
            and _same(first.effect(some_edges, 0), first.effect(edges, 0)[some_edges])
        ),
        "fit leaves the log and the graph unchanged": lambda: inputs() == before,
        "the same seed gives the same fit": lambda: _same(terms(fitted(log)), terms(first)),
        "the clicks of test rows are not used": lambda: _same(
            terms(fitted(replace(log, clicks=log.clicks | (log.split == TEST)))), terms(first)
        ),
        "a second fit forgets the first": lambda: _same(
            terms(fitted(Study("village", seed=1).log.blind(), log)), terms(first)
        ),
    }


def _world_rules(part: Any) -> Rules:
    study = Study("village", world=part)

    def logits(rows: Any = slice(None), **changed: Any) -> Floats:
        log = study.log.take(np.arange(len(study.log))[rows])
        return study.world.logits(replace(log, **changed))

    return {
        "logits gives one finite number per row": lambda: (
            logits().shape == (len(study.log),) and np.isfinite(logits()).all()
        ),
        "the same seed gives the same world": lambda: _same(
            Study("village", world=part).world.logits(study.log), logits()
        ),
        "the order of rows does not matter": lambda: _same(
            logits(slice(None, None, -1))[::-1], logits()
        ),
        "an item does not depend on other items' rows": lambda: _same(
            logits(study.log.items == 0), logits()[study.log.items == 0]
        ),
        "logits does not read the clicks": lambda: _same(
            logits(clicks=~study.log.clicks), logits()
        ),
        "the log has rows with and without a click": lambda: 0 < study.log.clicks.mean() < 1,
    }


def _solver_rules(part: Any) -> Rules:
    solve, study, gammas = load_solver(part), Study("village", device="cpu"), np.array([0, 1, 1e9])
    problem = Task(study, study.groups(20, items=1)[0]).truth

    def inputs() -> list[bytes]:
        arrays = problem.base, problem.effects.toarray(), problem.shown, problem.cost
        return [array.tobytes() for array in arrays]

    def worth(plans: Any) -> Floats:
        return problem.clicks(plans) - gammas * problem.damage(plans)

    before, nobody = inputs(), np.zeros(0)
    empty = replace(problem, effects=problem.effects[:, :0], shown=nobody > 0, cost=nobody)
    return {
        "it gives one plan per gamma": lambda: solve(problem, gammas).size,
        "the same problem gives the same plans": lambda: _same(
            solve(problem, gammas), solve(problem, gammas)
        ),
        "it leaves the problem unchanged": lambda: inputs() == before,
        "no plan is worse than changing nothing": lambda: all(
            worth(solve(problem, gammas)) >= problem.clicks(problem.shown) - 1e-9
        ),
        "it takes a problem with no candidates": lambda: solve(empty, gammas).size == 0,
    }


def _dataset_rules(part: Any) -> Rules:
    study = Study(part, device="cpu")
    return {
        "the log has rows with and without a click": lambda: 0 < study.log.clicks.mean() < 1,
        "some rows have an exposed neighbour": lambda: (
            study.log.exposed_neighbors(study.graph).rows.size
        ),
        "some item has a group of 25 targets": lambda: study.groups(25, items=1),
    }
