"""The outside of a snapshot: a prefix, a body of arrays and a JSON manifest, written atomically and checksummed."""

import hashlib
import json
import os
import secrets
import shutil
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ecs.errors import SnapshotError
from ecs.storage.storage import PHYSICAL_BYTES

FilePath = str | os.PathLike[str]

MAGIC = b"\x89JOSTLE\n"  # As in PNG, the first and last bytes show up a transfer that took the file for text.
FORMAT = 2
PREFIX = struct.Struct("<8sIIQ32s")  # Magic, format, the manifest's bytes, the body's bytes, SHA-256.
MAX_MANIFEST_BYTES = 2**26  # About a million archetypes.


def bytes_of(array: np.ndarray) -> np.ndarray:
    """An array's items in C order, with no copy if it is contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8) if array.nbytes else np.empty(0, np.uint8)


class Writer:
    """Arrays go to the file as they come, so a save never holds a second copy of the world."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._hash, self._size = file, hashlib.sha256(), 0
        file.write(bytes(PREFIX.size))  # No magic until the rest is there.

    def _write(self, data: Any) -> None:
        self._hash.update(data)
        self._file.write(data)

    def block(self, array: np.ndarray) -> list[int]:
        """Add an array to the body, and give the offset and size by which the manifest refers to it."""
        self._write(bytes_of(array))
        self._size += array.nbytes
        return [self._size - array.nbytes, array.nbytes]

    def finish(self, manifest: dict[str, Any]) -> None:
        text = json.dumps(manifest, separators=(",", ":")).encode()
        if len(text) > MAX_MANIFEST_BYTES:
            raise SnapshotError(
                f"this world's types and archetypes take {len(text):,} bytes to list, and the limit is "
                f"{MAX_MANIFEST_BYTES:,}; give its shared fragments fewer values"
            )
        self._write(text)
        self._file.seek(0)
        self._file.write(PREFIX.pack(MAGIC, FORMAT, len(text), self._size, self._hash.digest()))


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on the disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise SnapshotError(f"cannot save to {path}: it is not a regular file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(OSError):  # Windows and some network drives cannot sync a folder.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def require_memory(needed: int, what: str) -> None:
    if needed > PHYSICAL_BYTES:
        raise SnapshotError(f"{what} needs {needed / 1e9:,.1f} GB, and this machine has {PHYSICAL_BYTES / 1e9:,.1f} GB")


def _check_prefix(prefix: bytes, file_bytes: int) -> tuple[int, int, bytes]:
    """The format, the body's size and the checksum, if the prefix describes a file of this size."""
    if not prefix:
        raise SnapshotError("the file is empty")
    if not MAGIC.startswith(prefix[: len(MAGIC)]):
        raise SnapshotError("it is not a snapshot, since it does not start as one")
    if len(prefix) < PREFIX.size:
        raise SnapshotError(f"it is cut short, after {len(prefix)} bytes")
    _, version, manifest_bytes, body_bytes, checksum = PREFIX.unpack(prefix)
    if not 1 <= version <= FORMAT:
        raise SnapshotError(f"it is in format {version}, and this version of Jostle reads formats 1 to {FORMAT}")
    expected = PREFIX.size + body_bytes + manifest_bytes
    if file_bytes != expected:
        fault = "cut short" if file_bytes < expected else "too long"
        raise SnapshotError(f"it is {fault}: it has {file_bytes:,} bytes, and should have {expected:,}")
    if manifest_bytes > MAX_MANIFEST_BYTES:
        raise SnapshotError(f"its manifest has {manifest_bytes:,} bytes, and the limit is {MAX_MANIFEST_BYTES:,}")
    require_memory(2 * file_bytes, "reading it")  # The file and the world are in memory together.
    return version, body_bytes, checksum


def read_container(path: FilePath) -> tuple[int, Any, memoryview]:
    """The format, the manifest and the body, if the file is whole."""
    if not stat.S_ISREG(os.stat(path).st_mode):  # Opening a pipe could wait for ever.
        raise SnapshotError("it is not a regular file")
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        version, body_bytes, checksum = _check_prefix(file.read(PREFIX.size), size)
        rest = memoryview(file.read(size - PREFIX.size))
    if hashlib.sha256(rest).digest() != checksum:
        raise SnapshotError("it is damaged: its checksum is wrong")
    try:
        return version, json.loads(str(rest[body_bytes:], "utf-8")), rest[:body_bytes]
    except (ValueError, RecursionError) as error:
        raise SnapshotError(f"it is damaged: its manifest is not JSON ({error})") from None
