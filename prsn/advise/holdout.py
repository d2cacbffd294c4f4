"""A randomised test of a plan, which needs none of the model's assumptions about confounding."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri, stdtrit

from prsn.advise.advice import Advice
from prsn.advise.report import FORMAT
from prsn.advise.trial import Power, power
from prsn.arrays import Ints
from prsn.errors import InputError
from prsn.io.layout import Layout
from prsn.io.reading import Source, read_table


def assign_arms(reach: csr_array, rng: np.random.Generator) -> tuple[Ints, np.ndarray, np.ndarray]:
    """Toss a coin for each cluster. Returns the targets' clusters and arms, and the changes' arms.

    `reach` is targets by changes. A target cannot be held out alone, since a change made for
    another target may reach them too, so a cluster is all that shared changes tie together.
    """
    count, cluster = connected_components(block_array([[None, reach], [reach.T, None]]))
    arm, n_targets = rng.choice(["treat", "control"], count)[cluster], reach.shape[0]
    return cluster[:n_targets], arm[:n_targets], arm[n_targets:]


def holdout_power(trial: pd.DataFrame) -> Power:
    """The chance that the 90% interval lies above zero, if the model's predictions are right."""
    chances = trial[["today", "planned"]].to_numpy()
    error = np.sqrt(2 * np.sum(chances * (1 - chances)))
    gain = float(np.diff(chances).sum())
    alone = power(gain, error, len(trial), stdtrit(_freedom(trial["cluster"].value_counts()), 0.95))
    return alone._replace(needed=power(gain, error, len(trial), ndtri(0.95)).needed)


def analyse_holdout(
    outcomes: Source, plans: Sequence[Advice | Path | str], *, layout: Layout | None = None
) -> pd.DataFrame:
    """Estimate the extra clicks that the whole plans are worth, from a trial of half of them.

    ::

        estimate = predicted gain + 2 Σ_treated surprise − 2 Σ_control surprise

    A cluster's surprise is its clicks less the clicks predicted for its arm. A fair coin chose
    the arms, so the estimate is unbiased however wrong the predictions are. A target without an
    outcome is taken to be as surprising as the others, which is fair if it went missing by chance.

    Args:
        outcomes: The trial's log, with columns user, item and clicked.
        plans: Results of `Advisor.plan`, or their folders. No item may be in two of them.
        layout: Other column names, a separator or an encoding.

    Returns:
        One row, with predicted, extra_clicks, low and high (a 90% interval), the clusters and
        targets that had outcomes, and the number of targets `missing`.
    """
    parts = [part for part in map(_targets, plans) if len(part)]
    if not parts:
        raise InputError("These plans offer no trial: they change nothing, or form one cluster.")
    trial = pd.concat(parts, ignore_index=True)
    if trial["item"].nunique() < sum(part["item"].nunique() for part in parts):
        raise InputError("Give one plan for each item.")
    table = read_table(outcomes, "outcomes", ["user", "item", "clicked"], layout=layout)
    table = replace(table, cells=table.cells[table.text("clicked").str.strip() != ""])
    keys = [table.ids("user").to_numpy(), table.ids("item").to_numpy()]
    clicks = pd.Series(table.flags("clicked"), dtype=float).groupby(keys).max()
    clicked = clicks.reindex(pd.MultiIndex.from_frame(trial[["user", "item"]])).to_numpy()
    treated, known = trial["arm"] == "treat", ~np.isnan(clicked)
    surprise = np.where(treated, clicked - trial["planned"], trial["today"] - clicked)
    by_cluster = trial.assign(pull=2 * surprise)[known].groupby(["item", "cluster"])["pull"]
    sizes, predicted = by_cluster.size(), (trial["planned"] - trial["today"]).sum()
    if len(sizes) < 2:
        user, item = trial[["user", "item"]].iloc[np.argmin(known)]
        raise InputError(
            f"{table.name} has outcomes for fewer than two clusters. It needs the targets' rows, "
            f"such as {user!r} with the item {item!r}. Pool a small trial with other items' plans."
        )
    pulls = by_cluster.sum() / known.mean()
    estimate = predicted + pulls.sum()
    margin = stdtrit(_freedom(sizes), 0.95) * np.sqrt((pulls**2).sum())
    return pd.DataFrame(
        {
            "predicted": [predicted],
            "extra_clicks": estimate,
            "low": estimate - margin,
            "high": estimate + margin,
            "clusters": len(sizes),
            "targets": known.sum(),
            "missing": np.sum(~known),
        }
    )


def _freedom(sizes: pd.Series) -> float:
    """A few large clusters count as a few."""
    return sizes.sum() ** 2 / (sizes**2).sum()


def _targets(plan: Advice | Path | str) -> pd.DataFrame:
    if isinstance(plan, Advice):
        return plan.holdout.assign(item=plan.holdout.get("item", plan.item))
    try:
        report = json.loads((Path(plan) / "report.json").read_text(encoding="utf-8"))
        if report["format"] == FORMAT:
            holdout = pd.DataFrame(report["holdout"])
            return holdout.assign(item=holdout.get("item", report["item"]))
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{plan} has no report.json that this version of prsn steer wrote.")
