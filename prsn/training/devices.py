"""Choosing a device, without loading torch where the CPU will do."""

from prsn.errors import InputError, require_known


def device_name(name: str = "auto") -> str:
    """``"auto"`` is CUDA when this process has it, else the CPU."""
    if name == "cpu":
        return name
    import torch

    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    numbered = [f"cuda:{n}" for n in range(torch.cuda.device_count())]
    require_known("device", name, ["auto", "cpu", "cuda", *numbered])
    if not torch.cuda.is_available():
        raise InputError(f"Device {name!r} was asked for, but torch finds no CUDA device.")
    return name
