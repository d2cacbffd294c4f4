"""Figures and tables of the DCCF experiments, from stored results."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prsn.harness.intervals import over_seeds
from prsn.harness.style import draw_band, label, line, new_figure, save_figure
from prsn.harness.tables import with_interval, write_table
from prsn.papers.dccf_claims import dccf_ledger, read_results

TUNED = "Every method but Popularity was tuned alike; DCCF's exposure variants take its settings."
AXES = {
    "ndcg": "nDCG@5",
    "spearman": "Rank correlation with the truth",
    "rmse": "Root mean squared error",
    "bias_kept": "Share of the confounding bias kept",
    "samples": "Sampled items, $n$",
    "confounding": r"Confounding strength, $\kappa$",
    "rounds": "Logged rounds per user",
}


def score_table(summary: pd.DataFrame, score: str = "ndcg") -> pd.DataFrame:
    """Methods by datasets: the mean over seeds, ± half its 95% interval."""
    stats = over_seeds(summary.dropna(subset=score), ["method", "scope"], score)
    table = with_interval(stats).unstack(fill_value="")
    table = table.reindex(index=stats.index.unique("method"), columns=stats.index.unique("scope"))
    return table.rename(index=label).rename_axis(index=None, columns=None)


def plot_comparison(summary: pd.DataFrame, figure: Figure) -> None:
    """nDCG@5 with its interval, in one panel for each dataset."""
    summary = summary[~summary["method"].isin(["dccf-random", "dccf-uniform", "dccf-bias"])]
    panels = figure.subplots(1, max(1, summary["scope"].nunique()), sharey=True, squeeze=False)[0]
    for ax, (scope, part) in zip(panels, summary.groupby("scope", sort=False), strict=False):
        for method, row in over_seeds(part, ["method"], "ndcg").iterrows():
            name, color = label(str(method)), line(str(method))["color"]
            ax.errorbar(row["mean"], name, xerr=row["high"] - row["mean"], fmt="o", color=color)
        ax.set(title=scope, xlabel=AXES["ndcg"])
        ax.grid(axis="y", alpha=0.4)
    panels[0].invert_yaxis()


def plot_sweep(table: pd.DataFrame, x: str, y: str, ax: Axes, title: str = "") -> None:
    """One line for each method, with a band for the 95% interval over seeds."""
    for name, part in table.groupby("method" if "method" in table else "estimate", sort=False):
        draw_band(ax, over_seeds(part, [x], y).sort_index(), str(name), marker="o", markersize=4)
    ax.set(xlabel=AXES[x], ylabel=AXES[y], title=title, xticks=sorted(table[x].unique()))
    ax.legend(fontsize="small")


def report_dccf(results_dir: Path | str, out_dir: Path | str) -> None:
    """Write a run's tables, as Markdown and LaTeX, and its figures."""
    results, out = read_results(results_dir), Path(out_dir)
    claims = dccf_ledger(results_dir).round(3)
    write_table(
        claims, f"Claims about DCCF, with 95% intervals over seeds. {TUNED}", out / "dccf-claims"
    )
    if "summary" in results:
        for score in ["ndcg", "recall", "precision"]:
            table = score_table(results["summary"], score).reset_index(names="method")
            write_table(
                table, f"Test {score} at 5, with 95% intervals. {TUNED}", out / f"dccf-{score}"
            )
        plot_comparison(results["summary"], figure := new_figure(10, 4))
        save_figure(figure, out / "dccf-comparison.png")
    for name, x, y, by in [
        ("samples", "samples", "ndcg", "scope"),
        ("confounding", "confounding", "spearman", "scope"),
        ("front_door", "rounds", "rmse", "alignment"),
    ]:
        if name in results:
            parts, figure = results[name].groupby(by, sort=False), new_figure(9, 3.8)
            for at, (key, part) in enumerate(parts, 1):
                title = str(key) if by == "scope" else f"SD1, {by} {key}"
                plot_sweep(part, x, y, figure.add_subplot(1, len(parts), at), title)
            save_figure(figure, out / f"dccf-{name}.png")
