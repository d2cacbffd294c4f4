import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import prsn
from benchmarks import ablation
from prsn.errors import InputError
from prsn.harness.evaluate import Task
from prsn.harness.study import Study
from prsn.papers import stress
from prsn.papers.stress import BUDGET, stress_test
from prsn.papers.stress_report import BEST, load_stress
from prsn.simulate.stress import WITHOUT_SPILLOVER, WORLDS


def scenario(name):
    return (study := Study("village", world=name)).world, study.graph, study.log


def test_the_first_world_is_the_papers():
    (world, _, log), paper = scenario("paper"), Study("village")
    assert np.array_equal(log.clicks, paper.log.clicks)
    assert world.logits(log) == pytest.approx(paper.world.logits(log))


@pytest.mark.parametrize("name", WORLDS)
def test_a_plan_is_scored_by_the_rule_that_labelled_the_log(name):
    world, _, log = scenario(name)
    for item in (0, 7):
        rows, shown = np.flatnonzero(log.items == item), np.zeros(log.n_users, bool)
        shown[log.users[rows]] = True
        expected = expit(world.logits(log)[rows[:20]]).sum()
        assert world.clicks(log.users[rows[:20]], item, shown) == pytest.approx(expected)
    assert np.array_equal(log.clicks, world.logits(log) > 0) == (name != "sampled")
    everyone, nobody = (
        world.clicks(np.arange(20), 0, np.full(log.n_users, each)) for each in (True, False)
    )
    assert (everyone == nobody) == (name in WITHOUT_SPILLOVER)


def test_saturation_caps_what_neighbors_add():
    def heard(name):
        world, _, log = scenario(name)
        return world.logits(log) - scenario("no-spillover")[0].logits(log)

    assert heard("saturating") == pytest.approx(np.tanh(heard("paper")))


def test_friends_of_friends_relay_half_of_their_neighbors_average():
    paper, (world, seen, _) = scenario("paper")[0], scenario("two-hop")
    direct, linked = paper.graph.matrix(paper.tie_strength).toarray(), seen.matrix().toarray()
    expected = direct + 0.5 * direct @ (linked / np.maximum(linked.sum(1, keepdims=True), 1))
    np.fill_diagonal(expected, 0)
    assert np.allclose(world.graph.matrix(world.tie_strength).toarray(), expected, atol=1e-5)


def test_a_tenth_of_the_users_are_twenty_times_as_loud():
    ratio = scenario("influencers")[0].tie_strength / scenario("paper")[0].tie_strength
    assert ratio.max() / ratio.min() == pytest.approx(20)
    assert 0.04 < np.mean(ratio > 1) < 0.2


def test_hidden_edges_still_act_but_are_not_shown():
    world, seen, log = scenario("hidden-edges")
    assert len(seen) / len(world.graph) == pytest.approx(0.7, abs=0.03)
    assert np.array_equal(log.clicks, scenario("paper")[2].clicks)


def test_events_raise_both_exposure_and_clicks():
    world, _, log = scenario("only-hidden-cause")
    present = world.events[log.users, log.items] > 0
    assert present.sum() == world.events.nnz
    assert log.clicks[present].mean() > log.clicks[~present].mean() + 0.3


def test_friends_share_tastes():
    def likeness(name):
        world, graph, _ = scenario(name)
        return np.corrcoef(world.users[graph.users, -1], world.users[graph.neighbors, -1])[0, 1]

    assert likeness("shared-tastes") > likeness("no-spillover") + 0.15


def test_in_the_papers_world_the_scores_are_those_of_the_main_experiments():
    study = Study("village", world="paper", device="cpu")
    group = study.groups(items=1)
    table, task = stress_test(study, ["none", "counts", "oracle"], group), Task(study, group[0])
    for name in ("counts", "oracle"):
        sweep = task.plans(study.method(name))
        gains = task.truth.clicks(sweep) - task.truth.clicks(task.shown)
        damage = task.truth.damage(sweep)
        within = gains[damage == damage[damage <= BUDGET].max()][0]
        found = table.loc[name, ["extra_clicks", "damage", "within_budget"]]
        assert found.tolist() == pytest.approx([gains[0], damage[0], within], abs=1e-4)
    assert table.loc["none", ["extra_clicks", "damage"]].tolist() == pytest.approx([0, 0])


def test_bayes_beats_nirec_when_clicks_are_sampled():
    study = Study("village", world="sampled", device="cpu")
    gains = stress_test(study, ["nirec", "bayes", "oracle"], study.groups(items=20)).extra_clicks
    assert gains["nirec"] + 1 < gains["bayes"] < gains["oracle"]


def test_a_run_resumes_and_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(stress, "WORLDS", ["paper"])
    options = dict(datasets=["village"], methods=["direct-mf", "sim-mf", "oracle"], items=3)
    summary = prsn.run("stress", tmp_path / "run", **options)
    monkeypatch.setattr(stress, "stress_test", None)
    pd.testing.assert_frame_equal(prsn.run("stress", tmp_path / "run", **options), summary)
    loaded = load_stress(tmp_path / "run").set_index("method").extra_clicks
    assert list(loaded.index) == [BEST, "oracle"]
    assert loaded[BEST] == pytest.approx(summary.extra_clicks[:2].max(), abs=1e-4)
    prsn.report(tmp_path / "run", tmp_path)
    assert f"{loaded['oracle']:.1f}" in (tmp_path / "stress-village-50.md").read_text("utf-8")
    assert (tmp_path / "stress-village-50.png").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": ["ciao-release"]}, "ciao-release"),
        ({"methods": ["best"]}, "best"),
        ({"items": 0}, "positive"),
        ({"seeds": [-1]}, "seed"),
        ({"datasets": ["village"], "group_sizes": [5000]}, "group of 5000"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        prsn.run("stress", tmp_path, **options)


def test_the_ablation_finds_what_each_part_is_worth(monkeypatch):
    variants = {"Bayes": {"sweeps": 60}, "no tastes": {"sweeps": 60, "rank": 0}}
    monkeypatch.setattr(ablation, "VARIANTS", variants)
    table = ablation.ablate("village", 0, items=10).set_index("method")
    assert table.correlation["one draw, no averaging"] < table.correlation["Bayes"] - 0.02
    assert table.correlation["no tastes"] < table.correlation["Bayes"] - 0.1
    assert table.test_loss["no tastes"] > table.test_loss["Bayes"] + 0.05
    # Shrinking scales every effect alike: the correlation stays, and the plans change.
    assert table.correlation["no shrinking"] == pytest.approx(table.correlation["Bayes"])
    assert table.dtne["no shrinking"] != table.dtne["Bayes"]
    assert table.ioip["NIRec"] + 0.05 < table.ioip["Bayes"] < table.ioip["Oracle"]
    assert table.ioip["Bayes"] - 0.03 < table.ioip["told the true form"] < table.ioip["Oracle"]
