import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from typer.testing import CliRunner

from prsn.advise import advisor as advising
from prsn.advise import inputs
from prsn.advise.advisor import Advisor
from prsn.advise.forecast import Forecast, Part, Support
from prsn.advise.holdout import analyse_holdout, assign_arms
from prsn.cli import app
from prsn.errors import InputError
from prsn.harness.study import Study
from prsn.network.graph import Graph
from prsn.simulate.groups import draw_groups
from prsn.simulate.stress import WITHOUT_SPILLOVER, scenario
from prsn.solve.neighborhood import Neighborhood
from prsn.teaching.example import ITEM, as_tables, example_tables

RELEASED = Path(__file__).with_name("format-1")


def users(*names):
    return pd.DataFrame({"user": list(names)})


def small(rows="7,x,0 7,x,1 007,x,0 NA,y,0", edges="7,007 7,007 7,7 NA,ghost", **columns):
    log = pd.DataFrame([r.split(",") for r in rows.split()], columns=["user", "item", "clicked"])
    ties = pd.DataFrame([e.split(",") for e in edges.split()], columns=["user", "neighbor"])
    return Advisor(log.assign(**columns), ties, ties="one-way")


def world(name, seed):
    study = Study("village")
    truth, graph, log = scenario(
        name, study.world, len(study.log), study.shares, seed=seed, sampled=True
    )
    group = next(draw_groups(truth, 50, seed=seed))
    t = as_tables(log, graph, group)
    advice = Advisor(t["log"], t["edges"]).plan(ITEM, t["targets"], 10, costs=t["costs"])
    today = t["costs"]["shown"].to_numpy(bool)
    planned = today ^ t["costs"]["user"].isin(advice.plan["user"]).to_numpy()
    before, after = truth.clicks(group.targets, group.item, np.array([today, planned]))
    return advice, after - before


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("example")


@pytest.fixture(scope="module")
def tables(folder):
    return example_tables(folder)


@pytest.fixture(scope="module")
def advisor(tables, folder):
    return Advisor(tables["log"], tables["edges"], model=folder / "model")


@pytest.fixture(scope="module")
def advice(advisor, tables):
    return advisor.plan(ITEM, tables["targets"], 10, costs=tables["costs"])


def test_spillover_is_found_and_the_interval_covers():
    results = [world("sampled", seed) for seed in range(100, 105)]
    assert all(advice.verdict == "steer" for advice, _ in results)
    assert all(advice.low < advice.extra_clicks < advice.high for advice, _ in results)
    assert sum(advice.low > 0 for advice, _ in results) >= 4
    assert sum(advice.low <= gain <= advice.high for advice, gain in results) >= 4
    assert np.mean([gain for _, gain in results]) > 1


@pytest.mark.parametrize("name", WITHOUT_SPILLOVER)
def test_no_spillover_gives_no_plan(name):
    advice, _ = world(name, 100)
    assert advice.verdict == "no-evidence" and advice.plan.empty
    assert (advice.extra_clicks, advice.low, advice.high, advice.spent) == (0, 0, 0, 0)
    assert not advice.frontier.drop(columns="budget").any(axis=None)
    bounded = advice.spillover.verdict == "no-evidence"
    assert ("could still be hiding" in advice.reason) == bounded and 0 < advice.trial.power < 1


def test_mutual_ties_without_times_get_an_experiment(tables):
    protected = tables["costs"][["user"]][:100]
    advisor = Advisor(tables["log"], tables["edges"], ties="mutual")
    advice = advisor.plan(ITEM, tables["targets"], 10, protect=protected)
    assert (advice.verdict, advice.spillover.verdict) == ("no-evidence", "confounded")
    barred = {*protected["user"], *tables["log"].query("item == @ITEM")["user"]}
    assert len(advice.experiment) > 300 and not barred & set(advice.experiment["user"])


def test_simultaneous_exposures_are_no_influence(tables):
    timed = Advisor(tables["log"].assign(time=1), tables["edges"])
    assert timed.plan(ITEM, tables["targets"], 10).verdict == "no-evidence"


def test_edges_the_wrong_way_round_get_no_plan(tables):
    swapped = Advisor(tables["log"], tables["edges"].set_axis(["neighbor", "user"], axis=1))
    assert swapped.plan(ITEM, tables["targets"], 10).verdict == "no-evidence"


