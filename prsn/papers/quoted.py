"""Comparisons over seeds: ours beside the paper's, and methods at equal damage."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from prsn.harness.figures import in_order, shared_legend
from prsn.harness.intervals import over_seeds
from prsn.harness.methods import BASELINES
from prsn.harness.record import SHIPPED
from prsn.harness.results import Results
from prsn.harness.style import dataset_label, line, new_figure

EQUAL_LIMITS = 2, 10, 50
CELL = ["dataset", "group_size", "method"]


def quoted_table() -> pd.DataFrame:
    """The paper's main table (Pan et al., 2024), as printed: IoIP and DtNE at gamma = 0."""
    return pd.read_csv(SHIPPED / "quoted-table2.csv")


def beside_paper(results: Results, measure: str = "ioip") -> pd.DataFrame:
    """Each cell of the main table: our mean, low and high, and the `paper`'s value if it has one.

    `differs` marks a quoted value that lies outside our interval.
    """
    ours = over_seeds(results.where(group_size=None).summary, CELL, measure).reset_index()
    quoted = quoted_table().set_index(CELL)[measure]
    cells = ours[CELL].assign(dataset=ours["dataset"].str.removesuffix("-release"))
    paper = quoted.reindex(pd.MultiIndex.from_frame(cells)).to_numpy()
    return ours.assign(paper=paper, differs=(paper < ours["low"]) | (paper > ours["high"]))


def at_equal_damage(results: Results, limits: Sequence[float] = EQUAL_LIMITS) -> pd.DataFrame:
    """IoIP of groups of 50 when every method has the same damage limit for each group.

    Adds NIRec's lead over the baseline with the best mean, paired by seed.
    """
    keys = ["dataset", "limit", "method"]
    rows = results.where().curves[lambda curves: curves["limit"].isin(limits)]
    frames = [rows]
    for (dataset, limit), each in rows.groupby(["dataset", "limit"], observed=True):
        wide = each.pivot(index="seed", columns="method", values="ioip")
        rivals = wide.columns.intersection(BASELINES)
        if "nirec" in wide and len(rivals):
            lead = (wide["nirec"] - wide[wide[rivals].mean().idxmax()]).to_frame("ioip")
            frames.append(lead.assign(dataset=dataset, limit=limit, method="NIRec − best baseline"))
    return over_seeds(pd.concat(frames), keys, "ioip").reset_index()


def against_paper(compared: pd.DataFrame) -> Figure:
    """Our IoIP against the paper's, from `beside_paper`: a point per method and group size."""
    datasets = list(compared.groupby("dataset"))
    figure = new_figure(max(6.4, 3.3 * len(datasets)), 4.2)
    axes = figure.subplots(1, len(datasets), squeeze=False)[0]
    for ax, (dataset, rows) in zip(axes, datasets, strict=True):
        for method in in_order(rows["method"]):
            points, style = rows[rows["method"] == method], line(method)
            style |= {"linestyle": "", "marker": "x" if method.startswith("direct") else "o"}
            error = (points["high"] - points["mean"]).fillna(0)
            ax.errorbar(points["paper"], points["mean"], error, markersize=4, **style)
        ax.axline((rows["paper"].mean(),) * 2, slope=1, color="0.8", linewidth=0.8, zorder=0)
        ax.set(title=dataset_label(dataset), xlabel="IoIP quoted from the paper")
    axes[0].set_ylabel("Our IoIP")
    shared_legend(figure, None)
    return figure
