"""One simulated world with its log, and the methods fitted to that log."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from prsn.beyond.worlds import VARIANTS
from prsn.errors import InputError
from prsn.estimators.direct import Direct
from prsn.harness.datasets import PENALTIES, RELEASE, TUNING_SEED, Dataset, Public, open_dataset
from prsn.harness.methods import (
    BASELINES,
    MODELS,
    Settings,
    at_beta,
    build,
    estimator_class,
    estimator_of,
    inherit,
)
from prsn.harness.record import digest, read_chosen
from prsn.io.plugins import Plugin, fingerprint, name_of
from prsn.network.graph import Graph
from prsn.network.log import Log
from prsn.network.prediction import accuracy, validation_loss
from prsn.network.protocols import Method
from prsn.simulate.exposure import Shares
from prsn.simulate.groups import N_GROUPS, Group
from prsn.simulate.stress import Scenario, load_world, scenario
from prsn.simulate.world import World
from prsn.solve.cost import Experience
from prsn.solve.greedy import greedy
from prsn.solve.problem import load_solver

_RETUNED: dict[str, Settings] = {}  # shared by the seeds of a run


class Study:
    """A world, its log, and the methods fitted to that log. Each part is made when first used.

    Args:
        dataset: A name, a folder or a `Dataset`. ``"ciao-release"`` is the authors' own world.
        seed: Redraws the log, the training and the groups. The true embeddings stay.
        beta: The strength of influence.
        sampled: Draw clicks at random, instead of clicking when the logit is positive.
        penalty: The weight decay of the simulator's first fit; by default the best on held-out
            ratings.
        device: Where torch models train.
        progress: Show progress bars.
        world: A subclass of `World`, ``"file.py:Class"`` or a world's name, to be made
            from the dataset's embeddings. Or a `World` that is already made.
        log: Takes the place of the drawn log.
        experience: Takes the place of the trained LightGCN's lists, from which costs follow.
        solver: A `Solver` or ``"file.py:Name"``; by default the paper's greedy search.
        tuned: A folder that `tune` wrote, or settings for each estimator by name.
        world_seed: Redraws the first fit's start and its held-out ratings, and so the truth.

    >>> study = prsn.Study("village", seed=0)
    >>> study.graph.n_users, len(study.groups(size=50, items=3))
    (600, 3)
    """

    def __init__(
        self,
        dataset: Dataset | str | Path = "village",
        seed: int = 0,
        beta: float = 10.0,
        sampled: bool = False,
        penalty: float | None = None,
        device: str = "auto",
        progress: bool = False,
        *,
        world: Plugin = None,
        log: Log | None = None,
        experience: Experience | None = None,
        solver: Plugin = None,
        tuned: Mapping[str, Any] | Path | str | None = None,
        world_seed: int = 0,
    ) -> None:
        self.data = open_dataset(dataset)
        self.dataset, self.seed, self.beta, self.sampled = self.data.name, seed, beta, sampled
        self.device, self.progress = device, progress
        if self.dataset == RELEASE and (beta != 10 or sampled or penalty or world or world_seed):
            raise InputError(f"{RELEASE} is one fixed world, at beta = 10. Use ciao to vary it.")
        if isinstance(tuned, Path | str):
            tuned = read_chosen(tuned, self.dataset, self.data.digest)
        self.tuned = dict(tuned or {})
        self.known = at_beta(self.data.settings, beta) | at_beta(self.tuned, beta)
        self.penalty = self.known.get("penalty", 0) if penalty is None else penalty
        self.world_seed = world_seed
        if not 0 <= self.penalty <= max(PENALTIES):
            raise InputError(
                f"penalty is a weight decay, from 0 to {max(PENALTIES)}, not {self.penalty}. "
                "Leave it out to get the best one."
            )
        self.solver = load_solver(solver) if solver else greedy
        self._kind = None if isinstance(world, World) else world
        if self._kind:
            load_world(world, VARIANTS)
        given = {"_base": None if self._kind else world, "log": log, "experience": experience}
        vars(self).update({name: part for name, part in given.items() if part is not None})
        self._fitted: dict[Plugin, Any] = {}
        self._auc: dict[Plugin, float] = {}

    @cached_property
    def world(self) -> World:
        """The truth, which only Oracle and the scoring may see."""
        return self._scenario.world if self._kind else self._base

    @property
    def graph(self) -> Graph:
        """The graph that the methods know."""
        return self.world.known_graph

    @cached_property
    def shares(self) -> Shares:
        """The authors' mix of exposure sources, or else one that matches the real ratings."""
        return self.data.simulator(self.penalty, self.world_seed)[1]

    @cached_property
    def log(self) -> Log:
        if self._kind:
            return self._scenario.log
        return self.data.log(self.world, self.shares, self.seed, self.sampled or self.world.sampled)

    @cached_property
    def experience(self) -> Experience:
        """The top-20 lists of the trained LightGCN, from which costs follow."""
        vectors = self.data.list_embeddings() or self.model("lightgcn").fitted.values()
        users, items = vectors
        return Experience(users, items, self.log.matrix())

    def groups(self, size: int = 50, threshold: float = 1, items: int = N_GROUPS) -> list[Group]:
        """Pairs of an `item` and its `targets`. Worlds made from one dataset share them.

        Args:
            size: The number of targets in a group.
            threshold: Each target's true rating of the item is below 3 + this.
            items: The most groups to return.
        """
        return list(islice(self.data.groups(self._base, size, threshold, self.seed), items))

    def model(self, estimator: Plugin) -> Any:
        """An estimator, fitted once with its tuned settings.

        Args:
            estimator: mf, lightgcn, diffnet, nirec, bayes, counts, a class or ``"file.py:Class"``.
        """
        if estimator not in self._fitted:
            settings = inherit(estimator_class(estimator), self.known)[1]
            if self._kind and "decay" in settings and name_of(estimator) not in self.tuned:
                settings = self._retuned(estimator, settings)
            self._fitted[estimator] = self.train(estimator, settings)
        return self._fitted[estimator]

    def method(self, name: Plugin) -> Method:
        """A steering method, ready to plan.

        Args:
            name: Its name in the tables, such as ``"sim-mf"``, or an estimator as for `model`.
        """
        if name == "oracle":
            return self.world
        if name == "none":
            return Direct.indifferent(self.graph)
        if name == "random":
            return Direct.random(self.graph, self.seed)
        model = self.model(estimator_of(name))
        if name not in BASELINES:
            return model
        return sim(model, self.graph, self.beta) if "sim" in name else Direct(self.graph, model.own)

    def tuning(self, estimator: Plugin) -> str:
        """Where its settings come from: ``"tuned"``, ``"inherited"`` or ``"not tuned"``."""
        chosen = (self.data.settings if isinstance(self.data, Public) else {}) | self.tuned
        source = inherit(estimator_class(estimator), self.known)[0]
        if source not in chosen:
            return "not tuned"
        return "tuned" if source == name_of(estimator) else "inherited"

    def validation_auc(self, method: Plugin) -> float:
        """The validation AUC of the model behind a method, or NaN if it has fitted none."""
        if (model := estimator_of(method)) in self._fitted and model not in self._auc:
            scores = accuracy(self.model(model), self.log, self.graph)
            self._auc[model] = scores.loc["validation", "auc"]
        return self._auc.get(model, float("nan"))

    def train(self, estimator: Plugin, settings: Settings) -> Any:
        """An estimator, fitted afresh with the given settings."""
        model = build(estimator_class(estimator), settings)
        shown = {"progress": self.progress} if estimator in MODELS else {}
        model.fit(self.log.blind(), self.graph, seed=self.seed, device=self.device, **shown)
        return model

    def loss(self, estimator: Plugin, settings: Settings) -> float:
        """The cross-entropy of such a fit on the validation rows."""
        model = self.train(estimator, settings)
        # Training has measured it already, and for a graph network without adding up effects.
        if estimator in MODELS or isinstance(model, estimator_class("gnn")):
            return model.history["validation"].min()
        return validation_loss(model, self.log, self.graph)

    @cached_property
    def _base(self) -> World:
        return replace(self.data.simulator(self.penalty, self.world_seed)[0], beta=self.beta)

    @cached_property
    def _scenario(self) -> Scenario:
        size = len(self.data.ratings), self.shares
        kind = load_world(self._kind, VARIANTS)
        return scenario(kind, self._base, *size, seed=self.seed, sampled=self.sampled)

    def _retuned(self, estimator: Plugin, start: Settings) -> Settings:
        """For a changed world: double or halve the decay while the loss on another log falls."""
        names = [(name_of(each), fingerprint(each)) for each in (self._kind, estimator)]
        world = self.dataset, self.data.digest, self.penalty, self.world_seed, self.sampled
        key = digest([world, names, start])
        if key not in _RETUNED:
            fields = self.data, TUNING_SEED, 10, self.sampled, self.penalty, self.device
            other = Study(*fields, world=self._kind, world_seed=self.world_seed)
            best, least = start, other.loss(estimator, start)
            for factor in (2, 0.5):
                tried = best | {"decay": best["decay"] * factor}
                while (loss := other.loss(estimator, tried)) < least - 1e-4:
                    best, least, tried = tried, loss, tried | {"decay": tried["decay"] * factor}
                if best is not start:
                    break
            _RETUNED[key] = best
        return _RETUNED[key]


def sim(model: Any, graph: Graph, beta: float) -> World:
    """*Sim*: the paper's formula and true beta, with the embeddings of a model such as `MF`.

    A model's scores are logits, so they are neutral at 0 where ratings are neutral at 3.
    """
    return World(graph, model.fitted["users"], model.fitted["items"], beta, neutral=0.0)
