"""A researcher's own dataset, world, estimator and solver, from files and as objects."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from typer.testing import CliRunner

import prsn
from prsn import InputError, Study, World
from prsn.cli import app
from prsn.harness import tuning
from prsn.harness.compare import Run, differences, join
from prsn.harness.evaluate import Task
from prsn.harness.record import SHIPPED
from prsn.io.plugins import fingerprint
from prsn.simulate.communities import village

RELEASED = Path(__file__).with_name("format-1")
SMALL = dict(datasets=["village"], seeds=[0, 1], group_sizes=[50], items=5, device="cpu")
PARTS = """
import numpy as np
import prsn

class Contrary(prsn.World):
    def effect(self, edges, item):
        return -super().effect(edges, item)

def idle(problem, gammas):
    return np.tile(problem.shown, (len(gammas), 1))

class Copy(prsn.NIRec):
    pass
"""


@dataclass
class Fans:
    scale: float = 1.0
    space: ClassVar = {"scale": (0.001, 1.0)}

    def fit(self, log, graph, *, seed, device):
        rows, self.graph = log.split == 0, graph
        self.keen = self.scale * np.bincount(log.users[rows], log.clicks[rows] - 0.5, log.n_users)

    def own(self, users, item):
        return self.keen[users]

    def effect(self, edges, item):
        return self.keen[self.graph.neighbors[edges]] / 4


class Plain(World):
    def logits(self, log):
        return super().logits(log)


class Crowd(World):
    """Only the number of exposed neighbours counts, and the paper's terms play no part."""

    def logits(self, log):
        return (
            np.sqrt(np.bincount(log.exposed_neighbors(self.graph).rows, minlength=len(log))) - 1.2
        )


def invoke(words):
    result = CliRunner().invoke(app, words.split())
    assert result.exit_code == 0, (result.output, result.exception)
    return result.output


def table(path):
    rows = [line.strip("| \n").split(" | ") for line in path.read_text("utf-8").splitlines()[2:]]
    return pd.DataFrame(rows[2:], columns=rows[0])


@pytest.fixture(scope="module")
def tables():
    data = village(150, 60, ratings_per_user=14, seed=3)
    ratings = pd.DataFrame({"user": data.users, "item": data.items, "rating": data.stars})
    return ratings, pd.DataFrame({"user": data.graph.users, "neighbor": data.graph.neighbors})


@pytest.fixture
def here(tmp_path, tables, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shop").mkdir()
    tables[0].to_csv("shop/Ratings.csv", index=False, sep=";")
    tables[1].to_parquet("shop/trust.parquet")
    Path("parts.py").write_text(PARTS)


@pytest.fixture(scope="module")
def study():
    return Study(device="cpu")


def test_scores_from_logits_equal_scores_from_the_sum_of_effects(study):
    plain = Study(world=Plain, experience=study.experience)
    groups, methods = study.groups(items=2), ["none", "random", "oracle"]
    kept = [np.arange(50) % 3 > 0] * 2
    ours, theirs = (
        prsn.evaluate(each, methods, groups, [0, 1], kept=kept) for each in (study, plain)
    )
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-6)


def test_overriding_logits_changes_labels_scores_and_oracle(study):
    crowd, group = Study(world=Crowd, experience=study.experience), study.groups(items=1)[0]
    doses = np.bincount(crowd.log.exposed_neighbors(crowd.graph).rows, minlength=len(crowd.log))
    assert np.array_equal(crowd.log.clicks, doses >= 2)
    best = prsn.evaluate(crowd, ["oracle"], [group], [0]).ioip[0]
    everyone = expit(np.sqrt(crowd.graph.degree[group.targets]) - 1.2)
    assert best == pytest.approx(np.mean(everyone / expit(-1.2) - 1))


def test_overriding_effect_changes_labels_too(study, here):
    contrary = Study(world="parts.py:Contrary", experience=study.experience)
    assert np.array_equal(contrary.log.clicks, Study(beta=-10).log.clicks)
    mirrored, task = (Task(each, study.groups(items=1)[0]) for each in (contrary, study))
    assert (mirrored.truth.effects + task.truth.effects).count_nonzero() == 0


def test_a_study_is_built_from_parts(study):
    built = Study(world=study.world, log=study.log, experience=study.experience, solver=prsn.greedy)
    scores = (
        prsn.evaluate(each, ["counts", "oracle"], each.groups(items=2)) for each in (built, study)
    )
    pd.testing.assert_frame_equal(*scores)


def test_a_subclass_inherits_only_the_settings_that_it_left_alone(study):
    class Copy(prsn.NIRec):
        pass

    class Narrow(prsn.NIRec):
        def __init__(self):
            super().__init__(rate=0.05, epochs=1)

    users = np.arange(9)
    assert np.array_equal(study.model(Copy).own(users, 0), study.model("nirec").own(users, 0))
    assert study.model(Narrow).settings == study.model("nirec").settings | dict(rate=0.05, epochs=1)
    assert [*map(study.tuning, ["nirec", Copy, Fans])] == ["tuned", "inherited", "not tuned"]


