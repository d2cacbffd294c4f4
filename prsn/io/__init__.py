"""Tables, ids, downloads and safe writing."""

from prsn._exports import exports

__all__, __getattr__, __dir__ = exports(
    __name__,
    {
        "downloads": "fetch",
    },
)
