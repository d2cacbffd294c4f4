"""The tables and figures of the experiments that compare worlds."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from prsn.harness.intervals import over_seeds
from prsn.harness.methods import BASELINES
from prsn.harness.record import SHIPPED
from prsn.harness.results import read_tables
from prsn.harness.style import ORANGE, label, line, new_figure, save_figure
from prsn.harness.tables import with_interval, write_table
from prsn.papers.stress import BUDGET, STRESS_MEASURES
from prsn.simulate.stress import WORLD_TITLES

BEST = "Best baseline"
HEADINGS = ["true extra clicks", "claimed", "damage", f"true, at damage {BUDGET:g}"]


def load_stress(folder: Path | str = SHIPPED / "stress") -> pd.DataFrame:
    """A run's summary, keeping of the paper's baselines only each world's best in hindsight."""
    return _best_baseline(read_tables(folder)[0])


def _best_baseline(summary: pd.DataFrame) -> pd.DataFrame:
    keys = ["dataset", "group_size", "world"]
    baseline = summary["method"].isin(BASELINES)
    means = summary[baseline].groupby([*keys, "method"], as_index=False)[STRESS_MEASURES].mean()
    ranked = means.sort_values(["extra_clicks", "damage"], ascending=[False, True])
    best = pd.MultiIndex.from_frame(ranked.drop_duplicates(keys)[[*keys, "method"]])
    kept = ~baseline | pd.MultiIndex.from_frame(summary[[*keys, "method"]]).isin(best)
    return summary.assign(method=summary["method"].mask(baseline, BEST))[kept]


def stress_table(summary: pd.DataFrame) -> pd.DataFrame:
    """Every measure with its interval over seeds, for one dataset and group size."""
    columns = {}
    for measure, heading in zip(STRESS_MEASURES, HEADINGS, strict=True):
        rows = over_seeds(summary, ["world", "method"], measure)
        columns[heading] = with_interval(rows, 1).where(rows["mean"].notna(), "–")
    return pd.DataFrame(columns).rename(index=WORLD_TITLES, level=0).rename(index=label, level=1)


def plot_stress(summary: pd.DataFrame) -> Figure:
    """Bars for the true extra clicks in each world, and rings for what was claimed."""
    means = summary.groupby(["method", "world"], sort=False)[STRESS_MEASURES].mean()
    worlds, methods = summary["world"].unique(), summary["method"].unique()
    figure = new_figure(7.4, 1.3 + 0.14 * len(worlds) * (len(methods) + 1))
    ax, height = figure.subplots(), 1 / (len(methods) + 1.5)
    for number, method in enumerate(methods):
        rows, style = means.loc[method].reindex(worlds), line(method)
        color = ORANGE if method == BEST else style["color"]
        y = np.arange(len(worlds)) + (number - (len(methods) - 1) / 2) * height
        ax.barh(y, rows["extra_clicks"], 0.85 * height, color=color, label=style["label"], lw=0)
        if method != "oracle":
            ax.scatter(rows["claimed"], y, 22, "white", edgecolors=color, linewidths=1.3, zorder=3)
    ax.scatter([], [], 22, "white", edgecolors="grey", linewidths=1.3, label="claimed")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(
        range(len(worlds)), [line(WORLD_TITLES.get(world, world))["label"] for world in worlds]
    )
    ax.set(xlabel="Extra clicks in a group, over changing nothing", ylim=(len(worlds) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=6, columnspacing=1.2, handletextpad=0.4)
    return figure


def load_worlds(experiment: str) -> pd.DataFrame:
    """The shipped summary of ``"hops"`` or ``"rounds"``, with every variant of its world."""
    folders = sorted((SHIPPED / experiment).iterdir(), key=lambda each: (each.name != "main", each))
    return pd.concat([read_tables(each)[0] for each in folders], ignore_index=True)


def plot_worlds(summary: pd.DataFrame) -> Figure:
    """A panel for each world, with each method's extra clicks and their interval over seeds."""
    stats = over_seeds(summary, ["world", "method"], "within_budget")
    worlds = summary["world"].unique()
    figure = new_figure(5.6, 0.5 + 0.4 * len(worlds) + 0.24 * len(stats))
    axes = figure.subplots(len(worlds), sharex=True, squeeze=False)[:, 0]
    for ax, world in zip(axes, worlds, strict=True):
        rows = stats.loc[world][::-1]
        colors, errors = [line(each)["color"] for each in rows.index], rows["high"] - rows["mean"]
        ax.barh([*map(label, rows.index)], rows["mean"], xerr=errors, color=colors, ecolor="0.45")
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_title(f"World: {world}", loc="left")
    ax.set_xlabel(f"True extra clicks within a damage of {BUDGET:g}")
    return figure


def report_stress(summary: pd.DataFrame, note: str, out: Path, suffix: str) -> None:
    """Write a table (.md, .tex) and a figure for each dataset and group size."""
    for (dataset, size), rows in _best_baseline(summary).groupby(["dataset", "group_size"]):
        stem = out / f"stress-{dataset}-{size}{suffix}"
        caption = f"Steering groups of {size} in the stress worlds, with 95% intervals over seeds."
        write_table(stress_table(rows).reset_index(), f"{caption} {note}", stem)
        save_figure(plot_stress(rows), f"{stem}.png")
