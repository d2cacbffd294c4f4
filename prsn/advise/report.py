"""A result as a folder: report.json, report.html and its tables."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.ticker import MaxNLocator

from prsn.advise.trial import Power
from prsn.io.files import check_folder, csv_bytes, write_together

FORMAT = 1
POLICY = b"default-src 'none'; style-src 'unsafe-inline'"  # every page of ours declares it

#: what a folder is about: an item, a campaign's items (any, if none is listed), or only spillover
type Subject = str | list[str] | None


def render(template: str, result: Any) -> str:
    """A page that loads nothing else. Every value in it is escaped."""
    pages = Environment(
        loader=PackageLoader("prsn.advise", "pages"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters |= {"plain": plain, "points": points, "percent": percent, "offer": offer}
    return pages.get_template(template).render(vars(result), result=result, ticks=_ticks)


def check_report_folder(out: Path, item: Subject, inputs: Iterable[object] = ()) -> None:
    """Allow replacing only an earlier plan for these items or, without one, a spillover report.

    An experiment.csv that has been edited holds someone's outcomes, and stays.
    """
    names = ["report.json", "report.html", "experiment.csv", *["plan.csv"] * (item is not None)]

    def earlier(report: dict[str, Any]) -> list[str]:
        subject = report.get("item") or report.get("items")
        same = subject == item or (item == [] and isinstance(subject, list))
        if not same or ("hiding" if item is None else "plan") not in report:
            return []
        page, experiment = (_read(out / name) for name in names[1:3])
        intact = POLICY in page, report.get("experiment_sha256") == _checksum(experiment)
        return [name for name, ours in zip(names, [True, *intact, True], strict=False) if ours]

    check_folder(out, names, inputs, earlier)


def write_report(out: Path, result: Any, item: Subject, **tables: pd.DataFrame) -> None:
    """Write every file of `result`, or leave the earlier ones."""
    check_report_folder(out, item)
    contents = {out / f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    report = {"format": FORMAT, **_simple(result)}
    if len(result.experiment):
        contents[out / "experiment.csv"] = csv_bytes(result.experiment)
        report["experiment_sha256"] = _checksum(contents[out / "experiment.csv"])
    contents[out / "report.json"] = json.dumps(report, indent=1, allow_nan=False).encode()
    contents[out / "report.html"] = result.html().encode()
    write_together(contents)
    if not len(result.experiment):
        (out / "experiment.csv").unlink(missing_ok=True)


def plain(number: float) -> str:
    """Four significant digits or two decimals, whichever is finer, and never an exponent."""
    decimals = max(2, 3 - int(np.floor(np.log10(abs(number) or 1))))
    return f"{number:,.{decimals}f}".rstrip("0").rstrip(".")


def points(probability: float) -> str:
    """A change in a probability, in percentage points."""
    return f"{100 * probability:z.{1 if abs(probability) >= 0.001 else 2}f}".replace("-", "−")


def percent(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"


def offer(trial: Power) -> str:
    """An experiment's size and power, in words."""
    return (
        f"With {trial.size:,} users, it has a power of {percent(trial.power)} to detect "
        f"{points(trial.effect)} points a neighbour. A power of 80% takes {trial.needed:,} users, "
        "where a user counts once for each item tried."
    )


def _simple(value: Any) -> Any:
    """As JSON holds it. The experiment has a file of its own."""
    if is_dataclass(value):
        names = [each.name for each in fields(value) if each.name != "experiment"]
        return {name: _simple(getattr(value, name)) for name in names}
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return value._asdict() if isinstance(value, Power) else value


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _ticks(low: float, high: float) -> list[float]:
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [tick for tick in ticks if low <= tick <= high]