def test_a_folder_and_frames_give_one_dataset(here, tables):
    ratings, trust = tables
    shuffled = prsn.Dataset(ratings.sample(frac=1, random_state=0), trust[::-1])
    assert Study("shop").data.digest == shuffled.digest
    assert prsn.Dataset(ratings.assign(rating=20 * ratings.rating), trust).digest == shuffled.digest
    assert prsn.Dataset(ratings, trust, "ciao").name != "ciao"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda r, t: (r.assign(rating=1), t), "ratings that differ"),
        (lambda r, t: (r[:40], t), "needs 30 of each"),
        (lambda r, t: (r, t + 1000), "No edge"),
    ],
)
def test_a_bad_dataset_is_refused(tables, change, cause):
    with pytest.raises(InputError, match=cause):
        prsn.Dataset(*change(*tables))


def test_the_commands_take_every_part(here):
    for part in "shop", "parts.py:Contrary", "parts.py:idle":
        assert "False" not in invoke(f"check {part}")
    output = invoke("run rq1 --dataset shop --methods none,nirec,oracle --items 3 --out a")
    assert "Not tuned: NIRec" in output
    plain = pd.read_csv("a/summary.csv").query("group_size == 25").set_index("method").ioip
    assert plain["oracle"] > plain["none"]
    flags = "--dataset shop --methods none,oracle --items 3 --group-size 25"
    invoke(f"run rq1 {flags} --solver parts.py:idle --out b")
    assert pd.read_csv("b/summary.csv").ioip.tolist() == [plain["none"]] * 2
    invoke(f"run rq1 {flags} --world parts.py:Contrary --out c")
    invoke("report b a c --out all")
    assert set(table(Path("all/paired.md")).method) == {"Oracle + idle"}
    apart = Path("all/ioip-2.md").read_text("utf-8")
    assert "Not paired with b, a, which differs in: world" in apart and "NIRec" not in apart
    assert invoke("--version").startswith("prsn 0.")


def test_tuning_gives_a_users_class_our_budget_and_the_run_uses_it(tmp_path):
    best = prsn.tune("prsn", tmp_path / "tuned", datasets=["village"], methods=[Fans])
    trials = pd.read_csv(tmp_path / "tuned" / "trials.csv")
    assert len(trials) == tuning.TRIALS and best.validation[0] < trials.validation[0] - 0.1
    assert (
        vars(Study(tuned=tmp_path / "tuned").model(Fans)).items()
        >= json.loads(best.settings[0]).items()
    )
    for name, tuned in ("a", tmp_path / "tuned"), ("b", None):
        prsn.run("rq1", tmp_path / name, **SMALL, methods=["none", Fans], tuned=tuned)
    prsn.report([tmp_path / "a", tmp_path / "b"], tmp_path / "report")
    for name in "ioip", "dtne", "equal-damage", "paired":
        caption = (tmp_path / "report" / f"{name}.md").read_text("utf-8").splitlines()[0]
        assert caption.endswith("Tuned on validation data: Fans. Not tuned: Fans (b).")
    with pytest.raises(InputError, match="not for filmtrust"):
        prsn.harness.record.read_chosen(tmp_path / "tuned", "filmtrust", "")
    with pytest.raises(InputError, match="nothing to tune"):
        prsn.tune("prsn", tmp_path / "other", datasets=["village"], methods=["counts"])


def test_a_new_method_is_paired_by_seed_with_an_earlier_run(tmp_path):
    ours = prsn.run("rq1", tmp_path / "new", **SMALL, methods=[Fans])
    theirs = prsn.run("rq1", tmp_path / "old", **SMALL, methods=["nirec"])
    prsn.report([tmp_path / "new", tmp_path / "old"], tmp_path / "report")
    lead = ours.ioip.to_numpy() - theirs.ioip.to_numpy()
    half = stats.ttest_1samp(lead, 0).confidence_interval().high - lead.mean()
    row = table(tmp_path / "report" / "paired.md").set_index("rival").loc["NIRec"]
    assert (row.seeds, row.IoIP) == ("2", f"{lead.mean():.3f} ± {half:.3f}")
    prsn.run("rq1", tmp_path / "fewer", **SMALL | {"items": 4}, methods=[Fans])
    written = prsn.report([tmp_path / "fewer", tmp_path / "old"], tmp_path / "apart")
    assert "number of groups" in (tmp_path / "apart" / "ioip-2.md").read_text("utf-8")
    assert not any(path.stem.startswith("paired") for path in written)


