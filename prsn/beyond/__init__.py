"""Past the paper: influence over several hops and several rounds, and rivals from other papers."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "hops": "Hops",
        "planner": "Belief Planner",
        "rivals": "GNN",
        "rounds": "Dynamics play schedule",
        "spread": "Spread",
        "worlds": "Cascade Rounds VARIANTS",
    },
)
