"""`run.json`: which run a results folder belongs to, so that two runs are never mixed."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from prsn.errors import InputError
from prsn.io.files import to_json, write_json

FORMAT = 1
RECIPE = 2  # of worlds, logs and groups. Raise it when the same data and seed give others.
SHIPPED = Path(__file__).parents[1] / "results"
PACKAGES = ["prsn", "numpy", "scipy", "pandas", "numba", "torch"]


def read_record(folder: Path | str) -> dict[str, Any]:
    """The `run.json` of a results folder."""
    path = Path(folder) / "run.json"
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        stored_format, _ = record["format"], record["settings"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a results folder: it has no valid run.json.") from error
    if stored_format != FORMAT:
        raise InputError(f"{path} has results format {stored_format}. Upgrade prsn.")
    return record


def finished(folder: Path | str, name: str = "summary.csv") -> Path:
    """A file of a results folder. Its absence means that the run was stopped."""
    read_record(folder)
    if not (path := Path(folder) / name).exists():
        raise InputError(f"{folder} holds no finished run. Repeat its command to resume it.")
    return path


def read_chosen(folder: Path | str, dataset: str, data: str) -> dict[str, Any]:
    """The settings that `tune` chose for a dataset, whose checksum is `data`."""
    settings = read_record(folder)["settings"]
    if settings.get("experiment") != "tune":
        raise InputError(f"{folder} was not written by prsn tune prsn.")
    chosen = json.loads(finished(folder, "chosen.json").read_text(encoding="utf-8"))
    if dataset not in chosen:
        raise InputError(f"{folder} has settings for {', '.join(chosen)}, but not for {dataset}.")
    if settings.get("data", {}).get(dataset, "") != data:
        raise InputError(f"{folder} was tuned on other data called {dataset}. Tune again.")
    if "penalty" in chosen[dataset] and recipe_of(settings) != RECIPE:
        raise InputError(f"{folder} was tuned for an earlier recipe of the world. Tune again.")
    return chosen[dataset]


def recipe_of(settings: Mapping[str, Any]) -> int:
    """A run that names no recipe had the first."""
    return settings.get("recipe", 1)


def open_record(out: Path, settings: Mapping[str, Any], device: str) -> dict[str, Any]:
    """Start a record in a new folder, or check that an existing one belongs to this run."""
    record: dict[str, Any] = {
        "format": FORMAT,
        "settings": json.loads(to_json(settings)),
        "versions": {package: version(package) for package in PACKAGES},
        "code": _code_digest(),
        "device": device,
        "seconds": 0.0,
    }
    if not (out / "run.json").exists():
        if any(not path.name.startswith(".") for path in out.glob("*")):
            raise InputError(f"{out} holds other files. Choose a new or empty folder.")
        write_json(record, out / "run.json")
        return record
    stored = read_record(out)
    old, new = (
        {**each["settings"], "device": each["device"], "prsn's code": each.get("code")}
        for each in (stored, record)
    )
    if changed := sorted(key for key in old | new if old.get(key) != new.get(key)):
        raise InputError(
            f"{out} holds a run with other settings ({', '.join(changed)}). Choose another folder."
        )
    return stored


def _code_digest() -> str:
    """A checksum of the package's tuned settings, and of all its source that computes results."""
    package = SHIPPED.parent
    files = [*package.glob("*/*.py"), package / "arrays.py", SHIPPED / "tuning" / "chosen.json"]
    computing = sorted(file for file in files if file.parent.name not in ("cli", "teaching"))
    return digest([file.read_text(encoding="utf-8") for file in computing])


def digest(content: Any) -> str:
    return hashlib.sha256(to_json(content, sort_keys=True).encode()).hexdigest()[:16]
