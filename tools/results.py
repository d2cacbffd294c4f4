"""Recompute the PRSN results that ship with the package: python tools/results.py WORK [NAME...]

Runs go to WORK/NAME and resume there. Only their summaries and curves are copied into the package.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import prsn
from prsn.beyond import VARIANTS
from prsn.harness.datasets import tuned
from prsn.harness.figures import plot_curves
from prsn.harness.record import SHIPPED
from prsn.harness.style import new_figure, save_figure, use_theme

FIVE = [0, 1, 2, 3, 4]
OURS, PLANNERS = ["bayes", "hops", "oracle"], ["repeat", "fixed", "adaptive"]
RUNS = {
    "replay": prsn.replay,
    "prsn/paper": partial(prsn.run, "paper", datasets=["ciao"], seeds=FIVE),
    "prsn/paper-filmtrust": partial(prsn.run, "paper", datasets=["filmtrust"], seeds=FIVE),
    "prsn/paper-epinions": partial(prsn.run, "paper", datasets=["epinions"], seeds=FIVE),
    "prsn/release": partial(
        prsn.run, "rq1", datasets=["ciao-release"], seeds=FIVE, group_sizes=[50]
    ),
    "prsn/sensitivity": partial(prsn.run, "sensitivity", datasets=["ciao"], seeds=FIVE),
    "prsn/sensitivity-sparse": partial(
        prsn.run, "sensitivity", datasets=["filmtrust", "epinions"], seeds=FIVE
    ),
    "prsn/bayes": partial(prsn.run, "rq1", seeds=FIVE, methods=["bayes"], group_sizes=[50]),
    "prsn/bayes-release": partial(
        prsn.run, "rq1", datasets=["ciao-release"], seeds=FIVE, methods=["bayes"], group_sizes=[50]
    ),
    **{
        f"borrowed/{name}": partial(
            prsn.run,
            "rq1",
            datasets=[name],
            seeds=FIVE,
            methods=["nirec"],
            group_sizes=[50],
            tuned={"nirec": tuned(name)["nirec, beta 5"]},
        )
        for name in ("ciao", "epinions")
    },
    "stress": partial(prsn.run, "stress", seeds=FIVE),
    "hops/main": partial(prsn.run, "hops", seeds=FIVE),
    "rounds/main": partial(prsn.run, "rounds", seeds=FIVE),
    **{
        f"hops/{world}": partial(prsn.run, "hops", seeds=FIVE, methods=OURS, world=world)
        for world in ["two-hop", *(name for name in VARIANTS if name.startswith("cascade-"))]
    },
    **{
        f"rounds/{world}": partial(prsn.run, "rounds", seeds=FIVE, methods=PLANNERS, world=world)
        for world in VARIANTS
        if world.startswith("rounds-")
    },
    "sampled": partial(
        prsn.run,
        "stress",
        datasets=["filmtrust", "epinions"],
        seeds=FIVE,
        methods=["sim-lightgcn", "nirec", "bayes", "oracle"],
        world="sampled",
    ),
}


def draw_readme_figure() -> None:
    methods = ["none", "sim-lightgcn", "nirec", "bayes", "oracle"]
    use_theme()
    ax = new_figure(6.4, 3.6).subplots()
    plot_curves(prsn.load_results().where(dataset="ciao-release", method=methods).curves, ax)
    ax.set_title("Steering groups of 50 in the authors' own world")
    ax.legend()
    save_figure(ax.figure, Path(__file__).parents[1] / "book" / "_static" / "headline.png")


if __name__ == "__main__":
    for name in sys.argv[2:] or RUNS:
        work = Path(sys.argv[1]) / name
        RUNS[name](work, progress=sys.stderr.isatty())
        leave = shutil.ignore_patterns("cells", "groups.parquet", "report", ".*")
        shutil.copytree(work, SHIPPED / name, ignore=leave, dirs_exist_ok=True)
    draw_readme_figure()
