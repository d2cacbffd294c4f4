"""The commands for a user's own logs."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prsn.cli.options import Columns, Device, Encoding, Header, Separator, layout
from prsn.errors import InputError

if TYPE_CHECKING:
    from prsn.advise.advice import Advice
    from prsn.advise.spillover import Spillover

COLUMNS = ["user", "item", "clicked", "time", "neighbor", "cost", "shown", "propensity", "cluster"]
Log = Annotated[
    Path, Argument(help="Columns user, item, clicked; optionally time, shown, propensity, cluster.")
]
Edges = Annotated[Path, Argument(help="Columns user and neighbor, who influences the user.")]
Ties = Annotated[str | None, Option(help="mutual or one-way. Needed if no tie has its reverse.")]


def spillover(
    log: Log,
    edges: Edges,
    out: Annotated[Path, Option(help="The folder for report.html and report.json.")],
    ties: Ties = None,
    seed: Annotated[int, Option(help="Fixes the coins of the experiment that is offered.")] = 0,
    columns: Columns = None,
    separator: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Test whether neighbours move each other's clicks, and by how much."""
    from prsn.advise.report import check_report_folder
    from prsn.advise.spillover import spillover

    check_report_folder(out, None, [log, edges])
    files = layout(COLUMNS, columns, separator=separator, encoding=encoding, header=header)
    _finish(spillover(log, edges, ties=ties, layout=files, seed=seed), out)


def steer(
    log: Log,
    edges: Edges,
    targets: Annotated[Path, Option(help="Who should click: column user, and item in a campaign.")],
    budget: Annotated[float, Option(help="The most that the changes may cost in all.")],
    out: Annotated[Path, Option(help="The folder for plan.csv, report.json and report.html.")],
    item: Annotated[list[str] | None, Option(help="The item's id. Omit it for a campaign.")] = None,
    cap: Annotated[int | None, Option(help="The most changes for one neighbour.")] = None,
    costs: Annotated[Path | None, Option(help="Columns user, cost and, optionally, shown.")] = None,
    protect: Annotated[Path | None, Option(help="Column user: people not to touch.")] = None,
    ties: Ties = None,
    model: Annotated[Path | None, Option(help="Save the fit here, or reuse it.")] = None,
    seed: Annotated[int, Option(help="Fixes every random choice.")] = 0,
    device: Device = "cpu",
    columns: Columns = None,
    separator: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Plan whom to show an item or a campaign's items to, from your own exposure log and graph."""
    from prsn.advise.advisor import Advisor
    from prsn.advise.report import check_report_folder

    one = item[0] if item else None
    if len(item or ()) > 1:
        raise InputError("Give --item once, or leave it out and list the items in --targets.")
    check_report_folder(
        out, [] if one is None else one, [log, edges, targets, costs, protect, model]
    )
    files = layout(COLUMNS, columns, separator=separator, encoding=encoding, header=header)
    advisor = Advisor(log, edges, ties=ties, model=model, layout=files, seed=seed, device=device)
    _finish(advisor.plan(one, targets, budget, costs=costs, protect=protect, cap=cap), out)


def _finish(result: "Advice | Spillover", out: Path) -> None:
    from prsn.advise.report import offer

    result.write(out)
    print("Read:", ", ".join(f"{name} {count:,}" for name, count in result.counts.items() if count))
    print(*result.notes, f"\nVerdict: {result}".replace("−", "-"), sep="\n")
    if result.trial and len(result.experiment):
        print(f"To settle it, run the experiment in {out / 'experiment.csv'}.", offer(result.trial))
    print(f"Report: {out / 'report.html'}")


def holdout(
    outcomes: Annotated[Path, Argument(help="The trial's log: columns user, item and clicked.")],
    plans: Annotated[
        list[Path], Argument(help="Folders written by prsn steer, for different items.")
    ],
    columns: Columns = None,
    separator: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Measure what plans were worth, after making only their changes marked 'treat'."""
    from prsn.advise.holdout import analyse_holdout

    result = analyse_holdout(
        outcomes,
        plans,
        layout=layout(COLUMNS, columns, separator=separator, encoding=encoding, header=header),
    ).iloc[0]
    print(
        f"From {result.targets:,.0f} targets in {result.clusters:,.0f} clusters, the whole plans "
        f"are worth {result.extra_clicks:,.2f} extra clicks (90% interval {result.low:,.2f} to "
        f"{result.high:,.2f}). The model predicted {result.predicted:,.2f}."
    )
    if result.missing:
        print(f"Targets with no outcome, taken to be like the rest: {result.missing:,.0f}.")


def example(
    out: Annotated[Path, Option(help="The folder for the files.")] = Path("example"),
) -> None:
    """Write example files for prsn steer, from a generated village."""
    from prsn.teaching.example import ITEM, example_tables

    path = {name: shlex.quote(str(out / f"{name}.csv")) for name in example_tables(out)}
    print(
        f"Wrote {len(path)} files. Now run:\n\nprsn steer {path['log']} {path['edges']} "
        f"--item {ITEM} --targets {path['targets']} --costs {path['costs']} --budget 10 --out plan"
    )
