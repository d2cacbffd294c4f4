"""Setting runs side by side: which of them share a setting, and their differences by seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from prsn.harness.datasets import RELEASE, tuned
from prsn.harness.intervals import over_seeds
from prsn.harness.methods import BASELINES, MODELS, at_beta, estimator_of
from prsn.harness.record import read_record, recipe_of
from prsn.harness.results import KEYS, read_tables
from prsn.harness.style import label

ROW = [*KEYS, "world", "limit"]  # what tells the rows of any table apart
WITHOUT_SOLVER = ["none", "random", *(name for name in BASELINES if name.startswith("direct"))]
WORDING = {"tuned": "Tuned on validation data", "inherited": "With a parent's tuned settings"}


@dataclass(eq=False)
class Run:
    """A results folder: its `settings` from run.json, and its summary and any curves."""

    name: str
    settings: dict[str, Any]
    tables: list[pd.DataFrame]

    @classmethod
    def read(cls, folder: Path | str, name: str | None = None) -> "Run":
        settings = read_record(folder)["settings"]
        return cls(name or Path(folder).resolve().name, settings, read_tables(folder))

    def parts(self, dataset: str) -> dict[str, Any]:
        """What a score depends on besides its method and seed, by data and recipe."""
        settings = self.settings
        chosen = {} if dataset == RELEASE else self._tuned(dataset)  # its world and costs are given
        costs = self._at_each_beta(dataset, "lightgcn") if "penalty" in chosen else {}
        return {
            "data": settings.get("data", {}).get(dataset, ""),
            "world": [settings.get("world"), chosen.get("penalty")],
            "recipe for worlds and logs": dataset != RELEASE and recipe_of(settings),
            "number of groups": settings["items"],
        } | {f"model of costs at beta {beta:g}": each for beta, each in costs.items()}

    def identity(self, dataset: str, method: str) -> dict[Any, Any]:
        """Two runs' rows for a method are of the same thing only if this agrees on shared keys."""
        model = estimator_of(method)
        source = {"code": self.settings["methods"].get(method), "released": self._released(model)}
        return source if source["released"] else source | self._at_each_beta(dataset, model)

    def tuning(self, dataset: str, method: str) -> str | None:
        if (model := estimator_of(method)) is None or self._released(model):
            return None
        stored = self.settings.get("tuning", {}).get(dataset, {})
        return stored.get(model, "tuned" if model in MODELS else "not tuned")

    def _released(self, model: Any) -> bool:
        return self.settings["experiment"] == "replay" and model in MODELS

    def _at_each_beta(self, dataset: str, model: Any) -> dict[Any, Any]:
        """The model's settings at the betas that were run. Those for other betas had no effect."""
        betas = set(self.tables[0].get("beta", [10]))
        return {beta: at_beta(self._tuned(dataset), beta).get(model) or None for beta in betas}

    def _tuned(self, dataset: str) -> dict[str, Any]:
        return self.settings["tuned"][dataset] if "tuned" in self.settings else tuned(dataset)


def differences(ones: Sequence[Run], others: Sequence[Run]) -> list[str]:
    """The parts in which two sets of runs differ, on the datasets that they share."""
    found, shared = [], False
    for one, other in product(ones, others):
        for dataset in set(one.settings["datasets"]) & set(other.settings["datasets"]):
            shared, theirs = True, other.parts(dataset)
            names = _clashes(one.parts(dataset), theirs)
            found += [n for n in names if n != "number of groups" or _groups_differ(one, other)]
    return list(dict.fromkeys(found)) if shared else ["dataset"]


def join(runs: Sequence[Run]) -> tuple[list[pd.DataFrame], str]:
    """The runs' tables as one each, and a sentence on which methods were tuned.

    A method that two runs fitted differently is named after the later run as well.
    """
    seen: dict[tuple[str, str], dict[Any, Any]] = {}
    states: dict[tuple[str, str | None], None] = {}
    renamed = []
    for run in runs:
        names, solver = {}, next(iter(run.settings.get("solver") or []), None)
        for dataset, method in run.tables[0][["dataset", "method"]].drop_duplicates().to_numpy():
            solved = bool(solver) and method not in WITHOUT_SOLVER
            name = f"{label(method)} + {solver}" if solved else method
            identity = run.identity(dataset, method) | {"solver": solved and run.settings["solver"]}
            while _clashes(seen.setdefault((dataset, name), {}), identity):
                name = f"{label(name)} ({run.name})"
            seen[dataset, name] |= identity
            names[dataset, method] = name
            states[label(name), run.tuning(dataset, method)] = None
        renamed.append([_rename(table, names) for table in run.tables])
    joined = [pd.concat(tables, ignore_index=True) for tables in zip(*renamed, strict=True)]
    return [t.drop_duplicates([key for key in ROW if key in t]) for t in joined], _say(list(states))


def paired(table: pd.DataFrame, methods: Sequence[str], measure: str) -> pd.DataFrame:
    """Each of `methods` less every other one, within each seed that both have, with intervals."""
    keys = [key for key in ROW if key in table and key != "method"]
    ours = table.loc[table["method"].isin(methods), [*keys, "method", measure]]
    theirs = table[[*keys, "method", measure]].set_axis([*keys, "rival", "theirs"], axis=1)
    both = ours.merge(theirs).query("method != rival")
    both = both.assign(lead=both[measure] - both["theirs"])
    return over_seeds(both, [*(key for key in keys if key != "seed"), "method", "rival"], "lead")


def _clashes(one: dict[Any, Any], other: dict[Any, Any]) -> list[Any]:
    return [key for key, value in one.items() if other.get(key, value) != value]


def _groups_differ(one: Run, other: Run) -> bool:
    """Two limits on the number of groups come to the same if neither was reached."""
    if "groups" not in one.tables[0]:
        return True
    keys = [key for key in KEYS if key != "method"]
    both = one.tables[0].merge(other.tables[0], on=keys)
    return both.empty or bool((both["groups_x"] != both["groups_y"]).any())


def _rename(table: pd.DataFrame, names: dict[tuple[str, str], str]) -> pd.DataFrame:
    return table.assign(
        method=[names[k] for k in zip(table["dataset"], table["method"], strict=True)]
    )


def _say(states: list[tuple[str, str | None]]) -> str:
    sentences = []
    for state in ("tuned", "inherited", "not tuned"):
        if names := [name for name, each in states if each == state]:
            sentences.append(f"{WORDING.get(state, 'Not tuned')}: {', '.join(names)}.")
    return " ".join(sentences) or "No method was tuned."
