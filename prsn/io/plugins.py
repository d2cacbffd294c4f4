"""A user's own class or function: given as an object, or named as ``path/to/file.py:Name``."""

import hashlib
import runpy
from pathlib import Path
from types import CodeType
from typing import Any

from prsn.errors import InputError

type Plugin = Any  # a name, a class or a function


def load(plugin: Plugin) -> Any:
    """The object itself, or the one that its file defines. The file is run as Python."""
    if not isinstance(plugin, str):
        return plugin
    path, _, name = plugin.rpartition(":")
    if not path:
        raise InputError(f"Write {plugin!r} as file.py:Name.")
    if not Path(path).is_file():
        raise InputError(f"{plugin!r} needs the file {path}, which does not exist.")
    if not callable(found := runpy.run_path(path).get(name)):
        raise InputError(f"{path} defines no class or function {name!r}.")
    return found


def name_of(plugin: Plugin) -> str:
    """The name in tables: a user's own as it is spelled, and one of ours in lower case."""
    if isinstance(plugin, str):
        return plugin.rpartition(":")[2]
    name = getattr(plugin, "__name__", type(plugin).__name__)
    return name.lower() if _is_ours(plugin) else name


def fingerprint(plugin: Plugin) -> str:
    """A checksum of a user's file, or of the code of an object that has none. Empty for ours."""
    if isinstance(plugin, str):
        source = Path(plugin.rpartition(":")[0]).read_bytes() if ":" in plugin else b""
    else:
        source = b"" if _is_ours(plugin) else _describe(plugin).encode()
    return hashlib.sha256(source).hexdigest()[:16] if source else ""


def _is_ours(plugin: Any) -> bool:
    return str(getattr(plugin, "__module__", "")).startswith("prsn.")


def _describe(value: Any) -> str:
    """Code and constants, without the addresses and line numbers that vary between sessions."""
    if isinstance(value, type):
        own = [vars(each) for each in value.__mro__[:-1] if not _is_ours(each)]
        named = [pair for each in own for pair in each.items() if pair[0] != "__firstlineno__"]
        return _describe([pair for pair in named if not isinstance(pair[1], type)])
    if isinstance(value, CodeType):
        return _describe([value.co_code, value.co_names, value.co_consts])
    if hasattr(value, "__code__"):
        return _describe([value.__code__, value.__defaults__, value.__kwdefaults__])
    if isinstance(value, list | tuple | dict):
        return str([*map(_describe, value.items() if isinstance(value, dict) else value)])
    if isinstance(value, str | bytes | int | float):
        return repr(value)
    inner = getattr(value, "func", None) or getattr(value, "fget", None)  # properties and partials
    return _describe([inner, getattr(value, "keywords", None)]) if inner else ""
