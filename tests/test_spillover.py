import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.logs import draw
from benchmarks.verdicts import KINDS, summarise, trial
from prsn import Advisor, InputError, Layout, spillover
from prsn.advise import order, sample
from prsn.advise.inputs import read_records
from prsn.advise.sample import Sample
from prsn.cli import app
from prsn.harness.record import SHIPPED

SEED = 500  # neither the benchmark's nor one of those that the test was developed on


def examined(kind, seed=SEED):
    drawn = draw(kind, seed)
    return spillover(drawn.log, drawn.edges), drawn.effect


def random_tables(rng, n_users=8, n_items=3, n_rows=60):
    log = pd.DataFrame(rng.integers([n_users, n_items, 2, 6], size=(n_rows, 4)))
    edges = pd.DataFrame(rng.integers(n_users, size=(2 * n_users, 2)), columns=["user", "neighbor"])
    return log.set_axis(["user", "item", "clicked", "time"], axis=1), edges


@pytest.fixture(scope="module")
def drawn():
    return draw("even timed view", SEED)


@pytest.mark.parametrize("seed", range(3))
def test_doses_match_a_plain_loop(seed, monkeypatch):
    monkeypatch.setattr(sample, "CHUNK", 50)
    records = read_records(*random_tables(np.random.default_rng(seed)), Layout(), "one-way")
    log, graph = records.log, records.graph
    found, recentred = Sample(log, graph), []
    pairs = list(zip(log.users, log.items, log.times, log.clicks, strict=True))
    first, repeats = {}, pd.Series([pair[:2] for pair in pairs]).value_counts()
    for u, i, t, _ in pairs:
        first[u, i] = min(t, first.get((u, i), t))
    stratum = {pair: np.digitize(count, order.REPEATS) for pair, count in repeats.items()}
    for row, (u, i, t, _) in enumerate(pairs):
        near = {v for v in graph.neighbors[graph.users == u] if (v, i) in first}
        assert found.dose[row] == sum(first[v, i] < t for v in near)
        clickers = {v for v, j, when, clicked in pairs if j == i and when < t and clicked}
        assert found.clicked_dose[row] == len(near & clickers)
        recentred.append(0.0)
        for v in (v for v in near if first[v, i] != t):
            peers = [w for w, j in first if j == i and w != u and stratum[w, i] == stratum[v, i]]
            chance = np.mean([first[w, i] < t for w in peers if first[w, i] != t])
            recentred[-1] += (first[v, i] < t) - chance
    assert order._sums(found)["any neighbour"] == pytest.approx(recentred, abs=1e-5)


def test_logs_without_spillover_rarely_pass():
    verdicts = [examined(kind)[0].verdict for kind in KINDS["none"]]
    assert verdicts.count("spillover") <= 0.05 * len(verdicts)


def test_logs_with_spillover_pass_and_their_effect_is_covered():
    results = [examined(kind) for kind in KINDS["real"]]
    assert [result.verdict for result, _ in results] == ["spillover"] * len(results)
    assert np.mean([result.low < effect < result.high for result, effect in results]) >= 0.8
    assert all(result.effect == pytest.approx(effect, abs=0.02) for result, effect in results)


@pytest.mark.parametrize(
    "kind",
    [
        "skewed timed trend view",
        "skewed timed repeats view",
        "even mutual timed view",
        "skewed timed recommender view",
        "even large tastes signed",
        "even clustered view",
    ],
)
def test_plans_win_what_they_promise(kind):
    logs = pd.concat([trial("real", kind, seed) for seed in (SEED, SEED + 1)])
    means = summarise(logs).iloc[0]
    assert means.plan == 1 and means.true_gain > 0.5 * means.best_gain
    assert means.extra_clicks == pytest.approx(means.true_gain, rel=0.35)


def test_the_shipped_benchmark_is_whole_and_meets_its_targets():
    logs = pd.read_parquet(SHIPPED / "verdicts" / "logs.parquet")
    kinds = summarise(logs)
    assert set(kinds.kind) == {kind for each in KINDS.values() for kind in each}
    none, real = (kinds[kinds.group == group] for group in ("none", "real"))
    assert (none.logs == 100).all() and none.plan.mean() <= 0.05 and none.plan.max() <= 0.1
    assert real.plan.min() >= 0.9 and (real.true_gain / real.best_gain).min() >= 0.6
    assert (
        0.85 <= kinds[kinds.kind.str.contains("randomised|clustered")].effect_covered.mean() <= 0.95
    )
    assert real.plan_covered.mean() >= 0.85


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("even mutual view", "no times and its ties are mutual"),
        ("even timed recommender", "followers of those who clicked"),
        ("even mutual timed burst", "related times"),
        ("even timed ripple", "even one who ignored it"),
    ],
)
def test_a_confounded_log_names_its_pattern_and_gives_no_figure(kind, pattern):
    result, _ = examined(kind)
    assert result.verdict == "confounded" and pattern in result.reason
    assert result.effect is result.low is result.high is None
    assert result.hiding > 0 and len(result.experiment)
    assert "no limit on the true effect" in result.summary() and "hiding" not in result.summary()


@pytest.mark.parametrize("kind", ["even view", "even timed view", "even timed recommender view"])
def test_edges_the_wrong_way_round_are_named(kind):
    drawn = draw(kind, SEED)
    result = spillover(drawn.log, drawn.edges.set_axis(["neighbor", "user"], axis=1))
    assert result.verdict == "confounded" and "wrong way round" in result.reason


