"""A tabular task: sparse transitions, rewards, episode ends, and what each state shows."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import (
    SUM_TOLERANCE,
    Bools,
    Floats,
    as_floats,
    as_number,
    as_stochastic,
    as_weights,
)
from fewbits.errors import InputError
from fewbits.mdp.dissection import Plan, plan_elimination
from fewbits.mdp.grid import Grid
from fewbits.mdp.matrices import (
    MatrixLike,
    Rows,
    Sparse,
    as_sparse,
    divide_rows,
    frozen,
    is_sparse,
    row_sums,
    rows_of,
)
from fewbits.mdp.observations import Emission, Labels, as_observations

MAX_REWARD = 1e100

_BESIDE_DYNAMICS = frozenset({"name", "family", "observations", "grid", "rewards"})


@dataclass(frozen=True, eq=False, repr=False, init=False)
class MDP:
    """A finite Markov decision process with S states and A actions. It never changes.

    Args:
        transitions: Dense (S, A, S), or sparse (S*A, S) with row `s*A + a`, as it is stored.
        rewards: (S, A), the expected reward of each action.
        start: (S,), the distribution of the first state.
        discount: From 0 to 1. At 1, planning needs a horizon or episodes that surely end.
        observations: One hashable per state, or an `Emission`. The default is the state's number.
        ends: (S, A), the chance that the action ends the episode. Each row of `transitions` plus
            its end sums to 1.
        available: (S, A), False where an action cannot be taken. Its row may then be empty.
        name: What reports call this task.
        family: The group under which reports show it.
        grid: Where the states lie on a map, for drawing.
    """

    transitions: Sparse
    rewards: Floats
    start: Floats
    discount: float
    observations: Labels | Emission
    ends: Floats
    available: Bools
    name: str
    family: str
    grid: Grid | None

    def __init__(
        self,
        transitions: MatrixLike,
        rewards: ArrayLike,
        start: ArrayLike,
        discount: float,
        observations: Iterable[Any] | Emission | None = None,
        ends: ArrayLike | None = None,
        *,
        available: ArrayLike | None = None,
        name: str = "",
        family: str = "",
        grid: Grid | None = None,
    ) -> None:
        gains = _as_rewards(rewards)
        shape = gains.shape
        first = as_stochastic(start, "start", ndim=1)
        _check_shape(first, "start", shape[:1], shape)
        stops = np.zeros(shape) if ends is None else as_weights(ends, "ends").copy()
        _check_shape(stops, "ends", shape, shape)
        allowed = _as_available(available, shape)
        matrix = _as_transitions(transitions, shape)
        _normalise(matrix, stops, allowed)
        vars(self).update(transitions=matrix, rewards=gains, start=first, ends=stops)
        vars(self).update(
            discount=as_number(discount, "discount", low=0, high=1), available=allowed
        )
        self._freeze()
        self._describe(name=name, family=family, observations=observations, grid=grid)

    @property
    def n_states(self) -> int:
        """S."""
        return len(self.rewards)

    @property
    def n_actions(self) -> int:
        """A."""
        return int(self.rewards.shape[1])

    @cached_property
    def emission(self) -> Emission:
        """The observations as a channel, whether or not they are deterministic."""
        if isinstance(self.observations, Emission):
            return self.observations
        return Emission.deterministic(self.observations)

    @cached_property
    def rows(self) -> Rows:
        """The transitions as kernels take them."""
        return rows_of(self.transitions)

    @cached_property
    def plan(self) -> Plan | None:
        """How policy evaluation eliminates the states, or None where it iterates."""
        return plan_elimination(self.rows, self.n_states)

    @cached_property
    def moves_forward(self) -> bool:
        """Whether every transition leads to a later state, as when time is part of the state."""
        indptr, indices, _ = self.rows
        filled = np.flatnonzero(indptr[1:] > indptr[:-1])
        return bool((indices[indptr[filled]] > filled // self.n_actions).all())

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some arguments changed. It shares what transitions it can."""
        arguments = self._arguments()
        for unknown in changes.keys() - arguments.keys():
            raise InputError(f"an MDP has no {unknown!r}; choose from {', '.join(arguments)}")
        if not changes.keys() <= _BESIDE_DYNAMICS:
            return type(self)(**arguments | changes)
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        copy._describe(**changes)
        return copy

    def _describe(self, **changes: Any) -> None:
        if "observations" in changes:
            changes["observations"] = as_observations(changes["observations"], self.n_states)
            vars(self).pop("emission", None)
        if "rewards" in changes:
            changes["rewards"] = _as_rewards(changes["rewards"])
            _check_shape(changes["rewards"], "the new rewards", self.ends.shape, self.ends.shape)
        if (grid := changes.get("grid")) is not None:
            if not isinstance(grid, Grid):
                raise InputError(f"grid must be a Grid, not {type(grid).__name__}")
            grid.check(self.n_states, self.n_actions)
        vars(self).update(changes)

    def _freeze(self) -> None:
        rows_of(self.transitions)
        for array in (self.rewards, self.start, self.ends, self.available):
            frozen(array)

    def _arguments(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze()

    def __repr__(self) -> str:
        name = f"{self.name!r}, " if self.name else ""
        size = f"{self.n_states:,} states, {self.n_actions} actions"
        return f"MDP({name}{size}, discount {self.discount:g})"


def as_mdp(task: object, name: str = "m") -> MDP:
    """Refuse anything but an MDP."""
    if not isinstance(task, MDP):
        raise InputError(
            f"{name} must be an MDP, not {type(task).__name__}; "
            "build one with fewbits.MDP or fewbits.envs.from_gymnasium"
        )
    return task


def _check_shape(array: Any, name: str, wanted: tuple[int, ...], rewards: tuple[int, ...]) -> None:
    if array.shape != wanted:
        raise InputError(
            f"{name} has shape {array.shape}, but rewards has {rewards[0]} states and "
            f"{rewards[1]} actions, so it must be {wanted}"
        )


def _as_rewards(rewards: ArrayLike) -> Floats:
    gains = as_floats(rewards, "rewards", ndim=2)
    if np.abs(gains).max() > MAX_REWARD:
        raise InputError(
            f"rewards{np.argwhere(np.abs(gains) > MAX_REWARD)[0].tolist()} is beyond "
            f"{MAX_REWARD:g}, so values could overflow; forbid an action through available"
        )
    return frozen(gains.copy())


def _as_available(available: ArrayLike | None, shape: tuple[int, ...]) -> Bools:
    if available is None:
        return np.ones(shape, dtype=np.bool_)
    flags = as_floats(available, "available")
    _check_shape(flags, "available", shape, shape)
    allowed: Bools = flags == 1
    for state, action in np.argwhere(~allowed & (flags != 0))[:1]:
        raise InputError(f"available[{state}, {action}] must be True or False")
    for state in np.flatnonzero(~allowed.any(axis=1))[:1]:
        raise InputError(
            f"available[{state}] allows no action; allow one, which may end the episode"
        )
    return allowed


def _as_transitions(transitions: Any, shape: tuple[int, ...]) -> Sparse:
    n_states, n_actions = shape
    if not is_sparse(transitions):
        transitions = as_weights(transitions, "transitions")
        if transitions.shape != (n_states * n_actions, n_states):
            _check_shape(transitions, "transitions", (*shape, n_states), shape)
        transitions = transitions.reshape(-1, n_states)
    _check_shape(transitions, "transitions", (n_states * n_actions, n_states), shape)
    return as_sparse(transitions, "transitions")


def _normalise(matrix: Sparse, ends: Floats, available: Bools) -> None:
    """Refuse rows that are not distributions, and rescale those that single precision left off."""
    totals = row_sums(matrix).reshape(ends.shape) + ends
    totals[~available & (totals == 0)] = 1.0
    error = np.abs(totals - 1)
    if error.max() > SUM_TOLERANCE:
        state, action = np.argwhere(error > SUM_TOLERANCE)[0]
        raise InputError(
            f"transitions from state {state} under action {action} sum to "
            f"{totals[state, action]:.7g} with the chance of ending, not 1; normalise the row, or "
            "give the missing mass in ends"
        )
    if error.max() > 1e-14:
        divide_rows(matrix, totals.ravel())
        ends /= totals
