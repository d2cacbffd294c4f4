"""The DCCF paper's claims, and three of ours, judged on stored results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from prsn.harness.ledger import Cases, Claim, judge_claims
from prsn.harness.record import SHIPPED, read_record

CLASSIC = ["mf", "dmf"]
DECONFOUNDED = ["ipw-mf", "ipw-mf-loss", "dcf", "decrs", "hcr"]
CONDITIONS = {
    "sd1 truth": "SD1",
    "sd2 truth": "SD2",
    "coat randomised": "Coat",
    "amazon-scientific rand": "Amazon RAND",
    "amazon-scientific skew": "Amazon SKEW",
}
Effect = Callable[[pd.DataFrame], pd.Series]


def read_results(folder: Path | str = SHIPPED / "dccf") -> dict[str, pd.DataFrame]:
    """The tables of a run by name, with a column `scope` for the dataset and split."""
    read_record(folder)
    tables = {path.stem: pd.read_csv(path) for path in sorted(Path(folder).glob("*.csv"))}
    for table in tables.values():
        named = "dataset" in table
        table["scope"] = (
            (table["dataset"] + " " + table["split"]).map(CONDITIONS) if named else "SD1"
        )
    return tables


def strongest(scores: pd.DataFrame, methods: list[str]) -> pd.Series:
    """The per-seed scores of whichever of `methods` has the best mean."""
    return scores[scores[methods].mean().idxmax()]


# For each table: its score, the columns that spread it beside the seeds, and each claim's effect.
CLAIMS: list[tuple[str, str, list[str], dict[str, Effect]]] = [
    ("summary", "ndcg", ["method"], {
        "RQ1: DCCF beats the better of MF and DMF": lambda s: s["dccf"] - strongest(s, CLASSIC),
        "RQ1: DCCF beats every deconfounded baseline":
            lambda s: s["dccf"] - strongest(s, DECONFOUNDED),
        "RQ1: deconfounded models beat classic ones on average":
            lambda s: s[[*DECONFOUNDED, "dccf"]].mean(axis=1) - s[CLASSIC].mean(axis=1),
        "RQ2: ND trails the better of MF and DMF": lambda s: strongest(s, CLASSIC) - s["dccf-nd"],
        "RQ2: NS beats the better of MF and DMF": lambda s: s["dccf-ns"] - strongest(s, CLASSIC),
        "RQ2: DCCF beats ND and NS": lambda s: s["dccf"] - strongest(s, ["dccf-nd", "dccf-ns"]),
        "RQ4: Unbias beats Bias": lambda s: s["dccf"] - s["dccf-bias"],
        "RQ4: Bias beats Random and Uniform":
            lambda s: s["dccf-bias"] - strongest(s, ["dccf-random", "dccf-uniform"]),
        "Control: DCCF beats features only": lambda s: s["dccf"] - s["features-only"],
    }),
    ("samples", "ndcg", ["method", "samples"], {
        "RQ3: 20 sampled items beat none": lambda s: s["dccf", 20] - s["dccf", 0],
        "RQ4: with Uniform exposure, sampling hurts":
            lambda s: s["dccf-uniform", 0] - s["dccf-uniform", 10],
    }),
    ("confounding", "spearman", ["method", "confounding"], {
        "Control: DCCF's lead over features only grows with confounding":
            lambda s: (s["dccf"] - s["features-only"]).pipe(lambda lead: lead[2] - lead[0]),
    }),
    ("front_door", "rmse", ["estimate", "alignment", "rounds"], {
        "Ours: the fitted front door has less error than the naive estimate":
            lambda s: s["naive", 0, 60] - s["front-door", 0, 60],
    }),
]  # fmt: skip


def dccf_ledger(results_dir: Path | str = SHIPPED / "dccf") -> pd.DataFrame:
    """One row of the ledger for each claim and dataset that the run covers.

    Effects are differences paired by seed: in nDCG@5, except where `CLAIMS` names another score.
    """
    tables, scopes = read_results(results_dir), list(CONDITIONS.values())

    def cases(name: str, score: str, spread: list[str], effect: Effect, scope: str) -> Cases:
        rows = tables[name][tables[name]["scope"].str.startswith(scope)]
        return {"": effect(rows.pivot_table(score, "seed", spread))}

    claims = [
        Claim("", f"DCCF {text}", scopes, partial(cases, name, score, spread, effect))
        for name, score, spread, effects in CLAIMS
        for text, effect in effects.items()
    ]
    drop = partial(
        cases,
        "summary",
        "ndcg",
        ["split", "method"],
        lambda s: (s["rand"] - s["skew"]).mean(axis=1),
    )
    claims.append(Claim("", "DCCF RQ1: scores are lower on SKEW than on RAND", ["Amazon"], drop))
    judged = judge_claims(claims, {scope: scope for scope in [*scopes, "Amazon"]})
    return judged.reindex(columns=["claim", "scope", "effect", "low", "high", "verdict"])
