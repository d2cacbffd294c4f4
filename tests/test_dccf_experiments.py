"""The DCCF grid, its ledger and its report."""

from dataclasses import replace
from functools import partial

import pandas as pd
import pytest

import prsn
from prsn.dccf.methods import METHODS
from prsn.dccf.worlds import ConfoundedWorld
from prsn.errors import InputError
from prsn.harness.grid import Grid
from prsn.io.files import write_json
from prsn.papers import dccf_case
from prsn.papers import dccf_runs as dccf
from prsn.papers.dccf_claims import CLAIMS, dccf_ledger, read_results
from prsn.papers.dccf_report import report_dccf


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr(dccf_case, "BASE", replace(dccf.BASE, passes=1, checks=1))
    monkeypatch.setattr(dccf, "WIDTHS", [2, 3])
    monkeypatch.setattr(dccf, "TRIALS", [(0.01, p, w) for p in (0.005, 0.05) for w in (2, 3)])
    monkeypatch.setattr(dccf_case, "ConfoundedWorld", partial(ConfoundedWorld, shape=(8, 200)))
    yield {"datasets": ["sd1"], "device": "cpu"}
    dccf_case._data.cache_clear()
    dccf_case._fitted.cache_clear()


def test_tune_run_resume_and_report(tiny, tmp_path, monkeypatch):
    trials = prsn.tune("dccf", tmp_path / "tune", **tiny)
    assert set(trials.groupby("method").size()) == {len(dccf.TRIALS)}

    def run(seed):
        grid = Grid(
            tmp_path / "run", seeds=[seed], methods=["mf", "dccf"], tuned=tmp_path / "tune", **tiny
        )
        return dccf.run_dccf(grid)

    summary = run(3)
    assert summary[dccf_case.KEYS].to_numpy().tolist() == [
        ["sd1", "truth", 3, m] for m in ["mf", "dccf"]
    ]
    sweep = pd.read_csv(tmp_path / "run/confounding.csv")
    assert sweep.query("method == 'mf'")["spearman"].nunique() == 3

    monkeypatch.setattr(dccf, "score", lambda **_: 1 / 0)  # a finished run computes nothing
    pd.testing.assert_frame_equal(run(3), summary)
    with pytest.raises(InputError, match=r"other settings \(seeds\)"):
        run(4)
    report_dccf(tmp_path / "run", tmp_path / "report")
    assert f"{summary['ndcg'][1]:.3f}" in (tmp_path / "report/dccf-ndcg.md").read_text()


@pytest.mark.parametrize("bad", [{"datasets": ["ciao"]}, {"methods": ["nirec"]}, {"seeds": [-1]}])
def test_bad_filters_are_refused_before_any_work(bad, tmp_path):
    with pytest.raises(InputError, match=str(*next(iter(bad.values())))):
        prsn.run("dccf", tmp_path / "run", **bad)
    assert not (tmp_path / "run").exists()


def test_claims_are_paired_differences_against_the_strongest_rival(tmp_path):
    scores = {"mf": 0.1, "dmf": 0.2, "dccf": 0.25, "features-only": 0.3}
    rows = [
        ("sd1", "truth", seed, method, score + seed / 10)
        for method, score in scores.items()
        for seed in range(3)
    ]
    pd.DataFrame(rows, columns=[*dccf_case.KEYS, "ndcg"]).to_csv(
        tmp_path / "summary.csv", index=False
    )
    write_json({"format": 1, "settings": {}}, tmp_path / "run.json")
    claims = dccf_ledger(tmp_path)
    assert claims["effect"].tolist() == pytest.approx([0.05, -0.05])
    assert claims["verdict"].tolist() == ["holds", "fails"]


def test_shipped_results_cover_every_method_and_claim_with_five_seeds():
    summary = read_results()["summary"]
    assert set(summary["method"]) == set(METHODS) and summary["scope"].nunique() == 5
    assert set(summary.groupby(["scope", "method"]).size()) == {5}
    assert dccf_ledger()["claim"].nunique() == sum(len(row[-1]) for row in CLAIMS) + 1


@pytest.mark.parametrize("method", ["mf", "dccf"])
def test_a_recomputed_fit_matches_the_stored_one(method):
    results = read_results()
    stored = results["summary"].set_index(dccf_case.KEYS).loc["sd1", "truth", 0, method]
    fresh = dccf_case.score(dccf._case(results["tuning"], "sd1", "truth", 0, method), "cpu")
    # Rounding moves these by about 0.0001. Ignoring exposure, or halving the samples, moves 0.005.
    scores = ["ndcg", "spearman"]
    assert fresh[scores].iloc[0].tolist() == pytest.approx(stored[scores].tolist(), abs=0.002)
