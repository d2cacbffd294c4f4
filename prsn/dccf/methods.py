"""The methods by name, and one function that fits any of them."""

from typing import Any

from prsn.dccf import baselines, network, plain
from prsn.dccf.exposure import Exposure, RandomExposure
from prsn.dccf.ranker import Ranker, Settings
from prsn.dccf.task import RankingTask
from prsn.errors import require_known
from prsn.training.loop import pick_device

PLAIN: dict[str, type[Ranker]] = {
    "popularity": baselines.Popularity,
    "item-knn": plain.ItemNeighbors,
    "ease": plain.Ease,
    "als": plain.WeightedMF,
    "features-only": network.FeaturesOnly,
    "mf": baselines.MF,
    "biased-mf": baselines.BiasedMF,
    "dmf": baselines.DMF,
    "ipw-mf": baselines.ScoreIPW,
    "ipw-mf-loss": baselines.LossIPW,
    "dcf": baselines.DCF,
    "decrs": baselines.DecRS,
    "hcr": baselines.HCR,
    "dccf-nd": network.ND,
}
# The method whose scores serve as E(u, v). Plain "dccf" is the paper's Unbias variant.
EXPOSURE = {"dccf-ns": "ipw-mf", "dccf-bias": "biased-mf", "dccf": "ipw-mf"}
METHODS = [*PLAIN, "dccf-ns", "dccf-random", "dccf-uniform", "dccf-bias", "dccf"]
USES_FEATURES = ["features-only", "decrs", "hcr", *(name for name in METHODS if "dccf" in name)]


def fit(
    method: str,
    task: RankingTask,
    settings: Settings,
    *,
    seed: int = 0,
    device: str = "cpu",
    exposure_model: Ranker | None = None,
    progress: bool = False,
) -> Ranker:
    """Train one of `METHODS`. A learned exposure model is fitted first, unless one is given."""
    require_known("method", method, METHODS)
    if method in EXPOSURE and exposure_model is None:
        options: dict[str, Any] = dict(seed=seed, device=device, progress=progress)
        exposure_model = fit(EXPOSURE[method], task, settings, **options)
    return make(method, task, settings, seed, device, exposure_model).fit(progress=progress)


def make(
    method: str,
    task: RankingTask,
    settings: Settings,
    seed: int,
    device: str = "cpu",
    exposure_model: Ranker | None = None,
) -> Ranker:
    """One of `METHODS`, untrained."""
    if method in PLAIN:
        return PLAIN[method](task, settings, seed, device)
    if method in EXPOSURE:
        exposure = Exposure(exposure_model or make(EXPOSURE[method], task, settings, seed, device))
    else:
        exposure = RandomExposure(task, seed, pick_device(device), method == "dccf-random")
    model = network.NS if method == "dccf-ns" else network.FastDCCF
    return model(task, settings, seed, device, exposure=exposure)
