"""The ledger: each claim of the PRSN paper's experiments as a check on the results."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from prsn.harness.ledger import Cases, Claim, judge_claims
from prsn.harness.methods import BASELINES
from prsn.harness.results import Results
from prsn.papers.questions import VARIANTS

ALL, CIAO, SPARSE = ["ciao", "epinions", "filmtrust"], ["ciao"], ["epinions", "filmtrust"]
CHECKED_LIMITS = [1, 2, 5, 10, 20, 50, 100]
SIMILAR = 0.02  # our reading of "comparable" IoIP
STEADY = 0.1  # our line for a result that does not depend on a choice
BASELINE_MODELS = ["mf", "diffnet", "lightgcn"]
STRONG = 10, 20, 30


class View:
    """One dataset's results. Calling it gives a value per seed, so differences are paired."""

    def __init__(self, results: Results, dataset: str) -> None:
        self.results, self.dataset = results, dataset
        self.sizes = [1, 25, 50, 75] if dataset == "filmtrust" else [1, 50, 75, 100]
        self._selected: dict[str, tuple[pd.DataFrame, Any]] = {}

    def __call__(
        self, method: str, limit: float | None = None, measure: str = "ioip", **where: Any
    ) -> pd.Series:
        """The measure at gamma = 0, or within a damage limit. Raises KeyError if it was not run."""
        if str(where) not in self._selected:
            summary, curves = self.results.where(**{"dataset": self.dataset, **where})
            rows = pd.concat([summary.assign(limit=np.inf), curves])
            places = rows.groupby(["method", "limit"]).indices
            self._selected[str(where)] = rows.set_index("seed"), places
        rows, places = self._selected[str(where)]
        return rows[measure].iloc[places[method, np.inf if limit is None else limit]]


def ledger(results: Results) -> pd.DataFrame:
    """One row per claim and dataset, for the claims that the results can speak to.

    A claim covers many cases. It holds if every case holds, and fails if any fails. The row shows
    the weakest case, with its 95% interval.

    Args:
        results: From `load_results`.

    Returns:
        The paper's `part`, the `claim`, its dataset or `scope`, and the `verdict`. Then the weakest
        `case`, its `effect` from `low` to `high`, and the count of `cases_holding`.
    """
    return judge_claims(CLAIMS, {dataset: View(results, dataset) for dataset in ALL})


def _lead(at: View, one: str, other: str, *what: Any, **where: Any) -> pd.Series:
    return at(one, *what, **where) - at(other, *what, **where)


def _adjusted(at: View, better: list[str], worse: list[str]) -> Cases:
    return {
        f"{one} over {other}, t {t}": at("nirec", threshold=t, adjuster=one)
        - at("nirec", threshold=t, adjuster=other)
        for t, one, other in product((0, -1), better, worse)
    }


def _steady(at: View, method: str) -> Cases:
    moves = {name: at(method, **each._asdict()) - at(method) for name, each in VARIANTS.items()}
    return {name: STEADY - move.abs() for name, move in moves.items()}


def _share_positive(at: View) -> pd.Series:
    cells = [at(m, group_size=size) > 0 for size, m in product(at.sizes, [*BASELINES, "nirec"])]
    return pd.concat(cells, axis=1).mean(axis=1)


