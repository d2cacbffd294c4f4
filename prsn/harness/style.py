"""One look for every figure: a colour-blind safe colour, a line and a name for each method."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prsn.io.files import atomic

# The Okabe-Ito palette, with a true red for its vermilion, which readers take for orange.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#C1121F"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#8C8C8C"

# A Direct baseline is the dashed twin of the Sim baseline on the same model.
LOOKS = {
    "none": ("No change", GREY, ":"),
    "random": ("Random", GREY, "-"),
    "direct-mf": ("Direct MF", ORANGE, "--"),
    "sim-mf": ("Sim MF", ORANGE, "-"),
    "direct-diffnet": ("Direct DiffNet", PURPLE, "--"),
    "sim-diffnet": ("Sim DiffNet", PURPLE, "-"),
    "direct-lightgcn": ("Direct LightGCN", SKY, "--"),
    "sim-lightgcn": ("Sim LightGCN", SKY, "-"),
    "nirec": ("NIRec", BLUE, "-"),
    "counts": ("Counts", GREEN, "-"),
    "bayes": ("Bayes", RED, "-"),
    "degree": ("Degree", GREY, "-"),
    "uplift": ("Uplift ranking", ORANGE, "-"),
    "gnn": ("Graph network", PURPLE, "-"),
    "hops": ("Hops", GREEN, "-"),
    "repeat": ("Repeat", SKY, "-"),
    "fixed": ("Fixed", BLUE, "-"),
    "adaptive": ("Adaptive", RED, "-"),
    "oracle": ("Oracle", BLACK, "-"),
    "popularity": ("Popularity", GREY, "-"),
    "item-knn": ("Item neighbours", BLACK, "-"),
    "ease": ("EASE", BLACK, "-"),
    "als": ("ALS", BLACK, "-"),
    "features-only": ("Features only", GREEN, "-"),
    "mf": ("MF", ORANGE, "-"),
    "biased-mf": ("Biased MF", ORANGE, "-"),
    "dmf": ("DMF", ORANGE, "-"),
    "ipw-mf": ("IPW-MF (score)", PURPLE, "-"),
    "ipw-mf-loss": ("IPW-MF (loss)", PURPLE, "-"),
    "dcf": ("DCF", PURPLE, "-"),
    "decrs": ("DecRS", PURPLE, "-"),
    "hcr": ("HCR", PURPLE, "-"),
    "dccf-nd": ("DCCF ND", SKY, "-"),
    "dccf-ns": ("DCCF NS", SKY, "-"),
    "dccf-random": ("DCCF Random", GREY, "-"),
    "dccf-uniform": ("DCCF Uniform", SKY, "-"),
    "dccf-bias": ("DCCF Bias", PURPLE, "-"),
    "dccf": ("DCCF", BLUE, "-"),
    "naive": ("Naive", ORANGE, "-"),
    "front-door": ("Front door", RED, "-"),
}


def label(method: str) -> str:
    return LOOKS[method][0] if method in LOOKS else method


def dataset_label(dataset: object) -> str:
    special = {name: name.capitalize() for name in ("ciao", "epinions", "village")}
    special |= {"filmtrust": "FilmTrust", "ciao-release": "Ciao release"}
    return special.get(str(dataset), str(dataset))


def line(method: str) -> dict[str, Any]:
    """Keywords for `Axes.plot`: label, color and linestyle. A user's own method is green."""
    name, color, dashes = LOOKS.get(method, (method.replace("$", r"\$"), GREEN, "-."))
    return {"label": name, "color": color, "linestyle": dashes}


def draw_band(ax: Axes, stats: pd.DataFrame, method: str, **look: Any) -> None:
    """A method's `mean` against the index, in a band from `low` to `high`."""
    x, style = stats.index.to_numpy(), line(method)
    mean, low, high = stats[["mean", "low", "high"]].to_numpy().T
    ax.plot(x, mean, linewidth=1.4, **style, **look)
    ax.fill_between(x, low, high, color=style["color"], alpha=0.15, lw=0)


def theme() -> dict[Any, Any]:
    """The book's matplotlib settings, for `matplotlib.rc_context`."""
    return {
        "axes.axisbelow": True,
        "axes.prop_cycle": mpl.rcsetup.cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY]),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 11,
        "figure.constrained_layout.use": True,
        "figure.dpi": 100,
        "figure.figsize": (6.4, 3.8),
        "font.sans-serif": ["DejaVu Sans"],
        "grid.color": "0.8",
        "legend.frameon": False,
        "patch.edgecolor": "white",
        "patch.force_edgecolor": True,
    }


def use_theme() -> None:
    """Apply the book's look to every later figure."""
    import matplotlib.pyplot as plt

    plt.close(plt.figure())  # starts a notebook's inline backend, which resets some settings
    mpl.rcParams.update(theme())


def new_figure(width: float, height: float) -> Figure:
    """A figure that needs no screen. A notebook shows it when it is a cell's last value."""
    return Figure((width, height), layout="constrained")


def save_figure(figure: Figure, path: Path | str) -> None:
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=130)
