import json
import subprocess
import sys
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy import stats

import prsn
from prsn.errors import InputError
from prsn.harness import datasets, tuning
from prsn.harness.intervals import interval, judge
from prsn.harness.methods import BASELINES
from prsn.harness.results import MAIN, Results, curves
from prsn.harness.tables import latex, markdown

SMALL = dict(datasets=["village"], seeds=[0, 1], methods=["nirec", "oracle"], items=5)
FLAGS = ["--dataset", "village", "--seeds", "0,1", "--methods", "nirec,oracle", "--items", "5"]
OWN_METHOD = """
import numpy as np

class Fans:
    def fit(self, log, graph, *, seed, device):
        rows = log.split == 0
        self.graph = graph
        self.keen = np.bincount(log.users[rows], log.clicks[rows] - 0.5, log.n_users) / 10

    def own(self, users, item):
        return self.keen[users]

    def effect(self, edges, item):
        return self.keen[self.graph.neighbors[edges]]
"""


def command(*words):
    return [sys.executable, "-m", "prsn", *map(str, words)]


def groups_of(folder):
    return pd.read_parquet(folder / "groups.parquet")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    prsn.run("rq1", folder, **SMALL, device="cpu")
    return folder


def test_the_result_files(unbroken):
    keys = ["dataset", "seed", "beta", "threshold", "group_size", "method"]
    groups, summary = groups_of(unbroken), pd.read_csv(unbroken / "summary.csv")
    assert len(groups) == 2 * 4 * 2 * 5 * 91
    means = groups[groups["gamma"] == 0].groupby(keys, sort=False)[["ioip", "dtne"]].mean()
    assert summary[["ioip", "dtne"]].to_numpy() == pytest.approx(means.to_numpy(), rel=1e-5)
    record = json.loads((unbroken / "run.json").read_text())
    assert record.keys() >= {"format", "settings", "versions", "device", "seconds"}


def test_a_killed_run_resumes_to_the_same_result(unbroken, tmp_path):
    words = command("run", "rq1", *FLAGS, "--device", "cpu", "--out", tmp_path)
    with subprocess.Popen(words) as process:
        while process.poll() is None and not list(tmp_path.glob("cells/[!.]*")):
            time.sleep(0.005)
        process.kill()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cells/[!.]*")}
    assert 0 < len(finished) < 8
    subprocess.run(words, check=True, capture_output=True)
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    pd.testing.assert_frame_equal(groups_of(tmp_path), groups_of(unbroken), check_exact=True)


def test_the_same_grid_runs_on_a_dask_cluster(unbroken, tmp_path):
    cluster = dict(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with Client(**cluster) as client, joblib.parallel_config("dask"):
        summary = prsn.run("rq1", tmp_path, **SMALL, device="cpu", jobs=-1)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    expected = pd.read_csv(unbroken / "summary.csv")
    assert summary["ioip"].to_numpy() == pytest.approx(expected["ioip"].to_numpy(), abs=0.02)


def test_other_folders_are_never_mixed_in(unbroken, tmp_path, monkeypatch):
    before = (unbroken / "summary.csv").read_bytes()
    with pytest.raises(InputError, match=r"other settings \(items\)"):
        prsn.run("rq1", unbroken, **SMALL | {"items": 6}, device="cpu")
    assert (unbroken / "summary.csv").read_bytes() == before
    monkeypatch.setattr("prsn.harness.record._code_digest", lambda: "edited")
    with pytest.raises(InputError, match="prsn's code"):
        prsn.run("rq1", unbroken, **SMALL, device="cpu")
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        prsn.run("rq1", tmp_path, **SMALL)


def test_a_users_method_lands_in_the_tables_and_its_file_is_a_setting(tmp_path):
    file, out = tmp_path / "mine.py", tmp_path / "out"
    file.write_text(OWN_METHOD)
    options = SMALL | {"methods": ["none", f"{file}:Fans"], "group_sizes": [50]}
    summary = prsn.run("rq1", out, **options).set_index(["seed", "method"])
    assert summary.loc[(0, "Fans"), "dtne"] > 0
    prsn.report(out)
    assert "| Fans |" in (out / "report" / "ioip.md").read_text()
    file.write_text(OWN_METHOD.replace("/ 10", "/ 5"))
    with pytest.raises(InputError, match=r"other settings \(methods\)"):
        prsn.run("rq1", out, **options)


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("", "", None),
        ("log.split == 0", "log.split >= 0", "test rows"),
        ("self.keen[users]", "self.keen[users][:, None]", "one number per user"),
        ("/ 10", "* np.random.random()", "same seed"),
        ("/ 10", "+ getattr(self, 'keen', 0)", "forgets"),
    ],
)
def test_the_contract_catches_faults(tmp_path, old, new, broken):
    (tmp_path / "mine.py").write_text(OWN_METHOD.replace(old, new))
    rules = prsn.check_method(f"{tmp_path / 'mine.py'}:Fans")
    failed = " ".join(rules.loc[~rules["kept"], "rule"])
    assert broken in failed if broken else not failed