CLAIMS = [
    Claim("RQ1", "NIRec beats every baseline at every group size", ALL, lambda at: {
        f"{rival}, size {size}": _lead(at, "nirec", rival, group_size=size)
        for size, rival in product(at.sizes, BASELINES)
    }),
    Claim("RQ1", "DiffNet is the best baseline on the dense network, the worst on sparse ones", ALL,
          lambda at: {
        f"{how}-{rival}, size {size}": (1 if at.dataset == "ciao" else -1)
        * _lead(at, f"{how}-diffnet", f"{how}-{rival}", group_size=size)
        for size, how, rival in product(at.sizes, ["direct", "sim"], ["mf", "lightgcn"])
    }),
    Claim("RQ1", f"Direct and Sim reach a comparable IoIP (within {SIMILAR})", ALL, lambda at: {
        f"{model}, size {size}":
            SIMILAR - _lead(at, f"direct-{model}", f"sim-{model}", group_size=size).abs()
        for size, model in product(at.sizes, BASELINE_MODELS)
    }),
    Claim("RQ1", "Direct does more damage than Sim", ALL, lambda at: {
        f"{model}, size {size}":
            _lead(at, f"direct-{model}", f"sim-{model}", measure="dtne", group_size=size)
        for size, model in product(at.sizes, BASELINE_MODELS)
    }),
    Claim("RQ1", "Without steering, a group's IoIP is negative", ALL, lambda at: {
        f"size {size}": -at("none", group_size=size) for size in at.sizes[1:]
    }),
    Claim("RQ1", "NIRec beats every baseline at every damage limit", ALL, lambda at: {
        f"{rival}, size {size}, limit {limit}": _lead(at, "nirec", rival, limit, group_size=size)
        for size, rival, limit in product(at.sizes, BASELINES, CHECKED_LIMITS)
    }),
    Claim("RQ1", "NIRec beats changing nothing at every damage limit", ALL, lambda at: {
        f"size {size}, limit {limit}":
            at("nirec", limit, group_size=size) - at("none", group_size=size)
        for size, limit in product(at.sizes, CHECKED_LIMITS)
    }),
    Claim("RQ2", "At a suitable damage limit, NIRec's IoIP is positive for every beta", CIAO,
          lambda at: {
        f"beta {beta}": max(
            (at("nirec", limit, beta=beta) for limit in [*CHECKED_LIMITS, None]), key=pd.Series.mean
        )
        for beta in (1, 5, *STRONG)
    }),
    Claim("RQ2", "Every baseline's IoIP is negative from beta 10 up", CIAO, lambda at: {
        f"{rival}, beta {beta}": -at(rival, beta=beta) for beta, rival in product(STRONG, BASELINES)
    }),
    Claim("RQ2", "NIRec beats every baseline from beta 5 up", CIAO, lambda at: {
        f"{rival}, beta {beta}": _lead(at, "nirec", rival, beta=beta)
        for beta, rival in product((5, *STRONG), BASELINES)
    }),
    Claim("RQ2", "At beta 1, Direct DiffNet beats NIRec", CIAO, lambda at: {
        "beta 1": _lead(at, "direct-diffnet", "nirec", beta=1)
    }),
    Claim("RQ3", "Every method's IoIP falls with the threshold", CIAO, lambda at: {
        f"{method}, t {t} to {t - 1}": at(method, threshold=t) - at(method, threshold=t - 1)
        for t, method in product((1, 0), [*BASELINES, "nirec", "oracle"])
    }),
    Claim("RQ3", "At t = −1, IoIP is negative at every damage limit, Oracle aside", CIAO,
          lambda at: {
        f"{method}, limit {limit or 'none'}": -at(method, limit, threshold=-1)
        for method, limit in product([*BASELINES, "nirec"], [*CHECKED_LIMITS, None])
    }),
    Claim("RQ3", "NIRec beats every baseline at t = 0 and t = −1", CIAO, lambda at: {
        f"{rival}, t {t}": _lead(at, "nirec", rival, threshold=t)
        for t, rival in product((0, -1), BASELINES)
    }),
    Claim("RQ4", "Any adjustment of the group raises NIRec's IoIP", CIAO,
          lambda at: _adjusted(at, ["random", *BASELINES, "nirec", "oracle"], ["none"])),
    Claim("RQ4", "Adjusting by any method beats adjusting at random", CIAO,
          lambda at: _adjusted(at, [*BASELINES, "nirec", "oracle"], ["random"])),
    Claim("RQ4", "NIRec adjusts better than every baseline", CIAO,
          lambda at: _adjusted(at, ["nirec"], BASELINES)),
    Claim("Appendix", "On sparse networks IoIP is often positive (in over half the table)", SPARSE,
          lambda at: {"share of cells − ½": _share_positive(at) - 0.5}),
    Claim("Appendix", "Groups on sparse networks harm themselves less than on Ciao", SPARSE,
          lambda at: {
        f"size {size}": at("none", group_size=size) - at("none", group_size=size, dataset="ciao")
        for size in (50, 75)
    }),
    Claim("Unstated", f"The first fit's decay and seed move Oracle's IoIP by under {STEADY}", ALL,
          lambda at: _steady(at, "oracle")),
    Claim("Unstated", f"The first fit's decay and seed move NIRec's IoIP by under {STEADY}", ALL,
          lambda at: _steady(at, "nirec")),
    Claim("Unstated", "NIRec beats every baseline whatever the first fit's decay and seed", ALL,
          lambda at: {
        f"{rival}, {name}": _lead(at, "nirec", rival, **VARIANTS[name]._asdict())
        for name, rival in product(VARIANTS, BASELINES)
    }),
]  # fmt: skip
