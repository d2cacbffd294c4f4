"""`prsn demo`: the whole pipeline on `village`, ending in a table and a figure."""

from pathlib import Path

import matplotlib as mpl
import pandas as pd

from prsn.harness.figures import plot_curves
from prsn.harness.grid import Grid
from prsn.harness.results import load_results
from prsn.harness.style import new_figure, save_figure, theme
from prsn.papers.questions import run_paper


def demo(out: Path | str = "out/demo", *, progress: bool = False) -> pd.DataFrame:
    """Simulate, train and steer groups of 50. Writes `curves.png`, and returns the summary.

    Args:
        out: The folder for the run and its figure.
        progress: Show progress bars.
    """
    summary = run_paper(Grid(Path(out), ["village"], group_sizes=[50], progress=progress), "rq1")
    curves = load_results(out).curves
    with mpl.rc_context(theme()):
        figure = new_figure(7.5, 4)
        ax = figure.subplots()
        plot_curves(curves[curves["method"] != "random"], ax)
        ax.set_title("Steering groups of 50 in the village")
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        save_figure(figure, Path(out) / "curves.png")
    return summary
