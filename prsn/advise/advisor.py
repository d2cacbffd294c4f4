"""From a log, a graph, items, targets and a budget to a plan that says how sure it is."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prsn.advise.advice import Advice
from prsn.advise.fitting import embeddings, fit_model, fit_other, load_model, save_model
from prsn.advise.forecast import Forecast, Part, Support
from prsn.advise.holdout import assign_arms, holdout_power
from prsn.advise.inputs import Prices, read_prices, read_protected, read_records, read_targets
from prsn.advise.spillover import Examination, examine
from prsn.advise.trial import design_experiment
from prsn.arrays import Bools
from prsn.errors import InputError, require_seed
from prsn.io.files import require_writable
from prsn.io.layout import Layout
from prsn.io.plugins import Plugin
from prsn.io.reading import Source
from prsn.network.protocols import load_estimator
from prsn.solve.cost import Experience
from prsn.solve.neighborhood import Neighborhood
from prsn.training.devices import device_name

LIST_LENGTH = 20
BUDGET_SHARES = np.arange(17) / 8  # the frontier runs from nothing to twice the budget
CHOSEN = 8
CHECK = ["check", "value", "needed", "finding"]


class Advisor:
    """Reads a log and a graph, fits a model when it is first needed, and plans for any item.

    Args:
        log: A file or DataFrame, as for `spillover`. With times, only a neighbour's earlier
            exposure counts as influence, and plans are made for the end of the log.
        edges: Columns user and neighbor. The user is influenced by the neighbour.
        ties: ``"mutual"`` if every edge also runs the other way, as for `spillover`.
        model: A file that keeps the fit. It is loaded if it exists, and written otherwise.
        estimator: A class or ``"file.py:Class"`` to plan with in place of `Bayes`. The test for
            spillover stays the same.
        layout: Other column names, a separator or an encoding, for every table.
        seed: Fixes the sampler and the coins of any trial. The test does not depend on it.
        device: Where the model is fitted: ``"cpu"``, ``"cuda"`` or ``"auto"``.

    >>> tables = prsn.example_tables()
    >>> advisor = prsn.Advisor(tables["log"], tables["edges"])
    >>> advisor.plan("kettle", tables["targets"], budget=10, costs=tables["costs"]).verdict
    'steer'
    """

    def __init__(
        self,
        log: Source,
        edges: Source,
        *,
        ties: str | None = None,
        model: Path | str | None = None,
        estimator: Plugin = None,
        layout: Layout | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        require_seed(seed)
        self.device = device_name(device)
        self.layout, self.seed = layout or Layout(), seed
        self.model = Path(model) if model else None
        self.estimator = estimator and load_estimator(estimator)
        if self.model and self.estimator:
            raise InputError(
                "A model file holds only the default estimator. Give one or the other."
            )
        if self.model and not self.model.exists():
            require_writable(self.model.parent)
        self.records = read_records(log, edges, self.layout, ties, elsewhere=["shown"])

    def plan(
        self,
        item: str | int | None,
        targets: Source,
        budget: float,
        *,
        costs: Source | None = None,
        protect: Source | None = None,
        cap: int | None = None,
    ) -> Advice:
        """Choose which of the targets' neighbours to show an item to, or withhold it from.

        Args:
            item: An id from the log, or None for a campaign of several items.
            targets: Column user, and in a campaign item. They are always shown their item.
            budget: The most that the changes may cost in all.
            costs: Columns user, cost and, optionally, shown (today). In a campaign they hold for
                every item, unless there is a column item. By default both come from each
                neighbour's predicted top 20, as in the paper.
            protect: Column user: people whose exposure must not change.
            cap: The most changes for one neighbour in a campaign. By default there is no limit.
        """
        if not 0 <= budget < 1e300:
            raise InputError(f"The budget must be a finite number, 0 or more, not {budget}.")
        if cap is not None and not (cap >= 1 and cap % 1 == 0):
            raise InputError(f"The cap must be a whole number, 1 or more, not {cap}.")
        records, counts, users = self.records, dict(self.records.counts), self.records.users
        item, cap = None if item is None else str(item), cap and int(cap)
        groups = read_targets(targets, item, records, self.layout, counts)
        near = {number: Neighborhood(records.graph, each) for number, each in groups.items()}
        candidates = {number: each.candidates for number, each in near.items()}
        everyone, free = np.concatenate([*candidates.values()]), np.ones(len(users), bool)
        if protect is not None:
            free[read_protected(protect, users, self.layout, counts)] = False
        if costs is not None:
            prices = read_prices(costs, records, candidates, item is None, self.layout, counts)
        elif self.layout.columns.get("shown") and "shown" not in records.columns:
            raise InputError(f"The log has no column {self.layout.columns['shown']!r}.")
        elif len(records.items) == 1:
            raise InputError(
                "A log of one item has no ranked lists to take costs from. Give costs."
            )
        counts["neighbours of the targets"] = len(everyone)
        counts["neighbours protected"] = int(np.sum(~free[everyone]))

        names = records.items.names[[*near]].tolist()
        advice = self._nothing(item, names, budget, cap, counts, own_costs=costs is not None)
        if advice.spillover.hiding is not None:  # one item is enough to settle the question
            number = max(groups, key=lambda each: len(groups[each]))
            free &= records.log.matrix()[:, [number]].toarray()[:, 0] == 0
            name, hiding = records.items.names[number], advice.spillover.hiding
            experiment, trial = design_experiment(records, name, free, hiding, self.seed)
            return replace(advice, experiment=experiment, trial=trial)
        if not len(everyone):
            return replace(advice, reason="No target has a neighbour outside the group.")
        if costs is None:
            prices = [Prices(*self._experience.today(c, k)) for k, c in candidates.items()]
        counts["neighbours shown the item today"] = sum(int(each.shown.sum()) for each in prices)
        return self._steer(advice, [*map(Part, near, near.values(), prices)], free[everyone])

    @cached_property
    def _examined(self) -> Examination:
        return examine(self.records)

    @cached_property
    def _fitted(self) -> tuple[Any, list[str]]:
        """The model, and what the user should know about its file."""
        if self.estimator:
            note = (
                f"The plan comes from {self.estimator.__name__}. Unless that allows for trends and "
                "shared tastes, its promise may be off by more than the interval says."
            )
            return fit_other(self.estimator, self.records, self.seed, self.device), [note]
        notes = []
        if self.model and self.model.exists():
            if model := load_model(self.model, self.records, self.seed):
                return model, []
            notes.append(
                f"The model was refitted: the fit in {self.model.name} does not allow for times or "
                "unshown rows. That file is unchanged. Name a new one to keep the new fit."
            )
        model = fit_model(self.records, self._examined.finding, self.seed, self.device)
        if self.model and not notes:
            save_model(model, self.model, self.records, self.seed)
        return model, notes

    @cached_property
    def _experience(self) -> Experience:
        log = self.records.log
        length = min(LIST_LENGTH, log.n_items - 1)
        vectors = embeddings(self._fitted[0], log.n_users, log.n_items)
        return Experience(*vectors, log.matrix(), length)

    def _nothing(
        self,
        item: str | None,
        items: list[str],
        budget: float,
        cap: int | None,
        counts: dict[str, int],
        own_costs: bool,
    ) -> Advice:
        """The test's verdict, with an empty plan. Only a model file calls for a fit here."""
        notes = self._fitted[1] if self.model else []
        result, finding, _ = self._examined
        lead = max((test.z / test.needed for test in finding.tests), default=0.0)
        checks = pd.DataFrame([("spillover", lead, 1.0, result.summary())], columns=CHECK)
        who = ["user", "item"] if item is None else ["user"]
        zeros = dict.fromkeys(["spent", "extra_clicks", "low", "high"], 0.0)
        return Advice(
            item=item,
            items=items,
            cap=cap,
            budget=float(budget),
            verdict="steer" if result.verdict == "spillover" else "no-evidence",
            reason=result.reason if result.hiding is None else result.summary(),
            **zeros,
            plan=pd.DataFrame(columns=[*who, "action", "cost", "gain", "arm"]),
            frontier=pd.DataFrame({"budget": budget * BUDGET_SHARES, **zeros}),
            checks=checks.assign(passed=result.verdict == "spillover"),
            spillover=result,
            holdout=pd.DataFrame(columns=[*who, "cluster", "arm", "today", "planned"]),
            experiment=result.experiment,
            trial=None,
            notes=[*result.notes, *notes],
            counts=counts,
            timed=self.records.log.times is not None,
            own_costs=own_costs,
        )

    def _steer(self, advice: Advice, parts: list[Part], free: Bools) -> Advice:
        """Fill in an empty plan."""
        support, budgets = Support.of(self._examined.dose), advice.frontier["budget"].to_numpy()
        forecast, records = Forecast(self._fitted[0], parts, support, advice.cap), self.records
        shown, cost = forecast.shown, np.concatenate([part.prices.cost for part in parts])

        def named(role: str) -> pd.DataFrame:
            users = [getattr(part.near, role) for part in parts]
            items = np.repeat(advice.items, [*map(len, users)]).astype(object)
            return pd.DataFrame({"user": records.users.names[np.concatenate(users)], "item": items})

        plans = forecast.plans(budgets, free & ~np.isnan(cost))
        spent = forecast.planner.damage(plans).clip(max=budgets)  # it can be over by rounding alone
        curve = pd.DataFrame({"budget": budgets, "spent": spent}).join(forecast.extra_clicks(plans))
        changed = plans[CHOSEN] != shown
        reach = forecast.ties.effects[:, changed][forecast.supported]
        cluster, target_arm, change_arm = assign_arms(
            reach, np.random.default_rng([self.seed, *(part.item for part in parts)])
        )
        chances = {"today": forecast.chances(shown), "planned": forecast.chances(plans[CHOSEN])}
        holdout = named("targets").assign(**chances)[forecast.supported]
        holdout = holdout.assign(cluster=cluster, arm=target_arm)[reach.sum(axis=1) > 0]
        if holdout["cluster"].nunique() < 2:  # one coin cannot make a trial
            holdout, change_arm = holdout[:0], np.full(changed.sum(), "treat")
        plan = named("candidates")[changed].assign(
            action=np.where(shown[changed], "withhold", "show"),
            cost=cost[changed],
            gain=forecast.credit(plans[CHOSEN])[changed],
            arm=change_arm,
        )

        reason, inside = advice.reason, forecast.supported
        finding = (
            f"The log has enough rows with {support.low:,} to {support.high:,} exposed neighbours. "
            f"The plan counts on the {inside.sum():,} of {len(inside):,} targets who are in that "
            "range today, and keeps them in it."
        )
        checks = advice.checks.copy()
        checks.loc[1] = "overlap", float(inside.mean()), 0.0, finding, True
        if not inside.all():
            reason += f" {finding}"
        if not changed.any():
            reason += " No change that is allowed and affordable is expected to add clicks."
        return replace(
            advice,
            reason=reason,
            notes=[*advice.spillover.notes, *self._fitted[1]],
            **curve.iloc[CHOSEN].to_dict(),
            plan=plan[advice.plan.columns].sort_values("gain", ascending=False, ignore_index=True),
            frontier=curve,
            checks=checks,
            holdout=holdout[advice.holdout.columns].reset_index(drop=True),
            trial=holdout_power(holdout) if len(holdout) else None,
        )