def test_a_curve_takes_the_largest_damage_within_the_limit_whatever_its_uplift():
    sweeps = {"dtne": [5, 2, 0, 3, 1, 0], "ioip": [0.1, 0.9, 0, 0.3, 0.2, -0.2]}
    groups = pd.DataFrame({"method": "m", "group": [0, 0, 0, 1, 1, 1], **sweeps})
    curve = curves(groups, [0, 2, 5])
    assert curve["ioip"].tolist() == pytest.approx([-0.1, 0.55, 0.2])
    assert curve["dtne"].tolist() == [0, 1.5, 4]


def test_intervals_and_verdicts():
    values = np.array([0.3, 0.1, 0.25, 0.2])
    assert interval(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    cases = [values, -values, values - 0.2, values[:1]]
    assert [judge("", "", each)["verdict"] for each in cases] == [
        "holds",
        "fails",
        *["unclear"] * 2,
    ]


@pytest.mark.parametrize(("lead", "verdict"), [(0.01, "holds"), (-0.01, "fails"), (0, "unclear")])
def test_the_ledger_pairs_seeds_and_shows_the_weakest_case(lead, verdict):
    main = MAIN | dict(dataset="ciao", dtne=1)
    rows = []
    for seed, luck in enumerate([-0.5, 0, 0.5]):
        for size in (1, 50, 75, 100):
            for method in [*BASELINES, "nirec"]:
                gap = lead + luck / 1000 if (method, size) == ("sim-mf", 75) else 0.2
                ioip = luck - gap * (method != "nirec")
                rows.append(main | dict(seed=seed, group_size=size, method=method, ioip=ioip))
    summary = pd.DataFrame(rows)
    first = prsn.ledger(Results(summary, summary.assign(limit=0))).iloc[0]
    assert (first["verdict"], first["case"]) == (verdict, "sim-mf, size 75")


def test_names_stay_text_in_tables():
    table = pd.DataFrame({"method": ["a|<b>_$"]})
    assert r"| a\|\<b\>\_\$ |" in markdown(table)
    assert r"\_\$" in latex(table)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["data", "netflix"], "Unknown dataset 'netflix'"),
        (["run", "rq9", "--out", "x"], "Unknown experiment 'rq9'"),
        (["run", "rq1", "--seeds", "a", "--out", "x"], "--seeds takes whole numbers"),
        (["report", "nowhere"], "not a results folder"),
    ],
)
def test_bad_input_gives_one_message(tmp_path, words, cause):
    done = subprocess.run(command(*words), capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_help_loads_no_heavy_library():
    script = "import sys, prsn.cli; print(sys.modules.keys() & {'torch', 'numba', 'pandas'})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert all(getattr(prsn, name).__name__ == name for name in prsn.__all__)


def test_tuning_gives_each_model_the_same_trials_and_keeps_the_best(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "SCAN", tuning.SCAN[:1])
    monkeypatch.setattr(datasets, "PENALTIES", [1e-5, 1e-4])
    prsn.tune("prsn", tmp_path, datasets="village", betas=[1], trials=2)
    chosen = json.loads((tmp_path / "chosen.json").read_text())["village"]
    for model, trials in pd.read_csv(tmp_path / "trials.csv").groupby("model"):
        assert trials["settings"].nunique() == 2
        assert chosen[model] == json.loads(trials.sort_values("validation")["settings"].iloc[0])
    for beta, key in {1: "mf, beta 1", 10: "mf", 7: "mf"}.items():
        assert prsn.Study("village", beta=beta, tuned=tmp_path).model("mf").settings == chosen[key]


def test_the_search_leaves_its_opening_scan_for_an_optimum_beyond_it():
    def loss(each):
        return np.log(each["rate"] / 0.0003) ** 2 + np.log(each["decay"] / 20) ** 2

    scan, space = tuning.SCAN, dict.fromkeys(["rate", "decay"], tuning.UNBOUNDED)
    tried = tuning.search(loss, scan, space, tuning.TRIALS)
    assert min(value for _, value in tried[: len(scan)]) > 9 > 0.5 > min(v for _, v in tried)


def test_every_dataset_has_statistics(data):
    table = prsn.statistics("coat", "amazon-scientific", "sd2", "ciao-release")
    assert table.loc["coat"].dropna().tolist() == [290, 300, 290 * 24]
    assert table["users"].tolist()[1:] == [2928, 500, len(prsn.load_ratings("ciao").graph.degree)]


def test_the_demo(tmp_path):
    ioip = prsn.demo(tmp_path).set_index("method")["ioip"]
    assert ioip["oracle"] == ioip.max() > ioip["none"]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