def test_the_plan_adds_up(advice, tables):
    plan = advice.plan.merge(tables["costs"], on="user", suffixes=("", "_given"))
    assert advice.verdict == "steer" and 0 < len(plan) == len(advice.plan)
    assert plan["cost"].sum() == pytest.approx(advice.spent) and advice.spent <= 10
    assert plan["gain"].sum() == pytest.approx(advice.extra_clicks)
    assert (plan["gain"] > 0).all()
    assert plan["cost"].equals(plan["cost_given"])
    assert (plan["action"] == np.where(plan["shown"], "withhold", "show")).all()
    reachable = tables["edges"].merge(tables["targets"])["neighbor"]
    assert set(plan["user"]) <= set(reachable) - set(tables["targets"]["user"])
    assert (advice.frontier["spent"] <= advice.frontier["budget"]).all()


def test_protected_and_unpriced_users_are_left_alone(advisor, advice, tables):
    first, second = advice.plan["user"][:2]
    costs = tables["costs"].query("user != @second")
    other = advisor.plan(ITEM, tables["targets"], 10, costs=costs, protect=users(first, "stranger"))
    assert len(other.plan) and not {first, second} & set(other.plan["user"])
    assert other.counts["neighbours without a cost left alone"] == 1
    assert other.counts["unknown protected users ignored"] == 1


def test_budgets_with_the_papers_costs(advisor, tables):
    nothing, some = (advisor.plan(ITEM, tables["targets"], budget) for budget in (0, 0.5))
    assert nothing.spent == nothing.plan["cost"].sum() == 0
    assert 0 < some.spent <= 0.5 and some.extra_clicks > nothing.extra_clicks


def test_a_plan_that_only_the_planner_likes_is_dropped():
    near, prices = Neighborhood(Graph.from_edges([0], [1], 2), np.array([0])), ([False], [1.0])
    for judged, shown in (1.0, True), (-1.0, False):
        model = SimpleNamespace(
            own_draws=lambda *_: np.zeros((2, 1)),
            effect_draws=lambda *_, judged=judged: np.array([[1.0], [judged]]),
        )
        forecast = Forecast(
            model, [Part(0, near, inputs.Prices(*map(np.array, prices)))], Support(0, 1), None
        )
        assert forecast.plans(np.ones(1), np.ones(1, bool)).item() == shown


def test_cleaning_is_counted():
    records = small().records
    assert list(records.users.names) == ["007", "7", "NA", "ghost"]
    assert records.log.clicks.tolist() == [False, True, False]
    assert list(records.counts.values()) == [4, 2, 3, 2, 1, 1, 1, 1]


def test_impressions_at_different_times_stay_apart():
    records = small(time=[5, 3, 4, 1]).records
    assert records.log.clicks.tolist() == [False, True, False, False]
    assert records.log.exposed_neighbors(records.graph).rows.tolist() == [2]  # 7, at time 5
    assert len(small(time=[3, 3, 4, 1]).records.log) == 3


@pytest.mark.parametrize("target", ["7", "ghost"])
def test_a_tiny_log_is_no_evidence(target, tmp_path):
    small().plan("x", users(target), 1).write(tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "no-evidence"
    assert pd.read_csv(tmp_path / "plan.csv").empty


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"item": "z"}, "item 'z' is not in the log"),
        ({"targets": users("07")}, "user '07' is not in"),
        ({"targets": users()}, "0 targets"),
        ({"budget": -1}, "budget"),
        ({"budget": np.nan}, "budget"),
        ({"costs": users("007").assign(cost=-1)}, "negative"),
        ({"costs": users("007", "007").assign(cost=[1, 2])}, "earlier row"),
        ({"costs": users("u7").assign(cost=1)}, "no neighbour of a target"),
        ({"protect": users("007", "Ghost")}, "spells this id"),
        ({"protect": users("nobody")}, "nobody on this list"),
    ],
)
def test_a_bad_request_is_refused_before_any_fit(change, cause):
    advisor = small()
    with pytest.raises(InputError, match=cause):
        advisor.plan(**{"item": "x", "targets": users("7"), "budget": 1} | change)
    assert not {"_examined", "_fitted"} & vars(advisor).keys()


def test_bad_records_are_refused(monkeypatch):
    for edges in "", "u7,u007":
        with pytest.raises(InputError, match="No edge matches the log"):
            small(edges=edges)
    with pytest.raises(InputError, match="rows that were not"):
        small(rows="7,x,1 007,x,1")
    monkeypatch.setattr(inputs, "MAX_TRIPLES", -1)
    with pytest.raises(InputError, match="over the limit"):
        small()


