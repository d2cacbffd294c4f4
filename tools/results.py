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

run = partial(prsn.run, seeds=[0, 1, 2, 3, 4])
OURS, PLANNERS = ["bayes", "hops", "oracle"], ["repeat", "fixed", "adaptive"]
RUNS = {
    "replay": prsn.replay,
    "prsn/paper": partial(run, "paper", datasets=["ciao"]),
    "prsn/paper-filmtrust": partial(run, "paper", datasets=["filmtrust"]),
    "prsn/paper-epinions": partial(run, "paper", datasets=["epinions"]),
    "prsn/release": partial(run, "rq1", datasets=["ciao-release"], group_sizes=[50]),
    "prsn/sensitivity": partial(run, "sensitivity", datasets=["ciao"]),
    "prsn/sensitivity-sparse": partial(run, "sensitivity", datasets=["filmtrust", "epinions"]),
    "prsn/bayes": partial(run, "rq1", methods=["bayes"], group_sizes=[50]),
    "prsn/bayes-release": partial(
        run, "rq1", datasets=["ciao-release"], methods=["bayes"], group_sizes=[50]
    ),
    **{
        f"borrowed/{name}": partial(
            run,
            "rq1",
            datasets=[name],
            methods=["nirec"],
            group_sizes=[50],
            tuned={"nirec": tuned(name)["nirec, beta 5"]},
        )
        for name in ("ciao", "epinions")
    },
    "stress": partial(run, "stress"),
    "hops/main": partial(run, "hops"),
    "rounds/main": partial(run, "rounds"),
    **{
        f"hops/{world}": partial(run, "hops", methods=OURS, world=world)
        for world in ["two-hop", *(name for name in VARIANTS if name.startswith("cascade-"))]
    },
    **{
        f"rounds/{world}": partial(run, "rounds", methods=PLANNERS, world=world)
        for world in VARIANTS
        if world.startswith("rounds-")
    },
    "sampled": partial(
        run,
        "stress",
        datasets=["filmtrust", "epinions"],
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
