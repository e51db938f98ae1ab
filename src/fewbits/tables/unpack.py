"""A file's bytes, decompressed. The format is told from the content, never from the name."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from fewbits.errors import InputError
from fewbits.tables import limits

ZIP = b"PK\x03\x04"
WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
CHUNK = 2**23
KEPT_UNCHECKED = 2**26
"""A stream that unpacks to more than this is measured to its end before any more is kept."""

DAMAGED = (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


def read_bytes(path: Path) -> bytes:
    """Return the content of a file, or of the one file that it compresses."""
    try:
        limits.check_bytes(path.stat().st_size, path.name)
        data = _read_pipe(path) if not path.is_file() else path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; give a table's path") from None
    try:
        return _decompress(data, path.name)
    except DAMAGED as error:
        raise InputError(f"{path.name} cannot be unpacked ({error}); save it again") from None


def _read_pipe(path: Path) -> bytes:
    content = io.BytesIO()
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            limits.check_bytes(content.write(chunk) and content.tell(), path.name)
    return content.getvalue()


def _decompress(data: bytes, name: str) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        return _drain(lambda: gzip.GzipFile(fileobj=io.BytesIO(data)), name)
    if data.startswith(b"\xfd7zXZ"):
        return _drain(lambda: lzma.LZMAFile(io.BytesIO(data)), name)
    if data.startswith(b"BZh") and data[4:10] == b"1AY&SY":
        return _drain(lambda: bz2.BZ2File(io.BytesIO(data)), name)
    return _unzip(data, name) if data.startswith(ZIP) else data


def _drain(reopen: Callable[[], io.BufferedIOBase], name: str) -> bytes:
    with reopen() as stream:
        head = stream.read(KEPT_UNCHECKED)
        size = len(head)
        while chunk := stream.read(CHUNK):
            size += len(chunk)
            limits.check_bytes(size, name)
    if size == len(head):
        return head
    with reopen() as stream:
        return stream.read(size)


def _unzip(data: bytes, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
        if WORKBOOK_MEMBERS.intersection(archive.namelist()):
            return data
        files = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.startswith(("__MACOSX/", "."))
        ]
        if len(files) != 1:
            raise InputError(f"{name} holds {len(files)} files; unpack it and give one table")
        with archive.open(files[0]) as stream:
            return stream.read(files[0].file_size)
