"""The results that ship with the package are complete, and still what the code computes."""

import json

import pandas as pd
import pytest

import prsn
from prsn.harness.datasets import tuned
from prsn.harness.methods import MODELS, PAPER_METHODS, at_beta
from prsn.harness.record import SHIPPED, read_record
from prsn.harness.tuning import TRIALS
from prsn.papers.claims import CLAIMS
from prsn.papers.questions import PAPER_DATASETS

METHODS = [*PAPER_METHODS, "bayes"]


def test_a_recomputed_cell_matches_the_stored_one(data, tmp_path):
    options = dict(datasets=["filmtrust"], methods=METHODS, group_sizes=[50], device="cpu")
    fresh = prsn.run("rq1", tmp_path, **options).set_index("method")
    stored = prsn.load_results().where(dataset="filmtrust", seed=0).summary.set_index("method")
    for method in METHODS:
        # Trained weights vary a little between machines, and a sampler's path varies more.
        slack = {"oracle": 0.0005, "bayes": 0.015}.get(method, 0.005)
        assert fresh["ioip"][method] == pytest.approx(stored["ioip"][method], abs=slack), method
        assert fresh["dtne"][method] == pytest.approx(stored["dtne"][method], rel=0.08), method


def test_stored_runs_used_the_shipped_settings():
    for folder in (SHIPPED / "prsn").iterdir():
        recorded, summary = read_record(folder)["settings"]["tuned"], prsn.load_results(folder)[0]
        for dataset, beta in set(zip(summary["dataset"], summary["beta"], strict=True)):
            used, shipped = at_beta(recorded[dataset], beta), at_beta(tuned(dataset), beta)
            assert all(used.get(key) == shipped.get(key) for key in ["penalty", *MODELS]), folder
    hops = read_record(SHIPPED / "hops" / "main")["settings"]["tuned"]["ciao"]
    assert hops.items() >= tuned("ciao").items()


def test_no_tuned_setting_lies_on_the_edge_of_what_was_tried():
    trials = pd.read_csv(SHIPPED / "tuning" / "trials.csv").query("model != 'penalty'")
    for (dataset, model), rows in trials.groupby(["dataset", "model"]):
        tried = pd.DataFrame(map(json.loads, rows["settings"])).select_dtypes("number")
        best = tried.iloc[rows["validation"].argmin()]
        assert best.to_dict().items() <= tuned(dataset)[model].items()
        inside = (tried.min() < best) & (best < tried.max()) | (tried.nunique() == 1)
        inside["layers"] = best.get("layers", 0) < 8  # one is the fewest there can be: none is MF
        assert len(tried) == TRIALS and inside.all(), (dataset, model)


def test_the_stored_results_cover_the_paper():
    results = prsn.load_results()
    rq1 = results.where(dataset=PAPER_DATASETS, group_size=None).summary
    seeds = rq1.groupby(["dataset", "group_size", "method"])["seed"].apply(sorted)
    assert seeds.tolist() == [[0, 1, 2, 3, 4]] * 3 * (4 * len(PAPER_METHODS) + 1)  # bayes: size 50
    claimed = {(claim.text, scope) for claim in CLAIMS for scope in claim.scopes}
    ledger = prsn.ledger(results)
    assert set(zip(ledger["claim"], ledger["scope"], strict=True)) == claimed


def test_the_report_on_the_shipped_results(tmp_path):
    names = {path.name for path in prsn.report(out=tmp_path)}
    tables = ["datasets", "ioip", "dtne", "equal-damage", "sensitivity", "claims"]
    assert names >= {f"{name}.{suffix}" for name in tables for suffix in ("md", "tex")}
    assert names >= {"rq1.png", "rq2.png", "rq3.png", "rq4.png", "against-paper.png"}
    assert "[0.059]" in (tmp_path / "ioip.md").read_text("utf-8")
    assert all(path.read_text("utf-8").isascii() for path in tmp_path.glob("*.tex"))