def test_a_plan_stays_within_what_the_log_has_seen():
    assert Support.of(np.repeat([0, 1, 2, 3], [500, 300, 30, 5])) == (0, 2)
    graph = Graph.from_edges([0] * 4 + [1] * 4, range(2, 10), 10)
    model = SimpleNamespace(
        own_draws=lambda *_: np.full((2, 2), -3.0), effect_draws=lambda *_: np.ones((2, 8))
    )
    today = np.array([0, 0, 0, 0, 1, 1, 1, 0], bool)  # the second target is already past the log
    prices = inputs.Prices(today, np.ones(8))
    forecast = Forecast(
        model, [Part(0, Neighborhood(graph, np.arange(2)), prices)], Support(0, 2), None
    )
    plans = forecast.plans(np.array([10.0]), np.ones(8, bool))
    assert plans[0, :4].sum() == 2 and (plans[0, 4:] == today[4:]).all()
    assert forecast.extra_clicks(plans).extra_clicks[0] == pytest.approx(expit(-1) - expit(-3))


def test_targets_with_no_outside_neighbour_get_an_empty_plan_that_says_why(
    advisor, tables, tmp_path
):
    advice = advisor.plan(ITEM, tables["costs"][["user"]], 10)
    advice.write(tmp_path)
    assert advice.plan.empty and "outside the group" in (tmp_path / "report.html").read_text()


def test_one_cluster_is_offered_no_trial(advisor, advice, tables):
    lone = advisor.plan(ITEM, advice.holdout[["user"]][:1], 10, costs=tables["costs"])
    assert len(lone.plan) and lone.trial is None and lone.holdout.empty
    assert set(lone.plan["arm"]) == {"treat"} and "prsn holdout" not in lone.html()
    assert 0.05 < advice.trial.power < 0.8 and advice.trial.needed > len(advice.holdout)


@pytest.mark.parametrize("timed", [False, True])
def test_a_released_model_opens_and_is_kept(timed, tmp_path, monkeypatch):
    model, log = (
        shutil.copy(RELEASED / "model.safetensors", tmp_path),
        pd.read_csv(RELEASED / "log.csv"),
    )
    if timed:
        log["time"] = np.random.default_rng(0).permutation(len(log))
    else:
        monkeypatch.setattr(advising, "fit_model", None)
    advisor = Advisor(log, RELEASED / "edges.csv", model=model)
    advice = advisor.plan(0, users(*range(12)), 4, costs=users(*range(60)).assign(cost=1))
    assert Path(model).read_bytes() == (RELEASED / "model.safetensors").read_bytes()
    assert advice.checks["check"][0] == "spillover" and ("refitted" in advice.html()) == timed
    if not timed:
        stored = json.loads((RELEASED / "plan" / "report.json").read_text())
        assert advice.extra_clicks == pytest.approx(stored["extra_clicks"], rel=1e-4)


def test_a_released_plan_is_analysed_and_keeps_its_fields(advice, tmp_path):
    outcomes = users(*range(12)).assign(item=0, clicked=[0, 1] * 6)
    result = analyse_holdout(outcomes, [RELEASED / "plan"]).iloc[0]
    assert (result.extra_clicks, result.high) == pytest.approx((1.3014007, 15.741355))
    advice.write(tmp_path)
    then, now = (json.loads((f / "report.json").read_text()) for f in (RELEASED / "plan", tmp_path))
    assert then.keys() <= now.keys() and then["checks"][0].keys() == now["checks"][0].keys()


def test_the_command_reuses_the_model(advice, tables, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(advising, "fit_model", None)
    monkeypatch.chdir(folder)
    shuffled = tables["log"].sample(frac=1, random_state=0).rename(columns={"user": "Member"})
    shuffled.to_csv("saved.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    command = "steer saved.csv edges.csv --item kettle --targets targets.csv --costs costs.csv"
    options = "--budget 10 --model model --column user=member --out"
    result = CliRunner().invoke(app, [*command.split(), *options.split(), str(tmp_path)])
    assert "Verdict: steer" in result.output
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "plan.csv"), advice.plan, check_dtype=False
    )
    other = Advisor(tables["log"][1:], tables["edges"], model="model")
    with pytest.raises(InputError, match="another log"):
        other.plan(ITEM, tables["targets"], 10)


