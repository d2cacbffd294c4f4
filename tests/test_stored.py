"""The results that ship with the package are complete, and still what the code computes."""

import pytest

import prsn
from prsn.harness.datasets import tuned
from prsn.harness.methods import PAPER_METHODS
from prsn.harness.record import SHIPPED, read_record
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
        for dataset, settings in read_record(folder)["settings"]["tuned"].items():
            assert settings == tuned(dataset), folder.name


def test_the_stored_results_cover_the_paper():
    results = prsn.load_results()
    rq1 = results.where(dataset=PAPER_DATASETS, group_size=None).summary
    seeds = rq1.groupby(["dataset", "group_size", "method"])["seed"].apply(sorted)
    assert seeds.tolist() == [[0, 1, 2, 3, 4]] * (3 * 4 * len(METHODS))
    assert len(prsn.ledger(results)) == sum(len(datasets) for _, _, datasets, _ in CLAIMS)


def test_the_report_on_the_shipped_results(tmp_path):
    names = {path.name for path in prsn.report(out=tmp_path)}
    tables = ["datasets", "ioip", "dtne", "equal-damage", "sensitivity", "claims"]
    assert names >= {f"{name}.{suffix}" for name in tables for suffix in ("md", "tex")}
    assert names >= {"rq1.png", "rq2.png", "rq3.png", "rq4.png", "against-paper.png"}
    assert "[0.059]" in (tmp_path / "ioip.md").read_text("utf-8")
    assert all(path.read_text("utf-8").isascii() for path in tmp_path.glob("*.tex"))
