"""From a user's own logs to a verdict, a plan and a report."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "regression": "Regression",
    },
)
