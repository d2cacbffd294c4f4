"""Writing results so that a failed or killed run never leaves half a file or loses one."""

import csv
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from uuid import uuid4

import pandas as pd

from prsn.errors import InputError

ESCAPED = r"[=+\-@'\s]"  # text that starts so gains an apostrophe in a CSV file


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, and move it to `path` if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(text: str, path: Path | str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def to_json(content: Any, **options: Any) -> str:
    """NumPy's numbers are written as Python's."""
    return json.dumps(content, default=lambda number: number.item(), **options)


def write_json(content: Any, path: Path | str) -> None:
    write_text(to_json(content, indent=2) + "\n", path)


def write_frame(frame: pd.DataFrame, path: Path | str) -> None:
    """Write a table of the package's own results, as Parquet or CSV by its suffix."""
    with atomic(path) as scratch:
        if scratch.suffix == ".parquet":
            frame.to_parquet(scratch, index=False, compression="zstd")
        else:
            frame.to_csv(scratch, index=False, float_format="%.6g")


def write_together(contents: dict[Path, bytes]) -> None:
    """Stage every file before replacing any, and put back the old ones if a replacement fails."""
    earlier = {path: path.read_bytes() for path in contents if path.is_file()}
    try:
        with ExitStack() as staged:
            for path, content in contents.items():
                staged.enter_context(atomic(path)).write_bytes(content)
    except BaseException:
        for path in filter(Path.is_file, contents):
            if path not in earlier:
                path.unlink()
            elif path.read_bytes() != earlier[path]:
                with atomic(path) as scratch:
                    scratch.write_bytes(earlier[path])
        raise


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """A CSV file in which no text can run as a spreadsheet formula.

    Text that starts with ``= + - @ '`` or white space gains one leading apostrophe, so removing
    one leading apostrophe, where there is one, always gives back the exact text.
    """
    safe = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        which, texts = pd.factorize(frame[column].astype(str), use_na_sentinel=False)
        safe[column] = texts.str.replace(f"^({ESCAPED})", r"'\1", regex=True)[which]
    text = safe.to_csv(index=False, header=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    text = ",".join(frame.columns) + "\n" + text
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, without making it."""
    nearest = next(path for path in [folder, *folder.absolute().parents] if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{folder} is a file, or inside one. Name a folder.")
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None


def check_folder(
    out: Path,
    names: Iterable[str],
    inputs: Iterable[object],
    earlier: Callable[[dict[str, Any]], Iterable[str]],
) -> None:
    """Refuse a folder in which writing the named files would fail or replace other work.

    `earlier` is given the folder's report.json, and names the files that may be replaced.
    """
    require_writable(out)
    outputs = {(out / name).resolve(): name for name in names}
    if any(isinstance(each, str | Path) and Path(each).resolve() in outputs for each in inputs):
        raise InputError(f"Writing to {out} would replace an input. Choose another folder.")
    try:
        ours = set(earlier(dict(json.loads((out / "report.json").read_bytes()))))
    except (OSError, ValueError, TypeError):
        ours = set()
    for path, name in outputs.items():
        if path.exists() and name not in ours:
            raise InputError(f"{out} holds {name} from other work. Choose another folder.")
