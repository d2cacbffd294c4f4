"""What a steering method and an estimator must supply."""

from typing import Any, Protocol

from prsn.arrays import Floats, Ints
from prsn.errors import InputError
from prsn.io.plugins import Plugin, load, name_of
from prsn.network.graph import Graph
from prsn.network.log import Log


class Method(Protocol):
    """For an item, a user's logit is an own term plus one effect for each exposed neighbour."""

    def own(self, users: Ints, item: int) -> Floats:
        """The logits of the `users` when no neighbour is shown the `item`, shape (len(users),)."""

    def effect(self, edges: Ints, item: int) -> Floats:
        """What showing the `item` to the neighbours on these `edges` adds to the users' logits."""


class Estimator(Method, Protocol):
    """A method that is learned from a log. Its class must be callable without arguments.

    To be tuned, the class has a dict `space`. Each key is a keyword of its constructor, and each
    value is a list of choices or a range (low, high). To state its own uncertainty, it has
    `own_draws` and `effect_draws`, as `Bayes` does.
    """

    def fit(self, log: Log, graph: Graph, *, seed: int, device: str) -> Any:
        """Learn from the clicks of the training rows; the validation rows may guide choices.

        Args:
            log: Every exposure, with the test rows' clicks removed.
            graph: The edges that `effect` will be asked about.
            seed: The only source of chance: the same seed must give the same fit.
            device: A torch device, which may be ignored.
        """


def load_estimator(plugin: Plugin) -> Any:
    """A user's class, once it is seen to have the three functions."""
    found = load(plugin)
    if missing := [each for each in ("fit", "own", "effect") if not hasattr(found, each)]:
        raise InputError(f"The estimator {name_of(plugin)} lacks: {', '.join(missing)}.")
    if not isinstance(found, type):
        raise InputError(
            f"Give the class {name_of(plugin)} itself, and not an object made from it."
        )
    return found
