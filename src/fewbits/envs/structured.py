"""Block and contextual MDPs built from other tasks, and random MDPs."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fewbits.arrays import (
    Floats,
    Seed,
    as_count,
    as_distribution,
    as_number,
    as_weights,
    conditional,
)
from fewbits.envs.cells import OUTSIDE
from fewbits.errors import InputError
from fewbits.mdp import MDP, Emission, Grid

BLANK = "blank"
MAX_ENTRIES = 50_000_000


def block(
    task: MDP, distractors: int = 4, *, weights: ArrayLike | None = None, blank: float = 0.0
) -> MDP:
    """Return `task` as a block MDP, in which a state shows one of several observations at random.

    Each observation becomes `(observation, k)`, with the distractor k drawn afresh at each step.

    Args:
        task: The latent task, whose dynamics are kept.
        distractors: K, the number of values of k.
        weights: The odds of each k: even by default, (K,), or (S, K) to tie k to the state.
        blank: The chance of showing "blank" instead. Above 0, the blocks overlap there.
    """
    shown = task.emission.matrix.tocoo()
    count = as_count(distractors, "distractors", high=MAX_ENTRIES // shown.nnz)
    odds = _distractor_odds(weights, task.n_states, count)
    chances = (1 - as_number(blank, "blank", low=0, high=1)) * shown.data[:, None] * odds[shown.row]
    labels: list[Hashable] = list(product(task.emission.labels, range(count)))
    places = shown.row.repeat(count), (shown.col[:, None] * count + np.arange(count)).ravel()
    matrix = sparse.csr_array((chances.ravel(), places), shape=(task.n_states, len(labels)))
    if blank:
        labels.append(BLANK)
        blanks = sparse.csr_array(np.full((task.n_states, 1), float(blank)))
        matrix = sparse.hstack([matrix, blanks], format="csr")
    return task.replace(observations=Emission(labels, matrix))


def _distractor_odds(weights: ArrayLike | None, n_states: int, count: int) -> Floats:
    odds = np.ones(count) if weights is None else as_weights(weights, "weights")
    if odds.shape not in ((count,), (n_states, count)):
        raise InputError(
            f"weights has shape {odds.shape}; it must be ({count},) or ({n_states}, {count})"
        )
    odds = np.broadcast_to(odds, (n_states, count))
    for state in np.flatnonzero(odds.sum(axis=1) == 0)[:1]:
        raise InputError(f"weights are all 0 for state {state}; make one positive")
    return conditional(odds)


def contextual(
    tasks: Iterable[MDP],
    weights: ArrayLike | None = None,
    *,
    observed: bool = True,
    contexts: Sequence[Hashable] | None = None,
) -> MDP:
    """Return one task that draws a context at the start of each episode, then runs that task.

    The states are those of `tasks`, one task after another. An expert always knows the context.

    Args:
        tasks: One task for each context, with the same actions and discount.
        weights: The odds of each context; even by default.
        observed: Whether the encoder sees `(context, observation)`, or the observation alone.
        contexts: What each context is called; its position by default. Tasks may share a name.
    """
    parts = list(tasks)
    _check_compatible(parts)
    shares = as_distribution(np.ones(len(parts)) if weights is None else weights, "weights", ndim=1)
    names = range(len(parts)) if contexts is None else contexts
    for argument, given in (("weights", len(shares)), ("contexts", len(names))):
        if given != len(parts):
            raise InputError(
                f"{argument} has {given} entries; give one for each of {len(parts)} tasks"
            )
    return MDP(
        sparse.block_diag([task.transitions for task in parts], format="csr"),
        np.vstack([task.rewards for task in parts]),
        np.concatenate([share * task.start for share, task in zip(shares, parts, strict=True)]),
        parts[0].discount,
        _joined_observations(parts, names, observed),
        np.vstack([task.ends for task in parts]),
        available=np.vstack([task.available for task in parts]),
        name=f"{len(parts)} {'observed' if observed else 'hidden'} contexts",
        family=parts[0].family if len({task.family for task in parts}) == 1 else "",
        grid=_side_by_side([task.grid for task in parts]),
    )


def _check_compatible(tasks: list[MDP]) -> None:
    if not tasks:
        raise InputError("tasks is empty; give one task for each context")
    for number, task in enumerate(tasks):
        if not isinstance(task, MDP):
            raise InputError(f"tasks[{number}] must be an MDP, not {type(task).__name__}")
        if (task.n_actions, task.discount) != (tasks[0].n_actions, tasks[0].discount):
            raise InputError(
                f"tasks[{number}] is {task!r} but tasks[0] is {tasks[0]!r}; contexts must share "
                "their actions and discount"
            )


def _joined_observations(
    tasks: list[MDP], names: Sequence[Hashable], observed: bool
) -> Sequence[Hashable] | Emission:
    labels = [
        (name, label) if observed else label
        for name, task in zip(names, tasks, strict=True)
        for label in task.emission.labels
    ]
    apart = sparse.block_diag([task.emission.matrix for task in tasks], format="csr")
    if not any(isinstance(task.observations, Emission) for task in tasks):
        return [labels[column] for column in apart.indices.tolist()]
    merged = Emission.deterministic(tuple(labels))
    return Emission(merged.labels, apart @ merged.matrix)


def _side_by_side(maybe: list[Grid | None]) -> Grid | None:
    grids = [grid for grid in maybe if grid is not None]
    kinds = {(grid.action_names, grid.headings is None) for grid in grids}
    if len(grids) < len(maybe) or len(kinds) > 1:
        return None
    lefts = np.cumsum([0] + [grid.shape[1] + 1 for grid in grids])
    cells = [
        OUTSIDE.join("".join(grid.cells[row : row + 1]).ljust(grid.shape[1]) for grid in grids)
        for row in range(max(grid.shape[0] for grid in grids))
    ]
    positions = [
        np.add(grid.positions, (0, left)) for grid, left in zip(grids, lefts, strict=False)
    ]
    facing = [grid.headings for grid in grids if grid.headings is not None]
    headings = np.concatenate(facing) if facing else None
    return Grid(tuple(cells), np.vstack(positions), grids[0].moves, headings, grids[0].action_names)


def random_mdp(
    states: int,
    actions: int,
    *,
    successors: int = 3,
    discount: float = 0.9,
    ends: float = 0.0,
    observations: int | None = None,
    rng: Seed = None,
) -> MDP:
    """Return a random sparse task, with rewards uniform on [0, 1] and a random start distribution.

    Args:
        states: S.
        actions: A.
        successors: How many next states each action draws, with replacement. Their chances are
            uniform on the simplex.
        discount: The discount.
        ends: The share of actions that may end the episode, each with a uniform chance.
        observations: Each state shows one of this many labels at random; by default, its number.
        rng: The seed or generator.
    """
    generator = np.random.default_rng(rng)
    shape = as_count(states, "states"), as_count(actions, "actions")
    rows, width = shape[0] * shape[1], as_count(successors, "successors")
    as_count(rows * width, "states * actions * successors", high=MAX_ENTRIES)
    ending = generator.random(shape) < as_number(ends, "ends", low=0, high=1)
    stops = ending * generator.random(shape)
    chances = generator.dirichlet(np.ones(width), rows) * (1 - stops.reshape(-1, 1))
    parts = (
        chances.ravel(),
        generator.integers(states, size=rows * width),
        np.arange(rows + 1) * width,
    )
    rewards, start = generator.random(shape), generator.dirichlet(np.ones(states))
    labels = None
    if observations is not None:
        labels = generator.integers(as_count(observations, "observations"), size=states)
    return MDP(
        sparse.csr_array(parts, shape=(rows, states)), rewards, start, discount, labels, stops
    )
