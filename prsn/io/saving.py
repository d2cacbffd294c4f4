"""Model files: named arrays and JSON settings in safetensors. Nothing is pickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from prsn.errors import InputError
from prsn.io.files import atomic, to_json

FORMAT = 1


def save_arrays(
    path: Path | str, kind: str, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]
) -> None:
    """Write a model of the given kind atomically."""
    header = {"format": str(FORMAT), "kind": kind, "settings": to_json(dict(settings))}
    with atomic(path) as scratch:
        scratch.write_bytes(save({k: np.asarray(a, order="C") for k, a in arrays.items()}, header))


def load_arrays(path: Path | str, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read the arrays and settings that `save_arrays` wrote, on any device."""
    try:
        with safe_open(path, framework="numpy") as file:
            header, names = file.metadata() or {}, file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} cannot be read as a model file: {error}") from error
    if header.get("kind") != kind:
        raise InputError(f"{path} holds {header.get('kind', 'no prsn model')}, not {kind}.")
    if header.get("format") != str(FORMAT):
        raise InputError(f"{path} has model format {header.get('format')}. Upgrade prsn.")
    return arrays, json.loads(header["settings"])
