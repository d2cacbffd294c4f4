"""A text file, compressed or not, that can be read from its start more than once."""

import codecs
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pyarrow as pa

from prsn.errors import InputError

MAX_ROWS = 32_000_000
MAX_BYTES = 20_000_000_000  # once unpacked
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


class Stream:
    """`suffix` is that of the text inside any compression."""

    def __init__(self, path: Path) -> None:
        self.path, self.codec = path, CODECS.get(path.suffix.lower())
        self.suffix = Path(path.stem if self.codec else path).suffix.lower()
        self._piped = None if path.is_file() else pa.py_buffer(path.read_bytes())
        self._member, size = None, path.stat().st_size
        if self.suffix in (".xz", ".7z", ".rar", ".tar", ".tgz"):
            raise InputError(f"Unpack {path} first, or compress the one file with gzip.")
        if self.suffix == ".zip":
            with ZipFile(path) as archive:
                files = [each for each in archive.infolist() if not each.is_dir()]
            files = [each for each in files if not Path(each.filename).name.startswith(".")]
            if len(files) != 1 or files[0].flag_bits & 1:
                raise InputError(f"{path} must hold one file, with no password. Unpack it first.")
            self._member, size = files[0], files[0].file_size
            self.suffix = Path(files[0].filename).suffix.lower()
        check_bytes(size, str(path))

    def bytes(self) -> Any:
        if self._member is not None:
            with ZipFile(self.path) as archive:  # the member keeps the file open
                return archive.open(self._member)
        return pa.input_stream(self.path if self._piped is None else self._piped, self.codec)

    def text(self, encoding: str) -> TextIOWrapper:
        marked = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        return TextIOWrapper(BufferedReader(self.bytes(), 1 << 20), marked, newline="")


def check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows.")


def check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES:,} bytes.")
