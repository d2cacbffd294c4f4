import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

import prsn
from prsn.cli import app
from prsn.solve import split_evenly

ITEMS = ["i1", "i2", "kettle"]


@pytest.mark.parametrize("seed", range(20))
def test_plans_and_bounds_against_brute_force(seed):
    rng, cap = np.random.default_rng(seed), 1 + seed % 2
    parts = [
        prsn.Problem(
            rng.normal(-1, 1, 3),
            csr_array(rng.normal(0.5, 1.5, (3, 4)) * (rng.random((3, 4)) < 0.6)),
            rng.random(4) < 0.25,
            rng.random(4) * (rng.random(4) < 0.9),
        )
        for _ in range(3)
    ]
    users = [rng.permutation(5)[:4] * 7 for _ in parts]
    problem, budget = prsn.Problem.joined(parts, users, cap), 3 * rng.random()
    who = np.equal.outer(np.concatenate(users), 7 * np.arange(5)).astype(int)

    def allowed(plans):
        within = ((plans != problem.shown) @ who).max(axis=-1) <= cap
        return within & (problem.damage(plans) <= budget + 1e-9)

    every = np.array(list(product([False, True], repeat=12)))
    clicks = sum(part.clicks(every[:, 4 * k : 4 * k + 4]) for k, part in enumerate(parts))
    today = problem.clicks(problem.shown)
    best = clicks[allowed(every)].max() - today
    plan, even, proof = (f(problem, budget) for f in (prsn.best_plan, split_evenly, prsn.certify))
    assert allowed(np.array([plan, even, proof.plan])).all()
    assert problem.clicks(plan) - today >= max(0.98 * best, problem.clicks(even) - today) - 1e-9
    assert best - 1e-6 <= proof.bound <= 1.01 * best + 1e-5


@pytest.fixture(scope="module")
def tables():
    tables = prsn.example_tables()
    targets = tables["targets"].merge(pd.Series(ITEMS, name="item"), how="cross")
    return tables | {"targets": targets, "costs": tables["costs"][["user", "cost"]]}


@pytest.fixture(scope="module")
def advisor(tables):
    return prsn.Advisor(tables["log"], tables["edges"])


def test_one_budget_one_interval_and_one_trial(advisor, tables, tmp_path):
    advice = advisor.plan(None, tables["targets"], 30, costs=tables["costs"], cap=1)
    plan = advice.plan
    assert advice.items == ITEMS and plan["item"].nunique() > 1 and plan["user"].is_unique
    assert plan["cost"].sum() == pytest.approx(advice.spent) and advice.spent <= 30
    assert plan["gain"].sum() == pytest.approx(advice.extra_clicks)
    assert advice.low < advice.extra_clicks < advice.high
    free = advisor.plan(None, tables["targets"][::-1], 30, costs=tables["costs"])
    assert not free.plan["user"].is_unique and free.extra_clicks > advice.extra_clicks

    advice.write(tmp_path)
    outcomes = tables["targets"].assign(clicked=np.arange(len(tables["targets"])) % 2)
    result = prsn.analyse_holdout(outcomes, [tmp_path])
    assert result.targets[0] == advice.trial.size and result.missing[0] == 0
    with pytest.raises(prsn.InputError, match="one plan for each item"):
        prsn.analyse_holdout(outcomes, [tmp_path, advice])
    with pytest.raises(prsn.InputError, match="other work"):
        advisor.plan(None, tables["targets"].query("item != 'i1'"), 0).write(tmp_path)


def test_a_campaign_of_one_item_is_that_items_plan(advisor, tables):
    targets = tables["targets"].query("item == 'kettle'")
    one, alone = (advisor.plan(i, targets, 10, costs=tables["costs"]) for i in (None, "kettle"))
    pd.testing.assert_frame_equal(one.plan.drop(columns="item"), alone.plan)


def test_costs_for_each_item_and_protection(advisor, tables):
    costs = tables["costs"].merge(pd.Series(ITEMS, name="item"), how="cross")
    costs.loc[costs["item"] != "i2", "cost"] = 99
    first = advisor.plan(None, tables["targets"], 10, costs=costs).plan
    assert set(first["item"]) == {"i2"}
    second = advisor.plan(None, tables["targets"], 10, costs=costs, protect=first["user"]).plan
    assert not set(first["user"]) & set(second["user"])
    with pytest.raises(prsn.InputError, match="of the item 'i1'"):
        advisor.plan(None, tables["targets"], 10, costs=costs.query("item != 'i1'"))


@pytest.mark.parametrize(
    ("change", "cap", "message"),
    [
        (lambda t: t[["user"]], None, "no column 'item'"),
        (lambda t: t.assign(item="teapot"), None, "'teapot' is not in the log"),
        (lambda t: t[:0], None, "0 targets"),
        (lambda t: t, 0, "The cap must"),
    ],
)
def test_bad_campaigns(advisor, tables, change, cap, message):
    with pytest.raises(prsn.InputError, match=message):
        advisor.plan(None, change(tables["targets"]), 10, cap=cap)


def test_the_command(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in tables.items():
        table.replace("i1", "<b>=i1").to_csv(f"{name}.csv", index=False)
    for _ in range(2):  # it may replace its own files
        words = "steer log.csv edges.csv --targets targets.csv --budget 3 --cap 2 --out plan"
        assert CliRunner().invoke(app, [*words.split(), "--model", "fit"]).exit_code == 0
    plan, report = pd.read_csv("plan/plan.csv"), json.loads(Path("plan/report.json").read_bytes())
    assert [*plan] == ["user", "item", "action", "cost", "gain", "arm"]
    assert plan["user"].value_counts().max() <= report["cap"] == 2
    assert "<b>" not in (tmp_path / "plan" / "report.html").read_text("utf-8")
