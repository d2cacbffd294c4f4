"""Judging a paper's claims on results over seeds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from prsn.harness.intervals import judge

Cases = Mapping[str, pd.Series]  # for each case by name, an effect for each seed


class Claim(NamedTuple):
    """`cases` takes one scope's results, and raises KeyError if they lack what it needs."""

    part: str
    text: str
    scopes: Sequence[str]
    cases: Callable[[Any], Cases]


def judge_claims(claims: Iterable[Claim], results: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each claim and scope that the results can speak to.

    Each case has an effect that should be positive. A claim holds if every case holds, and fails
    if any fails. The row shows the weakest case, with its 95% interval.
    """
    rows = []
    for part, text, scopes, cases in claims:
        for scope in scopes:
            try:
                effects = cases(results[scope]).items()
            except KeyError:
                continue
            judged = [judge(text, scope, each.dropna()) | {"case": at} for at, each in effects]
            failed = [each for each in judged if each["verdict"] == "fails"]
            weakest = min(
                failed or judged, key=lambda each: (each["verdict"] == "holds", each["effect"])
            )
            held = sum(each["verdict"] == "holds" for each in judged)
            rows.append({"part": part, **weakest, "cases_holding": f"{held} of {len(judged)}"})
    return pd.DataFrame(rows)
