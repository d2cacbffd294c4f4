"""The `prsn` command: a thin layer over the public functions, which load only when used."""

import sys
from typing import Annotated

import typer

from prsn.cli import experiments, rank, steer
from prsn.errors import InputError

app = typer.Typer(
    help="Causal recommendation: steer through neighbours, or rank under hidden confounding.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    experiments.demo,
    experiments.data,
    experiments.replay,
    experiments.run,
    experiments.tune,
    experiments.report,
    experiments.check,
    steer.example,
    steer.spillover,
    steer.steer,
    steer.holdout,
    rank.rank,
):
    app.command()(command)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("prsn", version("prsn"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="prsn")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
