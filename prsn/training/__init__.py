"""The one torch loop, devices and sparse products."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "loop": "pick_device",
    },
)