def test_ids_stay_text(advice, tmp_path):
    names = ["=1+1", "<b>", "007"]
    replace(advice, item="<i>", plan=advice.plan[:3].assign(user=names)).write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    assert list(pd.read_csv(tmp_path / "plan.csv", dtype=str)["user"]) == ["'=1+1", "<b>", "007"]
    report = json.loads((tmp_path / "report.json").read_text())
    assert [row["user"] for row in report["plan"]] == names


@pytest.mark.parametrize("victim", ["plan.csv", "report.html", "report.json"])
def test_an_interrupted_write_keeps_the_earlier_result(advice, tmp_path, monkeypatch, victim):
    advice.write(tmp_path)
    earlier, rename = {path: path.read_bytes() for path in tmp_path.iterdir()}, Path.replace

    def interrupted(source, destination):
        if destination.name == victim:
            raise KeyboardInterrupt
        rename(source, destination)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replace(advice, plan=advice.plan[:1]).write(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == earlier


@pytest.mark.parametrize("name", ["report.json", "report.html", "plan.csv", "experiment.csv"])
def test_a_plan_never_replaces_other_work(advice, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="from other work"):
        advice.write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_plan_replaces_only_one_for_the_same_item(advice, tmp_path):
    replace(advice, plan=advice.plan[:1]).write(tmp_path)
    with pytest.raises(InputError, match="from other work"):
        replace(advice, item="toaster").write(tmp_path)
    advice.write(tmp_path)
    assert len(pd.read_csv(tmp_path / "plan.csv")) == len(advice.plan)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out log.csv/plan", "is a file, or inside one"),
        ("--out plan --model log.csv/model", "is a file, or inside one"),
        ("--out plan --item i1", "--item once"),
    ],
)
def test_a_bad_command_is_refused_before_the_log_is_read(
    tables, folder, monkeypatch, options, cause
):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(advising, "read_records", None)
    command = f"steer log.csv edges.csv --item kettle --targets targets.csv --budget 1 {options}"
    assert cause in str(CliRunner().invoke(app, command.split()).exception)


def test_the_example_never_replaces_a_users_file(tmp_path):
    (tmp_path / "edges.csv").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        example_tables(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_targets_who_share_a_change_share_an_arm():
    reach = csr_array(np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]]))
    cluster, target_arm, change_arm = assign_arms(reach, np.random.default_rng(1))
    assert cluster[0] == cluster[1] == cluster[2] != cluster[3]
    assert list(target_arm) == list(change_arm[[0, 0, 1, 2]])


def test_the_holdout_is_honest_when_the_model_is_wrong(advice):
    rng, cluster = np.random.default_rng(0), np.arange(200) // 4
    trial = users(*range(200)).astype(str).assign(cluster=cluster, today=0.3, planned=0.6)
    chance, results = rng.uniform(0.2, 0.6, 50)[cluster], []
    for _ in range(100):  # the true gain is 0.1 a target, 20 in all; the model claims 60
        arm = rng.choice(["treat", "control"], 50)[cluster]
        outcomes = trial.assign(
            item=ITEM, clicked=rng.random(200) < chance + 0.1 * (arm == "treat")
        )
        results.append(analyse_holdout(outcomes, [replace(advice, holdout=trial.assign(arm=arm))]))
    results = pd.concat(results)
    assert results["extra_clicks"].mean() == pytest.approx(20, abs=5)
    assert 0.85 <= ((results["low"] < 20) & (results["high"] > 20)).mean() <= 0.98


def test_the_holdout_reads_a_folder(advice, tmp_path):
    advice.write(tmp_path)
    outcomes = advice.holdout.assign(item=ITEM, clicked=advice.holdout["arm"] == "treat")
    outcomes.to_csv(tmp_path / "trial.csv")
    result = CliRunner().invoke(app, ["holdout", str(tmp_path / "trial.csv"), str(tmp_path)])
    assert f"worth {analyse_holdout(outcomes, [advice])['extra_clicks'][0]:.2f}" in result.output
    assert f"predicted {advice.extra_clicks:.2f}" in result.output
    gap = analyse_holdout(outcomes[1:], [tmp_path]).iloc[0]
    assert (gap.targets, gap.missing) == (len(outcomes) - 1, 1) and gap.low < gap.high
    with pytest.raises(InputError, match="fewer than two clusters"):
        analyse_holdout(outcomes.assign(item="toaster"), [tmp_path])
    with pytest.raises(InputError, match="one plan for each item"):
        analyse_holdout(outcomes, [tmp_path, advice])
