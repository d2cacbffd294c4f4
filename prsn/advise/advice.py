"""The answer for one item or a campaign, and its files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from prsn.advise.report import plain, render, write_report
from prsn.advise.spillover import Spillover
from prsn.advise.trial import Power


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """What to do, what it should gain, and why that deserves trust or not."""

    item: str | None  #: as given, so None for a campaign
    items: list[str]  #: all that have targets
    cap: int | None  #: as given
    budget: float  #: as given
    verdict: str  #: ``"steer"``, or ``"no-evidence"`` with an empty plan
    reason: str  #: the grounds for the verdict, and for a plan that is empty or narrowed
    extra_clicks: float  #: expected among the targets, over today's exposures
    low: float  #: with `high`, a 90% interval for `extra_clicks`
    high: float  #: like the two before, 0 for an empty plan
    spent: float  #: the plan's total cost
    plan: pd.DataFrame  #: user, item (in a campaign), action, cost, gain, and the trial's arm
    frontier: pd.DataFrame  #: budget, spent, extra_clicks, low, high; up to twice the budget
    #: check, value, needed, finding, passed. For spillover the value is the best score over the
    #: score needed; for overlap, the share of targets within the range that the log supports.
    checks: pd.DataFrame
    spillover: Spillover  #: the test behind the verdict
    #: A row for each target in the trial, with user, cluster, arm, and the chance of a click today
    #: and as planned. A campaign adds the item. Empty if the targets form one cluster.
    holdout: pd.DataFrame
    experiment: pd.DataFrame  #: with ``"no-evidence"``, one to run, as in `Spillover`
    trial: Power | None  #: the power of the holdout or of the experiment, if either is offered
    notes: list[str]  #: anything else that the user should know
    counts: dict[str, int]  #: what was read, merged and dropped
    timed: bool  #: whether the log had times
    own_costs: bool  #: whether costs and today's exposures came from the user

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.summary()}"

    def summary(self) -> str:
        """What to do, in a sentence or two."""
        if self.plan.empty:
            return f"Change nothing. {self.reason}"
        shows = int(np.sum(self.plan["action"] == "show"))
        changes = (
            f"Across {len(self.items):,} items, add {shows:,} exposures of the targets' neighbours "
            "and withhold"
            if self.item is None
            else f"Show the item to {shows:,} of the targets' neighbours and withhold it from"
        )
        return (
            f"{changes} {len(self.plan) - shows:,}, spending {plain(self.spent)} of "
            f"{plain(self.budget)}. "
            f"Expect {self.extra_clicks:,.2f} extra clicks (90% interval {self.low:,.2f} to "
            f"{self.high:,.2f})."
        )

    def html(self) -> str:
        """The report, as one page that loads nothing else."""
        return render("steer.html", self)

    def write(self, out: Path | str) -> None:
        """Write plan.csv, both reports and any experiment.csv: all, or leave the earlier ones."""
        write_report(Path(out), self, self.item or self.items, plan=self.plan)
