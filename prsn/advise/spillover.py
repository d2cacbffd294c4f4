"""Do neighbours move each other, and by how much? The question that comes before any plan."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from prsn.advise.direction import by_direction
from prsn.advise.finding import MEAN, Finding
from prsn.advise.inputs import Records, read_records
from prsn.advise.order import by_order
from prsn.advise.randomised import by_coins
from prsn.advise.regression import MIN_ROWS, Regression, Slope
from prsn.advise.report import points, render, write_report
from prsn.advise.sample import Sample
from prsn.advise.trial import Power, design_experiment
from prsn.arrays import Floats
from prsn.errors import require_seed
from prsn.io.layout import Layout
from prsn.io.reading import Source
from prsn.network.log import TRAIN

NEW_ITEM = "new-item"
CURVE_POINTS = 12
NOT_RANDOMISED = (
    "The log has propensities but no row with shown = 0, so it is not an experiment: it does not "
    "say who could have been shown an item and was not. It was read as an ordinary log."
)


@dataclass(frozen=True, eq=False, repr=False)
class Spillover:
    """Whether showing an item to a user's neighbours changes the user's chance of clicking it."""

    verdict: str  #: ``"spillover"``, ``"no-evidence"`` or ``"confounded"``
    reason: str  #: the verdict's grounds, in words
    #: The change in the chance of a click from one more exposed neighbour, so that 0.02 is two
    #: points, averaged over the ties whose exposure could have gone either way.
    #: Like `low` and `high`, it is None if the log cannot say.
    effect: float | None
    low: float | None  #: with `high`, a 90% interval for `effect`
    high: float | None  #: see `low`
    #: The end of that interval that is farthest from zero; None with ``"spillover"``. With
    #: ``"confounded"`` it comes from the raw slope, and only sizes the experiment.
    hiding: float | None
    association: float | None  #: the raw slope of clicks in exposed neighbours, within items
    design: str  #: the comparison behind the estimate
    #: Columns role (test or pattern), name, z, needed and found, which is z ≥ needed. A test that
    #: counts an effect in either direction gives the size of z, without its sign.
    statistics: pd.DataFrame
    split: pd.DataFrame  #: slope, low and high, for neighbours who clicked and who did not
    curve: pd.DataFrame  #: rows and click_rate, for each number of exposed `neighbors`
    experiment: pd.DataFrame  #: user, item, shown, propensity, clicked; empty with ``"spillover"``
    trial: Power | None  #: the power of that experiment
    notes: list[str]  #: anything else that the user should know
    counts: dict[str, int]  #: what was read, merged and dropped

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.summary()}"

    def summary(self) -> str:
        """The reason, the effect and what could be hiding."""
        sentences = [self.reason]
        if self.effect is not None and self.low is not None and self.high is not None:
            sentences.append(
                f"One more exposed neighbour changes the chance of a click by {points(self.effect)}"
                f" points on average (90% interval {points(self.low)} to {points(self.high)})."
            )
        if self.verdict == "confounded":
            sentences.append("This log sets no limit on the true effect.")
        elif self.hiding is not None:
            size = f"as large as {points(self.hiding)} points for each neighbour"
            size = "of any size" if self.hiding >= 1 else size
            sentences.append(f"An effect {size} could still be hiding.")
        return " ".join(sentences)

    def html(self) -> str:
        """The report, as one page that loads nothing else."""
        return render("spillover.html", self)

    def write(self, out: Path | str) -> None:
        """Write report.json, report.html and any experiment.csv: all, or leave the earlier ones."""
        write_report(Path(out), self, None)


class Examination(NamedTuple):
    """A result that has no experiment yet, and what a plan needs from the test."""

    result: Spillover
    finding: Finding
    dose: Floats  #: the exposed neighbours of each row that has an outcome


def spillover(
    log: Source,
    edges: Source,
    *,
    ties: str | None = None,
    layout: Layout | None = None,
    seed: int = 0,
) -> Spillover:
    """Test whether neighbours' exposure moves clicks, and measure the effect.

    Args:
        log: A file or DataFrame with columns user, item and clicked. It may have time, and for an
            experiment shown, propensity and cluster.
        edges: Columns user and neighbor. The user is influenced by the neighbour.
        ties: ``"mutual"`` if every edge also runs the other way. With ``"one-way"``, an edge
            runs only as it is listed. That is the default, unless no edge has its reverse.
        layout: Other column names, a separator or an encoding, for both tables.
        seed: Fixes the coins of the experiment that is offered. The verdict does not depend on it.

    >>> tables = prsn.example_tables()
    >>> prsn.spillover(tables["log"], tables["edges"]).verdict
    'spillover'
    """
    require_seed(seed)
    records = read_records(log, edges, layout or Layout(), ties)
    result = examine(records).result
    if result.hiding is None:
        return result
    everyone = np.ones(len(records.users), bool)
    experiment, trial = design_experiment(records, NEW_ITEM, everyone, result.hiding, seed)
    return replace(result, experiment=experiment, trial=trial)


def examine(records: Records) -> Examination:
    """Apply the strongest design that the log allows, and describe the log."""
    log, sample = records.log, Sample(records.log, records.graph)
    if records.coins:
        finding = by_coins(sample, *records.coins)
    else:
        finding = by_direction(sample) if log.times is None else by_order(sample)
    known, verdict = log.split == TRAIN, finding.verdict
    clicks, dose, clicked = (c[known] for c in (log.clicks, sample.dose, sample.clicked_dose))

    groups = sample.groups[known]
    del sample

    def raw_slope(column: Floats, *controls: Floats) -> Slope:
        fit = Regression(clicks, [log.items[known]], controls, [groups])
        return fit.slope(fit.net(column))

    raw, measured = raw_slope(dose), verdict != "confounded" and finding.effect.error >= 0
    ends = finding.interval
    if verdict == "confounded":
        ends = replace(finding, effect=raw, doubt=finding.effect).interval
    sides = raw_slope(clicked, dose - clicked), raw_slope(dose - clicked, clicked)
    split = pd.DataFrame([(s.value, *s.interval) for s in sides], columns=["slope", "low", "high"])
    split.insert(0, "neighbor", ["clicked", "did not click"])
    statistics = [
        (role, *each, each.found)
        for role, found in [("test", finding.tests), ("pattern", finding.patterns)]
        for each in found
    ]
    result = Spillover(
        verdict,
        _reason(finding),
        effect=float(np.clip(finding.effect.value, -1, 1)) if measured else None,
        low=ends[0] if measured else None,
        high=ends[1] if measured else None,
        hiding=None if verdict == "spillover" else max(map(abs, ends)),
        association=None if np.isnan(raw.value) else raw.value,
        design=finding.design,
        statistics=pd.DataFrame(statistics, columns=["role", "name", "z", "needed", "found"]),
        split=split,
        curve=_curve(dose, clicks),
        experiment=pd.DataFrame(columns=["user", "item", "shown", "propensity", "clicked"]),
        trial=None,
        notes=[NOT_RANDOMISED] * ("propensity" in records.columns and not records.coins),
        counts=records.counts,
    )
    return Examination(result, finding, dose)


def _reason(finding: Finding) -> str:
    if finding.verdict == "confounded":
        return finding.obstacle
    if finding.verdict == "no-evidence":
        if np.isnan(finding.effect.error):
            return "Too few rows have a neighbour whose exposure could have gone either way."
        return "Clicks do not depend on neighbours' exposure by more than chance could explain."
    if max(finding.tests, key=lambda test: test.z - test.needed).name == MEAN:
        more = "more" if finding.effect.value > 0 else "less"
        return f"Users click {more} when their neighbours have been shown the item."
    return "Neighbours who are shown an item pass on what they think of it."


def _curve(dose: Floats, clicks: Floats) -> pd.DataFrame:
    """Each point holds the rows from its number of `neighbors` up to the next point's."""
    top = np.sort(dose)[-min(MIN_ROWS, len(dose))]
    steps = np.arange(CURVE_POINTS)
    widening = (top - dose.min()) * (steps / steps[-1]) ** 2
    levels = np.minimum(dose.min() + np.maximum(steps, widening.round()), top).astype(int)
    level = levels[np.searchsorted(levels, dose, "right") - 1]
    rows = np.bincount(level)
    seen = np.flatnonzero(rows)
    rates = np.bincount(level, clicks)[seen] / rows[seen]
    return pd.DataFrame({"neighbors": seen, "rows": rows[seen], "click_rate": rates})
