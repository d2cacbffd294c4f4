"""Figures of uplift against damage, with bands over seeds."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from prsn.harness.intervals import over_seeds
from prsn.harness.results import Results
from prsn.harness.style import LOOKS, dataset_label, draw_band, new_figure

PANEL_TITLES = {"group_size": "size {:g}", "beta": "β = {:g}", "threshold": "t = {:g}"}


def plot_curves(curves: pd.DataFrame, ax: Axes, by: str = "method") -> None:
    """Draw IoIP against the damage limit for each value of `by`, with 95% bands over seeds."""
    # Beyond the limit at which nobody spends more, every curve is flat.
    spent = curves.groupby("limit")["dtne"].sum()
    curves = curves[curves["limit"] <= max(spent.index[spent >= 0.995 * spent.max()][0], 1)]
    stats = over_seeds(curves, [by, "limit"], "ioip")
    for name in in_order(curves[by]):
        draw_band(ax, stats.xs(name), name)
    ax.axhline(0, color="0.85", linewidth=0.8, zorder=0)
    ax.set_xscale("symlog", linthresh=0.1, linscale=0.4)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.set(xlabel="Damage limit (DtNE)", ylabel="Uplift (IoIP)", xlim=(0, None))


def panels(results: Results, across: str, by: str = "method") -> Figure:
    """A row of curve panels for each dataset, with a panel for each value of `across`.

    `random` steering is left out: it falls so far that it would flatten the other curves.
    """
    curves = results.curves[results.curves["method"] != "random"]
    datasets = list(curves.groupby("dataset", observed=True))
    width = max((rows[across].nunique() for _, rows in datasets), default=1)
    figure = new_figure(max(6.4, min(10.5, 3.2 * width)), 2.5 * len(datasets) + 0.9)
    grid = figure.subplots(max(1, len(datasets)), width, squeeze=False, sharey="row")
    for axes, (dataset, rows) in zip(grid, datasets, strict=False):
        for ax, (value, panel) in zip(axes, rows.groupby(across), strict=False):
            plot_curves(panel, ax, by)
            ax.set_title(f"{dataset_label(dataset)}, {PANEL_TITLES[across].format(value)}")
            ax.set_ylabel(ax.get_ylabel() if ax is axes[0] else "")
            ax.set_xlabel(ax.get_xlabel() if dataset == datasets[-1][0] else "")
    shared_legend(figure, "Group adjusted by" if by == "adjuster" else None)
    return figure


def in_order(methods: Sequence[str] | pd.Series) -> list[str]:
    """The distinct methods in the order of the tables, with users' own methods last."""
    present = list(dict.fromkeys(methods))
    return [each for each in dict.fromkeys([*LOOKS, *present]) if each in present]


def shared_legend(figure: Figure, title: str | None) -> None:
    entries = {
        text: handle
        for ax in figure.axes
        for handle, text in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    columns = 5 if figure.get_figwidth() > 9 else 4
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, title=title)