def test_the_order_of_rows_and_the_unit_of_time_change_nothing(drawn):
    log = drawn.log.assign(time=(drawn.log.time * 1000).astype(int))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(log.time, "h")
    other = log.assign(time=dates).sample(frac=1, random_state=0)
    assert spillover(other, drawn.edges[::-1]).html() == spillover(log, drawn.edges).html()


def test_mutual_ties_may_be_listed_once():
    drawn = draw("even mutual timed view", SEED)
    once = spillover(drawn.log, drawn.edges.query("user < neighbor"), ties="mutual")
    assert once.effect == spillover(drawn.log, drawn.edges).effect
    assert once.counts["reverse edges added"] == len(drawn.edges) / 2
    with pytest.raises(InputError, match="one-way"):
        spillover(drawn.log, drawn.edges, ties="both")


def test_the_split_tells_clicks_from_views(drawn):
    by_view = spillover(drawn.log, drawn.edges).split.slope
    by_click = examined("even timed click")[0].split.slope
    assert min(by_view) > 0.04 and by_click[0] > 0.2 > 0.02 > by_click[1]


def test_the_curve_counts_every_row(drawn):
    curve = spillover(drawn.log, drawn.edges).curve
    assert curve.rows.sum() == len(drawn.log) and curve.click_rate[:4].is_monotonic_increasing
    assert np.average(curve.click_rate, weights=curve.rows) == pytest.approx(
        drawn.log.clicked.mean()
    )


def test_propensities_alone_make_no_experiment(drawn):
    result = spillover(drawn.log.assign(propensity=0.5), drawn.edges)
    assert result.design == "order" and "not an experiment" in result.html()


def test_ties_within_a_cluster_say_nothing():
    drawn = draw("even clustered", SEED)
    result = spillover(drawn.log, drawn.edges.query("user // 25 == neighbor // 25"))
    assert result.verdict == "confounded" and "Within a cluster" in result.reason


def test_wrong_propensities_are_noticed():
    drawn = draw("even randomised view", SEED)
    assert "does not match" in spillover(drawn.log.assign(propensity=0.5), drawn.edges).reason
    for chance, cause in (1.5, "between 0 and 1"), (0, "contradicts"), (1, "contradicts"):
        with pytest.raises(InputError, match=cause):
            spillover(drawn.log.assign(propensity=chance), drawn.edges)


def test_the_offered_experiment_has_the_power_that_it_states():
    drawn, rng, found = draw("even mutual view", SEED), np.random.default_rng(0), []
    edges = pd.DataFrame(rng.integers(1500, size=(4000, 2)), columns=["user", "neighbor"])
    for seed in range(60):
        offer = spillover(drawn.log[:3000], edges, ties="mutual", seed=seed)
        trial, rate = offer.experiment.astype({"user": int}), drawn.log.clicked[:3000].mean()
        shown = np.bincount(trial.user, trial.shown, 1500) - np.bincount(trial.user, None, 1500) / 2
        heard = np.bincount(
            np.r_[edges.user, edges.neighbor], shown[np.r_[edges.neighbor, edges.user]]
        )
        clicked = rng.random(len(trial)) < rate + offer.trial.effect * heard[trial.user]
        trial["clicked"] = np.where(trial.shown, clicked.astype(str), "")
        found.append(spillover(trial, edges, ties="mutual").verdict == "spillover")
    assert offer.trial.power > 0.2 and np.mean(found) == pytest.approx(offer.trial.power, abs=0.17)


def test_the_command_reads_back_its_own_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawn = draw("even mutual view", SEED)
    drawn.log.assign(user="=" + drawn.log.user.astype(str)).to_csv("log.csv", index=False)
    ("=" + drawn.edges.astype(str)).to_csv("edges.csv", index=False)

    def run(log, out):
        return CliRunner().invoke(app, ["spillover", log, "edges.csv", "--out", out])

    assert "Verdict: confounded" in run("log.csv", "first").output
    assert "no outcomes yet" in str(run("first/experiment.csv", "second").exception)
    trial = pd.read_csv("first/experiment.csv")
    trial.assign(clicked=trial.shown).to_csv("first/experiment.csv", index=False)
    assert run("first/experiment.csv", "second").exit_code == 0
    report = json.loads((tmp_path / "second" / "report.json").read_text())
    assert report["design"] == "experiment" and report["counts"]["users"] == 1500
    assert "experiment.csv from other work" in str(run("log.csv", "first").exception)


@pytest.mark.parametrize("seed", range(40))
def test_any_small_log_gets_a_report_or_a_message(seed, tmp_path):
    rng = np.random.default_rng(seed)
    log, edges = random_tables(rng, *rng.integers([3, 1, 6], [60, 6, 400]))
    log["time"] *= seed % 3 > 0
    if seed % 2:
        log = log.drop(columns="time")
    if seed % 5 < 2:
        log["shown"] = (log.user + log.item) % 2
    if seed % 5 == 0:
        log["propensity"] = 0.5
    costs = pd.DataFrame({"user": edges.neighbor.unique(), "cost": 1})
    try:
        spillover(log, edges, ties="one-way").write(tmp_path / "test")
        Advisor(log, edges, ties="one-way").plan(
            log.item[0], edges[["user"]][:2], 1, costs=costs
        ).write(tmp_path)
    except InputError as error:
        assert "No edge matches" in str(error) or "no neighbour" in str(error)
    else:
        assert "nan" not in (tmp_path / "test" / "report.html").read_text()
        assert "nan" not in (tmp_path / "report.html").read_text()