@pytest.mark.parametrize("model", ["mf", "lightgcn"])
def test_settings_for_a_beta_part_two_runs_only_if_both_ran_it(model):
    def run(name, rate, betas):
        chosen = {"penalty": 0, "mf": {"rate": 1}, "lightgcn": {"rate": 1}}
        chosen[f"{model}, beta 5"] = {"rate": rate}
        settings = dict(experiment="rq2", datasets=["village"], methods={}, items=5)
        rows = pd.DataFrame({"dataset": "village", "method": "sim-mf", "beta": betas})
        return Run(name, settings | {"tuned": {"village": chosen}}, [rows])

    first, narrow, wide = run("a", 2, [5, 10]), run("b", 3, [10]), run("c", 3, [5, 10])
    assert set(join([narrow, first])[0][0].method) == {"sim-mf"}
    assert differences([first], [narrow]) == []
    if model == "mf":
        assert set(join([narrow, first, wide])[0][0].method) == {"sim-mf", "Sim MF (c)"}
    else:
        assert differences([first], [wide]) == ["model of costs at beta 5"]


def test_results_of_the_first_recipe_open_whole_and_are_never_paired(tmp_path):
    stored = pd.read_csv(RELEASED / "results" / "summary.csv")
    pd.testing.assert_frame_equal(
        prsn.load_results(RELEASED / "results").summary[[*stored]], stored
    )
    prsn.run("rq1", tmp_path / "new", **SMALL, methods=[Fans])
    written = prsn.report([tmp_path / "new", RELEASED / "results"], tmp_path / "report")
    apart = (tmp_path / "report" / "ioip-2.md").read_text("utf-8")
    assert "recipe for worlds and logs" in apart and "NIRec" in apart
    assert not any(path.stem.startswith("paired") for path in written)


def test_a_run_is_set_beside_the_shipped_results(data, tmp_path):
    options = dict(datasets=["filmtrust"], seeds=[0, 1], group_sizes=[50], methods=[Fans])
    prsn.run("rq1", tmp_path / "new", **options)
    out = tmp_path / "new" / "report"
    prsn.report([tmp_path / "new", "shipped"])
    assert {"NIRec", "Bayes", "Oracle"} <= set(table(out / "paired.md").rival)
    assert set(table(out / "ioip.md").dataset) == {"FilmTrust"}
    assert "(ours)" not in (out / "ioip.md").read_text("utf-8")
    prsn.report([SHIPPED / "replay", "shipped"], out)  # the same world, with the authors' weights
    assert "NIRec (shipped)" in set(table(out / "equal-damage.md").method)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_latex_compiles(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    odd = type("[a_b] 50% & 名前^", (Fans,), {})
    prsn.run("rq1", tmp_path / "run", **SMALL, methods=["none", odd])
    for source in tmp_path / "run", "shipped":
        prsn.report(source, out := tmp_path / Path(source).name / "report")
        subprocess.run(["pdflatex", "-halt-on-error", "tables.tex"], cwd=out, check=True, input=b"")


def test_released_models_open():
    expected = json.loads((RELEASED / "expected.json").read_text())["predictions"]
    for name, values in expected.items():
        model = getattr(prsn, name).load(RELEASED / f"{name.lower()}.safetensors")
        assert [*model.own(np.arange(4), 1), *model.effect(np.arange(4), 1)] == pytest.approx(
            values
        )


def test_editing_a_class_in_a_notebook_changes_its_fingerprint():
    def define(source, padding=""):
        exec(
            padding + f"class Mine:\n    rate = 1\n    def own(self): return {source}", scope := {}
        )
        return fingerprint(scope["Mine"])

    assert define("[x for x in (1, 2)]") == define("[x for x in (1, 2)]", "\n\n")
    assert len({define(each) for each in ["1", "2", "self.a", "self.b"]}) == 4


class Noisy(World):
    def logits(self, log):
        return super().logits(log) + np.random.default_rng().normal(size=len(log))


class Peeking(World):
    def logits(self, log):
        return super().logits(log) + log.clicks


def show_everyone(problem, gammas):
    return np.ones((len(gammas), len(problem.shown)), bool)


def meddling(problem, gammas):
    problem.cost[:] = 0
    return np.tile(problem.shown, (len(gammas), 1))


@pytest.mark.parametrize(
    ("part", "rule"),
    [
        (Noisy, "same seed"),
        (Peeking, "read the clicks"),
        (show_everyone, "worse than changing nothing"),
        (meddling, "unchanged"),
        (lambda problem, gammas: problem.shown, "one plan per gamma"),
        (prsn.greedy, None),
        (Crowd, None),
        ("hidden-cause", None),
        ("two-hop", None),
    ],
)
def test_the_contracts_catch_faults(part, rule):
    failed = " ".join(prsn.check_method(part).query("not kept").rule)
    assert rule in failed if rule else not failed


@pytest.mark.parametrize("estimator", [prsn.NIRec, prsn.Bayes])
def test_the_advisor_plans_with_any_estimator(estimator):
    tables = prsn.example_tables()
    advisor = prsn.Advisor(tables["log"], tables["edges"], estimator=estimator)
    advice = advisor.plan("kettle", tables["targets"], 1)
    assert len(advice.plan) and advice.low < advice.extra_clicks < advice.high
    assert estimator.__name__ in advice.html()
