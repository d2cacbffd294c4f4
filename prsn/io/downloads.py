"""Finding the public data files: in `PRSN_DATA`, or downloaded into it with a checksum."""

import hashlib
import os
from pathlib import Path

from prsn.errors import InputError

RETRIES = 2
REGISTRY = {
    name: (checksum.removeprefix("sha256:"), address)
    for name, checksum, address in map(
        str.split, Path(__file__).with_name("registry.txt").read_text().splitlines()
    )
}


def cache_folder() -> Path:
    """The user's own cache, which is writable even when `PRSN_DATA` is not."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "prsn"


def data_folder() -> Path:
    return Path(os.environ.get("PRSN_DATA") or cache_folder()).expanduser()


def fetch(name: str) -> Path:
    """Return the checked local copy of a registry file such as ``"ciao/ciao.zip"``."""
    checksum, address = REGISTRY[name]
    path = data_folder() / name
    if path.exists():
        if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise InputError(f"{path} has the wrong checksum. Remove it to download {name} again.")
        return path

    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        registry, urls = {path.name: checksum}, {path.name: address}
        pooch.Pooch(path.parent, "", registry, urls, retry_if_failed=RETRIES).fetch(path.name)
        path.chmod(path.parent.stat().st_mode & 0o666)  # pooch leaves it private
    except (OSError, ValueError) as error:
        cause = "wrong checksum" if "hash of downloaded" in str(error) else type(error).__name__
        raise InputError(
            f"{name} is not in {data_folder()}, and downloading it from {address} failed "
            f"({cause}). Save it as {path}, or set PRSN_DATA to a folder that holds it."
        ) from error
    return path
