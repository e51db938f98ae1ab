"""Agents as files: a versioned record in JSON, or the same record with its arrays in an npz."""

import copy
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from fewbits.errors import InputError
from fewbits.files import write_atomically

FORMAT = "fewbits agent"
VERSION = 1
MAX_BYTES = 8 * 2**30

Record = dict[str, Any]


class Saved:
    """An object that its `settings` rebuild, once the attributes named in `state` are restored."""

    state: ClassVar[tuple[str, ...]] = ()

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, apart from a posterior and `rng`."""
        return {}

    def twin(self) -> Self:
        """A copy with a `state` of its own."""
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        for name in self.state:
            setattr(clone, name, copy.copy(getattr(self, name)))
        return clone

    def describe(self, *first: str) -> str:
        """The call that builds this object."""
        given = [f"{key}={value!r}" for key, value in self.settings().items() if value is not None]
        return f"{type(self).__name__}({', '.join([*first, *given])})"

    def restore(self, record: Record, part: str) -> None:
        """Take the state from a record. Kernels trust shapes, so each is checked."""
        for name in self.state:
            fresh = getattr(self, name)
            value = np.array(record[f"{part}.state.{name}"], np.asarray(fresh).dtype, order="C")
            if value.shape != np.shape(fresh) or not np.isfinite(value).all():
                raise InputError(f"{part}.state.{name} must be finite, of shape {np.shape(fresh)}")
            setattr(self, name, value if isinstance(fresh, np.ndarray) else value.item())


def write(path: Path | str, agent: Saved, posterior: Saved | None) -> None:
    """Save an agent, with its posterior unless that is the user's own."""
    path = _checked(path)
    record = {"format": FORMAT, "version": VERSION} | _record(agent, "agent")
    if posterior is not None:
        record |= _record(posterior, "posterior")
    if path.suffix.lower() == ".json":
        text = json.dumps(record, allow_nan=False, default=np.ndarray.tolist)
        write_atomically(path, text.encode())
        return
    arrays: Record = {key: value for key, value in record.items() if isinstance(value, np.ndarray)}
    rest = {key: value for key, value in record.items() if key not in arrays}
    data = io.BytesIO()
    np.savez(data, record=json.dumps(rest, allow_nan=False), **arrays)
    write_atomically(path, data.getvalue())


def read(path: Path | str) -> Record:
    """The record in a saved agent's file."""
    path = _checked(path)
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        record = json.loads(path.read_bytes()) if path.suffix.lower() == ".json" else _unzip(path)
        known = record["format"] == FORMAT
        newer = record["version"] > VERSION
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        known = newer = False
    if not known:
        raise InputError(f"{path} is damaged, or was not written by an agent's save()")
    if newer:
        raise InputError(f"{path} has format version {record['version']}; upgrade fewbits")
    return dict(record)


def settings_in(record: Record, part: str) -> dict[str, Any]:
    """The constructor's arguments for "agent" or "posterior"."""
    prefix = f"{part}.settings."
    return {key[len(prefix) :]: value for key, value in record.items() if key.startswith(prefix)}


def _record(item: Saved, part: str) -> Record:
    return {
        part: type(item).__name__,
        **{f"{part}.settings.{key}": value for key, value in item.settings().items()},
        **{f"{part}.state.{name}": getattr(item, name) for name in item.state},
    }


def _unzip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError("larger than any agent")
    with np.load(path, allow_pickle=False) as arrays:
        return json.loads(arrays["record"].item()) | dict(arrays)


def _checked(path: Path | str) -> Path:
    if Path(path).suffix.lower() not in (".json", ".npz"):
        raise InputError(f"path must end in .json or .npz, not {str(path)!r}")
    return Path(path)
