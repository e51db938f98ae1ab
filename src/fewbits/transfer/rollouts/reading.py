"""From a table with a row for each step to `Episodes`, refusing logs whose order is in doubt."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from fewbits.arrays import Bools, Floats, Ints
from fewbits.errors import InputError
from fewbits.tables import Source, Table, read_table
from fewbits.transfer.rollouts.episodes import Episodes, Labeller, object_column

MAX_ACTIONS = 1024
MAX_OBSERVATIONS = 200_000

NAMES = {
    "task": ("task", "task_id", "task_name", "env", "env_id", "environment"),
    "episode": ("episode", "episode_id", "episode_index", "ep", "eps_id", "trajectory"),
    "observation": ("observation", "observations", "obs", "state"),
    "action": ("action", "actions", "act"),
    "reward": ("reward", "rewards", "rew"),
    "terminated": ("terminated", "terminateds", "terminations", "terminal", "terminals"),
    "truncated": ("truncated", "truncateds", "truncations", "timeout", "timeouts"),
    "step": ("step", "t", "timestep", "step_index"),
}
_FLAGS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("0", "false", "f", "no", "n"), False
)
_IGNORE = 'or, if the rows are in order, ignore the column with --step "" (step="" in Python)'

Coded = tuple[Ints, tuple[Hashable, ...]]


def read_episodes(
    source: Source,
    *,
    task: str | None = None,
    episode: str | None = None,
    observation: str | Sequence[str] | None = None,
    action: str | None = None,
    reward: str | None = None,
    terminated: str | None = None,
    truncated: str | None = None,
    step: str | None = None,
    actions: Sequence[Hashable] | None = None,
    sheet: str | None = None,
) -> Episodes:
    """Read logged episodes from a file or DataFrame with a row for each step.

    Episodes may be interleaved, and their labels may restart in each task. An episode whose last
    row is not `terminated` was cut short, whether or not it is marked `truncated`.

    Args:
        source: A path or a DataFrame.
        task: The column of task names. This and the next seven default to their own names.
        episode: The column that tells a task's episodes apart.
        observation: What was seen before acting. Several columns make a tuple.
        action: What was done.
        reward: What that earned.
        terminated: Whether the episode truly ended with that step.
        truncated: Whether it was cut there. The column is optional.
        step: A count that orders each episode. Without one, or if "", the rows are in order.
        actions: Every action, in the order of a decoder's columns. By default, those logged.
        sheet: The sheet of a workbook.
    """
    seen = [observation] if isinstance(observation, str) else list(observation or [])
    named = [task, episode, *seen, action, reward, terminated]
    table = read_table(source, expect=[*filter(None, named), *NAMES], sheet=sheet)
    tasks = table.labels(_column(table, "task", task))
    runs = table.labels(_column(table, "episode", episode))
    seen = [_column(table, "observation", name) for name in seen or [""]]
    sights, observations = read_observations(table, seen)
    choice = _column(table, "action", action)
    if actions is None and isinstance(source, pd.DataFrame):
        actions = _categories(_cells(table, choice))
    choices, actions = _actions(table, choice, actions)
    rewards = table.numbers(_column(table, "reward", reward))
    ends = _flags(table, _column(table, "terminated", terminated))
    cut = _optional(table, "truncated", truncated)
    stops = ends | _flags(table, cut) if cut else ends
    keys = tasks.codes * len(runs.values) + runs.codes
    order, starts = _in_order(table, keys, tasks.codes, _optional(table, "step", step))
    _check_stops(table, stops, order, starts)
    return Episodes(
        tuple(tasks.names),
        observations,
        actions,
        tasks.codes[order[starts[:-1]]],
        ends[order[starts[1:] - 1]],
        starts,
        sights[order],
        choices[order],
        rewards[order],
        len(seen),
    )


def _column(table: Table, role: str, given: str | None) -> str:
    fix = f"name it with --{role} ({role}= in Python)"
    if role == "terminated" and table.find("done", "dones"):
        fix = f"if 'done' never marks a time limit, {fix}"
    return table.column(*([given] if given else NAMES[role]), fix=fix)


def _optional(table: Table, role: str, given: str | None) -> str | None:
    if given is None:
        return table.find(*NAMES[role])
    return _column(table, role, given) if given else None


def _cells(table: Table, column: str | int) -> pd.Series:
    return table.cells.iloc[:, table.columns.index(column) if isinstance(column, str) else column]


def _categories(cells: pd.Series) -> list[Hashable] | None:
    return cells.cat.categories.tolist() if isinstance(cells.dtype, pd.CategoricalDtype) else None


def read_observations(table: Table, columns: Sequence[str | int]) -> Coded:
    """Each row's code, and each code's label. The label of several columns is a tuple."""
    parts = [_labels(table, column) for column in columns]
    codes, labels = parts[0]
    for more, theirs in parts[1:]:
        codes = pd.factorize(codes * len(theirs) + more, sort=True)[0]
    if (count := int(codes.max()) + 1) > MAX_OBSERVATIONS:
        raise InputError(
            f"{table.name} has {count:,} distinct observations, and the limit is "
            f"{MAX_OBSERVATIONS:,}; they are counted, so round or cluster continuous ones"
        )
    if len(parts) > 1:
        rows = np.unique(codes, return_index=True)[1]
        labels = tuple(zip(*(object_column(own)[at[rows]] for at, own in parts), strict=True))
    return codes, labels


def _labels(table: Table, column: str | int) -> Coded:
    """Tuples, bytes, arrays and dicts stay Python values, so that an encoder can read them."""
    cells = _cells(table, column)
    if not isinstance(cells.iloc[0], tuple | bytes | list | dict | np.ndarray):
        labels = table.labels(column)
        return labels.codes, tuple(labels.values.tolist())
    for row in np.flatnonzero(cells.isna())[:1]:
        raise InputError(f"{table.where(row, column)} is empty; fill it in")
    try:
        codes, values = pd.factorize(cells.to_numpy())
    except TypeError:
        codes, values = pd.factorize(object_column(map(Labeller(), cells)))
    return codes, tuple(values)


def _actions(table: Table, column: str, listed: Sequence[Hashable] | None) -> Coded:
    logged = table.labels(column)
    actions = tuple(logged.values.tolist() if listed is None else listed)
    if len(actions) > MAX_ACTIONS:
        raise InputError(
            f"{table.name} has {len(actions):,} distinct actions, and the limit is "
            f"{MAX_ACTIONS:,}; they are counted, so put continuous ones in bins"
        )
    if listed is None:
        return logged.codes, actions
    places = {str(name): place for place, name in enumerate(actions)}
    if len(places) < len(actions):
        raise InputError("actions names an action twice; list each once")
    codes = np.array([places.get(name, -1) for name in logged.names])[logged.codes]
    for row in np.flatnonzero(codes < 0)[:1]:
        name = logged.names[logged.codes[row]]
        raise InputError(f"{table.where(row, column)} is {name[:40]!r}; add it to actions")
    return codes, actions


def _flags(table: Table, column: str) -> Bools:
    labels = table.labels(column, allow_missing=True)
    meanings = [_FLAGS.get(name.casefold()) for name in labels.names]
    if None in meanings:
        code = meanings.index(None)
        raise InputError(
            f"{table.where(int((labels.codes == code).argmax()), column)} is "
            f"{labels.names[code][:40]!r}; write true or false, or 1 or 0"
        )
    return np.array([*meanings, False])[labels.codes]


def _in_order(table: Table, keys: Ints, tasks: Ints, step: str | None) -> tuple[Ints, Ints]:
    """The rows in order of episode and time, and where each episode starts among them."""
    times = None if step is None else table.numbers(step)
    order = np.argsort(keys, kind="stable")
    same = np.diff(keys[order]) == 0
    starts = np.concatenate([[0], np.flatnonzero(~same) + 1, [len(keys)]])
    if times is None:
        return order, starts
    if (np.diff(times[order])[same] != 1).any():
        order = np.lexsort((times, keys))
    for at in np.flatnonzero(same & (np.diff(times[order]) != 1))[:1]:
        before, now = times[order[at : at + 2]]
        problem = (
            f"repeats step {now:.15g} of its episode; give each task and episode its own label"
            if before == now
            else f"jumps from step {before:.15g} to {now:.15g}; restore the missing rows, {_IGNORE}"
        )
        raise InputError(f"{table.where(order[at + 1], step)} {problem}")
    firsts = order[starts[:-1]]
    for at in np.flatnonzero(_partial(tasks[firsts], times[firsts], np.diff(starts)))[:1]:
        raise InputError(
            f"{table.where(firsts[at], step)} opens an episode at step {times[firsts[at]]:.15g}, "
            f"later than others of its task; remove that partial episode, {_IGNORE}"
        )
    return order, starts


def _partial(tasks: Ints, openings: Floats, lengths: Ints) -> Bools:
    """The episodes that open late, unless a task's count runs on and so never repeats."""
    order = np.lexsort((openings, tasks))
    earlier, later = order[:-1], order[1:]
    repeats = (tasks[earlier] == tasks[later]) & (openings[later] < (openings + lengths)[earlier])
    earliest: Floats = openings[order[tasks.searchsorted(tasks)]]
    return np.isin(tasks, tasks[later[repeats]]) & (openings > earliest)


def _check_stops(table: Table, stops: Bools, order: Ints, starts: Ints) -> None:
    early = stops[order]
    early[starts[1:] - 1] = False
    for at in np.flatnonzero(early)[:1]:
        later = table.cells.index[order[at + 1]]
        raise InputError(
            f"{table.where(order[at])} ends its episode, yet row {later} "
            "continues it; give each of a task's episodes its own label, and put its rows in "
            "order or name a column that counts its steps with --step (step= in Python)"
        )
