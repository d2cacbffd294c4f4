"""The commands that run and report experiments."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import prsn
from prsn.cli.options import Device, names
from prsn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Out = Annotated[Path, Option(help="The folder for results. Repeat a command to resume it.")]
Datasets = Annotated[str | None, Option("--dataset", help="Names or folders, with commas.")]
Methods = Annotated[str | None, Option(help="Methods, such as nirec,oracle,mine.py:MyMethod.")]
Sizes = Annotated[str | None, Option(help="Group sizes, such as 1,50.")]
Items = Annotated[int | None, Option(help="Steer only the first N groups.")]
WorldName = Annotated[str | None, Option(help="A world's name, or your own as file.py:Class.")]
Jobs = Annotated[int, Option(help="Processes that run cells at once.")]


def demo(out: Out = Path("out/demo")) -> None:
    """Run the whole pipeline on a small generated network."""
    summary = prsn.demo(out, progress=sys.stderr.isatty())
    print("Steering groups of 50 in the village, with no limit on damage.")
    print(
        "ioip: mean relative rise in the targets' click probability. dtne: damage to neighbours.\n"
    )
    _show(summary[["method", "ioip", "dtne", "validation_auc"]])
    print(f"\nUplift against damage: {out / 'curves.png'}")


def data(name: Annotated[str, Argument(help="A dataset, such as ciao or coat.")]) -> None:
    """Fetch a dataset and print its statistics."""
    _show(prsn.statistics(*names(name) or [name]).reset_index(names="dataset"))


def replay(
    out: Out, methods: Methods = None, group_size: Sizes = None, items: Items = None
) -> None:
    """Replay the paper's Ciao table from the authors' world, groups and weights."""
    summary = prsn.replay(
        out,
        methods=names(methods),
        group_sizes=_numbers(group_size, "--group-size"),
        items=items,
        progress=sys.stderr.isatty(),
    )
    _show_summary(summary, out)


def run(
    experiment: Annotated[
        str, Argument(help="rq1, rq2, rq3, rq4, paper, sensitivity, stress, hops, rounds or dccf.")
    ],
    out: Out,
    datasets: Datasets = None,
    seeds: Annotated[str | None, Option(help="Seeds, such as 0,1.")] = None,
    methods: Methods = None,
    group_size: Sizes = None,
    items: Items = None,
    device: Device = "auto",
    jobs: Jobs = 1,
    world: WorldName = None,
    solver: Annotated[str | None, Option(help="Your own solver, as file.py:Name.")] = None,
    tuned: Annotated[Path | None, Option(help="A folder that prsn tune wrote.")] = None,
) -> None:
    """Run an experiment from the raw data to its results."""
    summary = prsn.run(
        experiment,
        out,
        datasets=names(datasets),
        seeds=_numbers(seeds, "--seeds"),
        methods=names(methods),
        group_sizes=_numbers(group_size, "--group-size"),
        items=items,
        device=device,
        jobs=jobs,
        world=world,
        solver=solver,
        tuned=tuned,
        progress=sys.stderr.isatty(),
    )
    _show_summary(summary, out)


def tune(
    out: Out,
    paper: Annotated[str, Argument(help="Whose models to tune: prsn or dccf.")] = "prsn",
    datasets: Datasets = None,
    methods: Annotated[str | None, Option(help="Such as nirec,mine.py:MyMethod.")] = None,
    betas: Annotated[str | None, Option(help="Tune for each, such as 1,5,10,20,30.")] = None,
    trials: Annotated[int | None, Option(help="Fits for each method: 40, or as few as 12.")] = None,
    world: WorldName = None,
    device: Device = "auto",
    jobs: Jobs = 1,
) -> None:
    """Choose hyper-parameters on validation data, with the same budget for every method."""
    options: dict[str, Any] = dict(datasets=names(datasets), methods=names(methods))
    options |= dict(world=world, device=device) | ({} if trials is None else {"trials": trials})
    options |= dict(betas=_numbers(betas, "--betas"), jobs=jobs, progress=sys.stderr.isatty())
    _show_summary(prsn.tune(paper, out, **options), out)


def report(
    folders: Annotated[
        list[str] | None, Argument(help="Results. The word shipped, the default, stands for ours.")
    ] = None,
    out: Annotated[Path | None, Option(help="By default the first folder's report.")] = None,
) -> None:
    """Write tables (Markdown and LaTeX) and figures from stored results."""
    print(*prsn.report(folders, out), sep="\n")


def check(part: Annotated[str, Argument(help="file.py:Name, or a dataset's folder.")]) -> None:
    """Check that your own estimator, world, solver or dataset keeps the contract."""
    rules = prsn.check_method(part)
    _show(rules)
    raise Exit(0 if rules["kept"].all() else 1)


def _numbers(text: str | None, flag: str) -> list[int]:
    try:
        return [int(name) for name in names(text)]
    except ValueError:
        raise InputError(f"{flag} takes whole numbers and commas, not {text!r}.") from None


def _show(table: "pd.DataFrame") -> None:
    print(table.to_string(index=False, na_rep="", float_format=lambda value: f"{value:.3f}"))


def _show_summary(summary: "pd.DataFrame", out: Path) -> None:
    """Print the columns that vary, and the settings that all rows share above them."""
    from prsn.harness.results import MAIN

    settings = ["dataset", "seed", *MAIN]
    shared = [name for name in settings if name in summary and summary[name].nunique() == 1]
    print(", ".join(f"{name} {summary[name].iloc[0]}" for name in shared))
    _show(summary.drop(columns=shared))
    if "ioip" in summary or "within_budget" in summary:
        from prsn.harness.compare import Run, join

        print(join([Run.read(out)])[1])
    print(f"\nResults are in {out}")
