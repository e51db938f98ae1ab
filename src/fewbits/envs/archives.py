"""Tasks as `.npz` files of plain arrays. Nothing is pickled."""

import ast
import io
import math
import zipfile
import zlib
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from fewbits.arrays import Floats, as_stochastic
from fewbits.errors import InputError
from fewbits.files import write_atomically
from fewbits.mdp import MDP, Emission, Grid

Arrays = dict[str, NDArray[Any]]

MAX_BYTES = 2**31
"""The most memory that a file's arrays may take, counting each number as 8 bytes."""

_MAIN = ("transitions", "rewards", "start", "discount", "ends", "available", "observations")
_CSR = ("data", "indices", "indptr")
_GRID = ("cells", "positions", "moves", "headings", "action_names")
_KNOWN = frozenset(
    [*_MAIN, "expert", "emission", "observations_repr", "name", "family"]
    + [f"{matrix}_{part}" for matrix in ("transitions", "emission") for part in _CSR]
    + [f"grid_{part}" for part in _GRID]
)


def load(path: str | PathLike[str], discount: float | None = None) -> MDP:
    """Read a task from an `.npz` file whose arrays are named after the arguments of `MDP`.

    Sparse transitions (S*A, S) are `transitions_data`, `transitions_indices` and
    `transitions_indptr`, in CSR form. With an `emission` (S, O), `observations` names its
    columns. `discount` overrides the file's.
    """
    with _blaming(path):
        arrays = _read(path, _KNOWN - {"expert"})
        if discount is not None:
            arrays["discount"] = np.array(discount)
        rewards = _required(arrays, "rewards")
        if rewards.ndim != 2:
            raise InputError(f"rewards has shape {rewards.shape}; it must be (states, actions)")
        return MDP(
            _matrix(arrays, "transitions", len(rewards)),
            rewards,
            _required(arrays, "start"),
            _single(arrays, "discount"),
            _observations(arrays),
            arrays.get("ends"),
            available=arrays.get("available"),
            name=str(_single(arrays, "name")) if "name" in arrays else Path(path).stem,
            family=str(_single(arrays, "family")) if "family" in arrays else "",
            grid=_grid(arrays),
        )


def load_expert(path: str | PathLike[str]) -> Floats | None:
    """Read the policy (S, A) that a task's file holds as `expert`, or None if it has none."""
    with _blaming(path):
        arrays = _read(path, {"expert", "rewards"})
        if "expert" not in arrays:
            return None
        return _as_expert(arrays["expert"], _required(arrays, "rewards").shape)


def save(path: str | PathLike[str], task: MDP, expert: ArrayLike | None = None) -> None:
    """Write a task, and optionally its expert's policy (S, A), for `load` and `load_expert`."""
    names = ("rewards", "start", "discount", "ends", "available", "family")
    arrays = {name: getattr(task, name) for name in names}
    arrays |= {f"transitions_{part}": getattr(task.transitions, part) for part in _CSR}
    if isinstance(task.observations, Emission):
        arrays |= {f"emission_{part}": getattr(task.observations.matrix, part) for part in _CSR}
        arrays |= _label_arrays(task.observations.labels)
    else:
        arrays |= _label_arrays(task.observations)
    arrays |= {} if task.grid is None else task.grid.to_arrays("grid")
    arrays["name"] = task.name or None
    arrays["expert"] = None if expert is None else _as_expert(expert, task.rewards.shape)
    packed = io.BytesIO()
    np.savez_compressed(packed, **{k: v for k, v in arrays.items() if v is not None})
    write_atomically(Path(path), packed.getvalue())


@contextmanager
def _blaming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: str | PathLike[str], wanted: Collection[str]) -> Arrays:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_contents(archive)
        with np.load(path, allow_pickle=False) as file:
            return {name: file[name] for name in file.files if name in wanted}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"not a readable .npz ({error}); write it with numpy.savez") from None


def _check_contents(archive: zipfile.ZipFile) -> None:
    """Judge the arrays by their headers, before any is decompressed."""
    size = 0
    for member in archive.namelist():
        name = member.removesuffix(".npy")
        if name not in _KNOWN:
            raise InputError(f"unknown array {name!r}; name them {', '.join(_MAIN)} or expert")
        with archive.open(member) as file:
            old = np.lib.format.read_magic(file) == (1, 0)
            read = (
                np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            )
            shape, _, dtype = read(file)
        if dtype.hasobject:
            raise InputError(
                f"{name} holds pickled Python objects; save plain numbers or text, and a sparse "
                "matrix with fewbits.envs.save"
            )
        size += abs(math.prod(shape)) * max(dtype.itemsize, 8)
    if size > MAX_BYTES:
        raise InputError(
            f"its arrays need {size / 2**30:.1f} GiB, over the limit of {MAX_BYTES >> 30}; save "
            "the transitions in sparse form"
        )


def _required(arrays: Arrays, name: str) -> NDArray[Any]:
    if name not in arrays:
        raise InputError(f"there is no array {name!r}; save it with {name}=...")
    return arrays[name]


def _single(arrays: Arrays, name: str) -> Any:
    if (array := _required(arrays, name)).size != 1:
        raise InputError(f"{name} has shape {array.shape}; it must be a single value")
    return array.item()


def _matrix(arrays: Arrays, name: str, columns: int) -> Any:
    if not any(f"{name}_{part}" in arrays for part in _CSR):
        return _required(arrays, name)
    data, indices, starts = (_required(arrays, f"{name}_{part}") for part in _CSR)
    try:
        matrix = sparse.csr_array((data, indices, starts), shape=(len(starts) - 1, columns))
        matrix.check_format()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a valid CSR matrix ({error})") from None
    return matrix


def _observations(arrays: Arrays) -> Any:
    labels: Any = arrays.get("observations")
    if "observations_repr" in arrays:
        labels = [_from_repr(text) for text in arrays["observations_repr"].ravel().tolist()]
    if "emission" not in arrays and "emission_data" not in arrays:
        return labels
    if labels is None or np.ndim(arrays.get("observations", [])) == 0:
        raise InputError("an emission needs observations, with a label for each of its columns")
    return Emission(labels, _matrix(arrays, "emission", len(labels)))


def _label_arrays(labels: Sequence[Hashable]) -> Arrays:
    """Whole numbers stay an array. Other labels are written as Python literals."""
    if all(type(label) is int and abs(label) < 2**63 for label in labels):
        return {"observations": np.array(labels)}
    for label in set(labels):
        _from_repr(repr(label))
    return {"observations_repr": np.array([repr(label) for label in labels])}


def _from_repr(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        raise InputError(
            f"the observation {text!s:.60} cannot be stored; use numbers, text or tuples of them"
        ) from None


def _grid(arrays: Arrays) -> Grid | None:
    if "grid_cells" not in arrays:
        return None
    _required(arrays, "grid_positions")
    return Grid.from_arrays(arrays, "grid")


def _as_expert(expert: ArrayLike, shape: tuple[int, ...]) -> Floats:
    if np.shape(expert) != shape:
        raise InputError(
            f"expert has shape {np.shape(expert)}; it must be {shape}, with each state's "
            "probabilities of the actions"
        )
    return as_stochastic(expert, "expert")
