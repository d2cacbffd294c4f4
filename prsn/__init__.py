"""Causal recommendation: steering through neighbours, and front-door deconfounding."""

import os

from prsn._exports import exports

# Idle threads spin for milliseconds by default, so two busy processes starve each other's threads.
# torch and NumPy read these when they load.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # the base-2 logarithm of a count of cycles

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "errors": "InputError",
        "io.layout": "Layout",
        "network.graph": "Graph",
        "network.log": "Log",
        "network.protocols": "Estimator",
        "network.prediction": "accuracy",
        "simulate.world": "World",
        "estimators.mf": "MF",
        "estimators.propagation": "LightGCN DiffNet",
        "estimators.nirec": "NIRec",
        "estimators.bayes": "Bayes",
        "solve.cost": "Experience",
        "solve.problem": "Problem Solver",
        "solve.greedy": "greedy",
        "solve.budget": "best_plan frontier",
        "solve.exact": "certify",
        "harness.public": "load_ratings",
        "harness.datasets": "Dataset",
        "harness.study": "Study",
        "harness.evaluate": "evaluate",
        "harness.contract": "check_method",
        "harness.results": "load_results",
        "advise.spillover": "spillover Spillover",
        "advise.advisor": "Advisor",
        "advise.advice": "Advice",
        "advise.holdout": "analyse_holdout",
        "dccf.lists": "rank",
        "dccf.recommenders": "DCCF",
        "papers.sizes": "statistics",
        "papers.catalog": "run replay tune",
        "papers.claims": "ledger",
        "papers.demo": "demo",
        "papers.report": "report",
        "teaching.example": "example_tables",
    },
)
