"""What an agent sees of a state: a label, or a distribution over labels."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from fewbits.errors import InputError
from fewbits.mdp.matrices import MatrixLike, Sparse, as_channel, rows_of

Labels = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Emission:
    """The channel p(o | s) from states to observations, as in a block MDP.

    `labels` holds O distinct hashables, and `matrix` (S, O) has a distribution in each row. A label
    that no state shows is dropped.
    """

    labels: Labels
    matrix: Sparse

    def __init__(self, labels: Iterable[Any], matrix: MatrixLike) -> None:
        names, rows = as_labels(labels, "emission labels"), as_channel(matrix, "emission")
        if not len(set(names)) == len(names) == rows.shape[1]:
            raise InputError(
                f"emission has {rows.shape[1]} columns and {len(set(names))} distinct labels "
                f"among {len(names)}; give each column its own label"
            )
        shown = np.unique(rows.indices)
        if len(shown) < len(names):
            names, rows = tuple(names[column] for column in shown), rows[:, shown]
        self._fill(names, rows)

    @classmethod
    def deterministic(cls, observations: Labels) -> Self:
        """Each state always shows its own label. Columns follow the order of first appearance."""
        columns: dict[Hashable, int] = {}
        shown = np.array([columns.setdefault(o, len(columns)) for o in observations], np.int32)
        parts = (np.ones(len(shown)), shown, np.arange(len(shown) + 1, dtype=np.int32))
        emission = object.__new__(cls)
        emission._fill(tuple(columns), sparse.csr_array(parts, shape=(len(shown), len(columns))))
        return emission

    def _fill(self, labels: Labels, matrix: Sparse) -> None:
        rows_of(matrix)
        vars(self).update(labels=labels, matrix=matrix)

    def __repr__(self) -> str:
        return f"Emission({self.matrix.shape[0]} states, {len(self.labels)} observations)"


def as_observations(observations: Any, n_states: int) -> Labels | Emission:
    """Return one label per state (its number by default), or the emission given."""
    if observations is None:
        return tuple(range(n_states))
    checked: Labels | Emission
    if isinstance(observations, Emission):
        checked, count = observations, observations.matrix.shape[0]
    else:
        checked = as_labels(observations, "observations")
        count = len(checked)
    if count != n_states:
        raise InputError(f"observations has {count} rows; give one for each of {n_states} states")
    return checked


def as_labels(values: Any, name: str) -> Labels:
    """Return hashables that compare equal across tasks: Python scalars, and tuples for arrays."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "f" and np.isnan(values).any():
            raise InputError(f"{name}[{np.argwhere(np.isnan(values))[0, 0]}] is NaN; give a label")
        if values.ndim == 2 and values.dtype != object:
            return tuple(map(tuple, values.tolist()))
        values = values.tolist()
    if isinstance(values, dict | set) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a sequence of labels, not {type(values).__name__}")
    labels = []
    for row, value in enumerate(values):
        try:
            labels.append(_plain(value))
        except TypeError as error:
            raise InputError(
                f"{name}[{row}] cannot be a label ({error}); give a number, string or tuple"
            ) from None
    return tuple(labels)


_SCALARS = frozenset({int, str, bytes, bool})


def _plain(value: Any) -> Hashable:
    if type(value) in _SCALARS or (type(value) is tuple and _SCALARS.issuperset(map(type, value))):
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if type(value) in (list, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, float) and np.isnan(value):
        raise TypeError("it is NaN")
    hash(value)
    return value  # type: ignore[no-any-return]
