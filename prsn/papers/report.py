"""`prsn report`: every table and figure that some folders of results can support."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import pandas as pd

from prsn.errors import InputError
from prsn.harness.compare import Run, differences, join, paired
from prsn.harness.figures import panels
from prsn.harness.intervals import over_seeds
from prsn.harness.methods import FITTED_BY, METHODS
from prsn.harness.record import SHIPPED, read_record
from prsn.harness.results import CONDITION, KEYS, Results
from prsn.harness.style import dataset_label, label, save_figure, theme
from prsn.harness.tables import by_method, with_interval, write_document, write_table
from prsn.papers.claims import ledger
from prsn.papers.dccf_report import report_dccf
from prsn.papers.quoted import EQUAL_LIMITS, against_paper, at_equal_damage, beside_paper
from prsn.papers.stress import BUDGET
from prsn.papers.stress_report import report_stress

Folder = Path | str
INTERVALS = "Means with 95% intervals over seeds."
STORED = {"stress": [SHIPPED / "stress"], "steering": sorted((SHIPPED / "prsn").iterdir())}
STORED |= {name: [SHIPPED / name / "main"] for name in ("hops", "rounds")}


def report(
    folder: Folder | Sequence[Folder] | None = None, out: Folder | None = None
) -> list[Path]:
    """Report on one or more results folders, and return the files written.

    Runs with the same data, world, groups and costs share tables, and are paired by seed. Any
    others get tables of their own, numbered from 2.

    Args:
        folder: One or a list. The word ``"shipped"``, or none, stands for the package's results.
        out: Where the files go. By default, `report` in the first folder.
    """
    folders = [folder] if isinstance(folder, Path | str) else list(folder or [])
    own = [Path(each) for each in folders if each != "shipped"]
    out = Path(out or Path(*own[:1], "report"))
    kinds = {_kind(each) for each in own} or {*STORED, "dccf"}
    if own and (len(kinds) > 1 or (kinds == {"dccf"} and len(folders) > 1)):
        raise InputError("Give runs of one kind, such as stress, or one DCCF run, but not a mix.")
    with mpl.rc_context(theme()):
        if "dccf" in kinds:
            report_dccf(own[0] if own else SHIPPED / "dccf", out)
        for kind in sorted(kinds - {"dccf"}):
            sources = [[Run.read(each)] for each in own]
            if "shipped" in folders or not own:
                sources.append([Run.read(each, "shipped") for each in STORED[kind]])
            for number, (runs, reason) in enumerate(_settings(sources), 1):
                _report_runs(runs, reason, out, f"-{number}" * (number > 1))
        if "steering" in kinds:
            sizes = [pd.read_csv(each / "datasets.csv") for each in own or STORED["steering"]]
            table = pd.concat(sizes).drop_duplicates().sort_values("dataset")
            write_table(table, "The datasets after cleaning.", out / "datasets")
    write_document(out)
    return sorted(out.iterdir())


def _kind(folder: Path) -> str:
    experiment = read_record(folder)["settings"].get("experiment")
    if experiment in ("tune", "dccf-tuning"):
        raise InputError(f"{folder} holds tuned settings. Pass it to prsn run as --tuned.")
    return experiment if experiment in ("stress", "dccf", "hops", "rounds") else "steering"


def _settings(sources: list[list[Run]]) -> list[tuple[list[Run], str]]:
    """The runs that may share tables, and why each such set stands apart."""
    sets: list[list[Run]] = []
    for runs in sources:
        if home := next((each for each in sets if not differences(each, runs)), None):
            home += [_narrowed(run, home) if run.name == "shipped" else run for run in runs]
        else:
            sets.append(list(runs))

    def names(runs: list[Run]) -> str:
        return ", ".join(dict.fromkeys(run.name for run in runs))

    def reason(runs: list[Run]) -> str:
        apart = [(names(s), ", ".join(differences(runs, s))) for s in sets if s is not runs]
        sentences = "".join(
            f"Not paired with {who}, which differs in: {how}. " for who, how in apart
        )
        return sentences and f"From {names(runs)}. {sentences}"

    return [(runs, reason(runs)) for runs in sets]


def _narrowed(run: Run, others: list[Run]) -> Run:
    """Only the datasets and conditions that the others cover."""
    keys = [key for key in ["dataset", "world", *CONDITION, "adjuster"] if key in run.tables[0]]
    wanted = pd.MultiIndex.from_frame(pd.concat([each.tables[0][keys] for each in others]))
    tables = [table[pd.MultiIndex.from_frame(table[keys]).isin(wanted)] for table in run.tables]
    return Run(run.name, run.settings, tables)


def _report_runs(runs: list[Run], reason: str, out: Path, suffix: str) -> None:
    tables, tuning = join(runs)
    summary, world = tables[0], runs[0].settings.get("world")
    note = reason + f"The world is {next(iter(world or ['']))}. " * bool(world) + tuning
    if (kind := runs[0].settings["experiment"]) in ("hops", "rounds"):
        measures = {"within_budget": f"at damage {BUDGET:g}"}
        rows = over_seeds(summary, ["dataset", "group_size", "method", "world"], "within_budget")
        table = with_interval(rows, 1).unstack(sort=False).rename(index=label, level="method")
        caption = f"True extra clicks within a damage of {BUDGET:g}. {INTERVALS} {note}"
        write_table(table.reset_index(), caption, out / f"{kind}{suffix}")
        suffix = f"-{kind}{suffix}"
    elif len(tables) == 1:
        report_stress(summary, note, out, suffix)
        measures = {"extra_clicks": "extra clicks", "within_budget": f"at damage {BUDGET:g}"}
    else:
        _tables(Results(*tables), note, out, suffix, quoted=not world)
        _figures(Results(*tables), out, suffix, quoted=not world)
        limited = tables[1][tables[1]["limit"].isin(EQUAL_LIMITS)]
        summary = summary.join(limited.pivot(index=KEYS, columns="limit", values="ioip"), on=KEYS)
        measures = {"ioip": "IoIP", "dtne": "DtNE"}
        measures |= {limit: f"IoIP at damage {limit}" for limit in EQUAL_LIMITS}  # type: ignore[misc]
    # The methods in question are users' own, or else those that only the first run has.
    later = {
        method for run in runs if run.name != runs[0].name for method in run.tables[0]["method"]
    }
    new = [each for each in summary["method"].unique() if each not in [*METHODS, *FITTED_BY]]
    new = new or [
        each for each in runs[0].tables[0]["method"].unique() if later and each not in later
    ]
    leads = {title: paired(summary, new, measure) for measure, title in measures.items()}
    if len(first := next(iter(leads.values()))):
        table = first[["seeds"]].assign(**{k: with_interval(v) for k, v in leads.items()})
        table = table.rename(index=label, level=-1).rename(index=label, level=-2).reset_index()
        same = [
            key for key in [*CONDITION, "adjuster"] if key in table and table[key].nunique() == 1
        ]
        caption = f"Each method less its rival, within seeds. {INTERVALS} {note}"
        table = table.drop(columns=same).assign(dataset=table["dataset"].map(dataset_label))
        write_table(table, caption, out / f"paired{suffix}")


def _tables(results: Results, note: str, out: Path, suffix: str, quoted: bool) -> None:
    def write(table: pd.DataFrame, caption: str, name: str) -> None:
        write_table(table, f"{caption} {note}", out / f"{name}{suffix}")

    if len(results.where(group_size=None).summary):
        for measure, name, digits in [("ioip", "IoIP", 3), ("dtne", "DtNE", 1)]:
            rows, caption = beside_paper(results, measure), f"{name} at gamma = 0. {INTERVALS}"
            if quoted and rows["paper"].notna().any():
                caption += " Values in brackets are the paper's."
            rows = rows if quoted else rows.drop(columns="paper")
            write(by_method(rows, "group_size", digits=digits).reset_index(), caption, measure)
    if len(results.where().summary):
        caption = f"IoIP of groups of 50 within equal damage limits. {INTERVALS}"
        write(by_method(at_equal_damage(results), "limit").reset_index(), caption, "equal-damage")
    scaled = results.where(penalty_scale=None, world_seed=None).summary
    variant = [f"decay × {s:g}, seed {w}" for s, w in scaled[CONDITION[:2]].itertuples(index=False)]
    if len(set(variant)) > 1:
        rows = over_seeds(scaled.assign(fit=variant), ["dataset", "method", "fit"], "ioip")
        caption = f"IoIP of groups of 50 as the simulator's first fit is varied. {INTERVALS}"
        write(by_method(rows.reset_index(), "fit").reset_index(), caption, "sensitivity")
    if quoted and len(claims := ledger(results)):
        caption = "The paper's claims. Each row shows the weakest case, with its 95% interval."
        write(claims.round(4), caption, "claims")


def _figures(results: Results, out: Path, suffix: str, quoted: bool) -> None:
    for name, across in [("rq1", "group_size"), ("rq2", "beta"), ("rq3", "threshold")]:
        chosen = results.where(**{across: None})
        if name != "rq1":  # a dataset that was run at one value only says nothing here
            varied = chosen.summary.groupby("dataset")[across].nunique()
            chosen = chosen.where(dataset=list(varied.index[varied > 1]), **{across: None})
        if len(chosen.summary):
            save_figure(panels(chosen, across), out / f"{name}{suffix}.png")
    adjusted = results.where(threshold=[0, -1], adjuster=None, method="nirec")
    if adjusted.summary["adjuster"].nunique() > 1:
        save_figure(panels(adjusted, "threshold", by="adjuster"), out / f"rq4{suffix}.png")
    if quoted and len(compared := beside_paper(results).dropna(subset="paper")):
        save_figure(against_paper(compared), out / f"against-paper{suffix}.png")
