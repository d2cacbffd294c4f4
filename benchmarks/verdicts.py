"""How often the verdict is right, what plans win, and how often intervals hold the truth.

Usage: python -m benchmarks.verdicts OUT

Every log has sampled clicks. Its seed redraws the world, the log, the targets and the costs.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.logs import SPILLOVER, draw
from prsn import Advisor, Study
from prsn.advise.advice import Advice
from prsn.harness.grid import Grid
from prsn.io.files import write_frame
from prsn.simulate.groups import draw_groups
from prsn.simulate.stress import WITHOUT_SPILLOVER, WORLDS, scenario
from prsn.teaching.example import ITEM, as_tables

BUDGET = 10
SEEDS = {"none": 100, "trap": 100, "real": 60, "hard": 60, "stress": 20}  # a plan takes a fit
SHAPES = ["even", "skewed", "even mutual", "skewed mutual"]
ALWAYS = ["", "tastes", "promotion", "recommender"]
ONLY_TIMED = ["trend", "item-trend", "burst", "repeats"]
NULLS = [
    *(f"{shape} {cause}" for shape in SHAPES for cause in [*ALWAYS, "trend", "burst"]),
    *(f"{shape} timed {cause}" for shape in SHAPES for cause in [*ALWAYS, *ONLY_TIMED]),
    *(f"{shape} {coins}" for shape in SHAPES for coins in ["randomised", "clustered"]),
]
REAL = [
    *(f"{shape} timed view" for shape in SHAPES),
    *(f"skewed timed {cause} view" for cause in ["trend", "item-trend", "repeats"]),
    *(f"even timed {cause} view" for cause in ["tastes", "promotion"]),
    *(f"even timed {form}" for form in ["click", "fading", "saturating", "negative"]),
    *(f"{shape} view" for shape in ["even", "skewed"]),
    *(f"{shape} large tastes signed" for shape in ["even", "skewed"]),
    *(f"{shape} randomised view" for shape in ["even", "skewed mutual"]),
    "even clustered view",
]
HARD = [
    "even mutual view",
    "skewed tastes negative",
    "even timed burst view",
    "even mutual timed burst view",
    "skewed timed recommender view",
    "even timed recommender view",
    "even timed recommender click",
    "even mutual timed recommender view",
]
TRAPS = ["even timed ripple", "skewed timed tastes trend preview", "skewed profiled"]
STRESS = ["ciao sampled", *(f"village {name}" for name in WORLDS if name != "paper")]
KINDS = {
    "none": [kind.strip() for kind in NULLS],
    "real": REAL,
    "hard": HARD,
    "trap": TRAPS,
    "stress": STRESS,
}
base = cache(Study)


def trial(group: str, kind: str, seed: int) -> pd.DataFrame:
    advice, truth = stress_trial(kind, seed) if group == "stress" else drawn_trial(kind, seed)
    test = advice.spillover
    row = {"group": group, "kind": kind, "seed": seed, "verdict": test.verdict}
    row |= {"design": test.design, "effect": test.effect, "changes": len(advice.plan)}
    row |= {"effect_low": test.low, "effect_high": test.high}
    row |= {name: getattr(advice, name) for name in ("extra_clicks", "low", "high")}
    return pd.DataFrame([row | truth]).astype(
        dict.fromkeys(["effect", "effect_low", "effect_high"], float)
    )


def drawn_trial(kind: str, seed: int) -> tuple[Advice, dict]:
    drawn = draw(kind, seed)
    targets, costs = drawn.request(0, np.random.default_rng(seed))
    advisor = Advisor(drawn.log, drawn.edges, seed=seed)
    advice = advisor.plan(0, pd.DataFrame({"user": targets}), BUDGET, costs=costs)
    gain, best = drawn.gains(0, targets, costs, advice.plan["user"].astype(int), BUDGET)
    truth = {"real": bool(SPILLOVER & drawn.platform.words), "true_effect": drawn.effect}
    return advice, truth | {"true_gain": gain, "best_gain": best}


def stress_trial(kind: str, seed: int) -> tuple[Advice, dict]:
    dataset, name = kind.split()
    study = base(dataset)
    world, graph, log = scenario(
        name, study.world, len(study.log), study.shares, seed=seed, sampled=True
    )
    group = next(draw_groups(world, 50, seed=seed))
    tables = as_tables(log, graph, group, seed)
    costs, advisor = tables["costs"], Advisor(tables["log"], tables["edges"], seed=seed)
    advice = advisor.plan(ITEM, tables["targets"], BUDGET, costs=costs)
    today = costs["shown"].to_numpy(bool)
    planned = today ^ costs["user"].isin(advice.plan["user"]).to_numpy()
    before, after = world.clicks(group.targets, group.item, np.array([today, planned]))
    return advice, {"real": name not in WITHOUT_SPILLOVER, "true_gain": after - before}


def summarise(logs: pd.DataFrame) -> pd.DataFrame:
    """A refusal wins nothing. Coverage counts only the plans and the effects that were given."""
    planned, measured = logs["changes"] > 0, logs["effect"].notna() & logs["true_effect"].notna()
    logs = logs.assign(
        plan=planned,
        confounded=logs["verdict"] == "confounded",
        plan_covered=logs.eval("low <= true_gain <= high").where(planned).astype(float),
        effect_covered=logs.eval("effect_low <= true_effect <= effect_high").where(measured),
    ).astype({"effect_covered": float})
    kinds = logs.groupby(["group", "kind"], sort=False)
    shares = ["plan", "confounded", "effect_covered", "plan_covered"]
    means = kinds[[*shares, "effect", "true_effect", "extra_clicks", "true_gain", "best_gain"]]
    return kinds.size().to_frame("logs").join(means.mean()).reset_index()


if __name__ == "__main__":
    from benchmarks.verdicts import trial as importable  # workers cannot import __main__

    out = Path(sys.argv[1])
    cells = [
        {"group": group, "kind": kind, "seed": seed}
        for group, kinds in KINDS.items()
        for kind in kinds
        for seed in range(SEEDS[group])
    ]
    grid = Grid(out, device="cpu", jobs=-1, progress=True)
    paths = grid.run(importable, cells, {"budget": BUDGET})
    logs = pd.concat(map(pd.read_parquet, paths), ignore_index=True)
    write_frame(logs, out / "logs.parquet")
    write_frame(summarise(logs), out / "summary.csv")
    print(summarise(logs).round(3).to_string(index=False))
