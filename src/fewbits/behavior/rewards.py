"""Each group's expected reward for every state and action: given, or estimated from the trials."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fewbits.arrays import Bools, Floats, Ints, as_floats
from fewbits.behavior.columns import USUAL_NAMES
from fewbits.behavior.trials import Trials
from fewbits.errors import InputError
from fewbits.tables import Matrix, Source, Table, as_matrix, read_table

RewardTable = Source | ArrayLike
ROLES = ("state", "action", "reward")


def read_reward_table(
    source: RewardTable, by: Sequence[str], states: list[str], actions: list[str]
) -> pd.Series:
    """Expected rewards, indexed by the text of any `by` columns, then state and action."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame | Table):
        matrix = Matrix(as_floats(source, "reward_table", ndim=2), None, None)
        return _from_matrix(matrix, states, actions)
    table = read_table(source, header=None, expect=ROLES)
    state, action, reward = (
        table.find(*USUAL_NAMES[role], *extra)
        for role, extra in zip(ROLES, [(), (), ("q", "value", "expected_reward")], strict=True)
    )
    if not (state and action and reward):
        return _from_matrix(as_matrix(table), states, actions)
    keys = {name: name for name in by if table.find(name)} | {"state": state, "action": action}
    labels = [table.labels(column) for column in keys.values()]
    texts = [np.array(label.names, dtype=object)[label.codes] for label in labels]
    rewards = pd.Series(table.numbers(reward), pd.MultiIndex.from_arrays(texts, names=list(keys)))
    if (repeated := rewards.index.duplicated()).any():
        raise InputError(
            f"{table.where(int(repeated.argmax()))} repeats a state and action; give each once, "
            "or add the column that tells them apart to --by"
        )
    return rewards


def with_given_rewards(trials: Trials, given: pd.Series) -> Trials:
    """Look each group's rewards up in the user's table. An action that it omits is not on offer."""
    states, actions = trials.state_slots, trials.action_slots
    cells = np.nonzero((states.codes >= 0)[:, :, None] & (actions.codes >= 0)[:, None, :])
    keys = [trials.groups[name].astype(str).to_numpy()[cells[0]] for name in given.index.names[:-2]]
    for slots, used in [(states, cells[1]), (actions, cells[2])]:
        keys.append(slots.labels.astype(str).to_numpy()[slots.codes[cells[0], used]])
    index = pd.MultiIndex.from_arrays(keys)
    values = given.reindex(index).to_numpy()
    if (absent := np.isnan(values) & (trials.counts()[cells] > 0)).any():
        pairs = zip(given.index.names, index[absent][0], strict=True)
        place = ", ".join(f"{name} {label!r}" for name, label in pairs)
        raise InputError(f"the reward table has nothing for {place}; add it")
    tables = np.full(trials.reward_tables.shape, np.nan)
    tables[cells] = values
    return _completed(trials, tables, "Expected rewards come from the reward table.")


def with_correct_actions(trials: Trials, correct: Ints, answered: Bools) -> Trials:
    """The correct action pays what correct responses earned, and any other what errors earned."""
    marked = replace(trials, actions=correct).counts()
    share = marked / np.maximum(marked.sum(axis=2, keepdims=True), 1)
    hits = (trials.actions == correct).astype(np.int64)
    keys = np.tile([0, 1], (len(trials.groups), 1))
    levels, _, _ = _pooled_means(trials, keys, hits, answered)
    # A group with no errors, or nothing but errors, borrows what the others show.
    for hit in (0, 1):
        earned = trials.rewards[answered & (hits == hit)]
        levels[np.isnan(levels[:, hit]), hit] = earned.mean() if len(earned) else hit
    wrong, right = levels.T[:, :, None, None]
    note = "Expected rewards come from the correct actions."
    if ((marked > 0).sum(axis=2) > 1).any():
        note += (
            " The correct action of a state changes within a group, which lowers its frontier;"
            " if it changes between blocks, group by block too."
        )
    tables = wrong + (right - wrong) * share
    offered = (trials.action_slots.codes >= 0)[:, None, :]
    return _completed(trials, np.where(offered, tables, np.nan), note)


def with_observed_rewards(trials: Trials, answered: Bools) -> Trials:
    """Estimate the tables from the rewards received, sharing one among the groups that agree."""
    states, actions = trials.state_slots.codes[:, :, None], trials.action_slots.codes[:, None, :]
    keys = np.where((states < 0) | (actions < 0), -1, states * (actions.max() + 1) + actions)
    cells = trials.states * keys.shape[2] + trials.actions
    means, by, noisy = _pooled_means(trials, keys.reshape(len(keys), -1), cells, answered)
    scope = f"one table for each {' and '.join(by)}" if by else "one table for all trials"
    note = (
        f"Expected rewards are estimated from the rewards received, {scope}. An action that was"
        " never tried counts as the worst. Give the correct actions or a reward table if you can."
    )
    own = (
        trials.subject is None
        or trials.subject in by
        or trials.groups[trials.subject].nunique() < 2
    )
    return replace(_completed(trials, means.reshape(keys.shape), note), hindsight=noisy and own)


def _from_matrix(matrix: Matrix, states: list[str], actions: list[str]) -> pd.Series:
    """An axis with no labels lists the states, or the actions, in their natural order."""
    axes = []
    for role, given, known, size in zip(
        ROLES, (matrix.rows, matrix.columns), (states, actions), matrix.values.shape, strict=False
    ):
        numbered = given == tuple(map(str, range(size))) and not set(known) <= set(given or ())
        if (given is None or numbered) and size != len(known):
            raise InputError(
                f"the reward table has {size} {role}s and the trials have {len(known)}; "
                "label its rows with the states and its columns with the actions"
            )
        axes.append(known if given is None or numbered else list(given))
        if len(set(axes[-1])) < size:
            raise InputError(f"the reward table lists a {role} twice; give each once")
    return pd.Series(matrix.values.ravel(), pd.MultiIndex.from_product(axes, names=ROLES[:2]))


def _pooled_means(
    trials: Trials, keys: Ints, cells: Ints, answered: Bools
) -> tuple[Floats, tuple[str, ...], bool]:
    """Mean rewards for `keys` (groups, cells), pooled over the groups that share their rewards.

    Every subset of the grouping columns is tried. The one that best predicts a held-out reward
    (by generalised cross-validation) wins, and the coarsest in a tie. Returns the means, with NaN
    where nothing was observed, those columns, and whether rewards vary around the means.
    """
    rewards = trials.rewards[answered]
    flat = (trials.owners * keys.shape[1] + cells)[answered]
    counts, sums = (np.bincount(flat, weights, keys.size) for weights in (None, rewards))
    squares, columns = rewards @ rewards, trials.by
    best = (np.inf, np.empty(0), columns)
    for by in (by for size in range(len(columns) + 1) for by in combinations(columns, size)):
        pools = trials.groups.groupby(list(by)).ngroup().to_numpy()[:, None] if by else 0
        ids = pd.factorize((pools * (keys.max() + 2) + keys).ravel())[0]
        seen, earned = np.bincount(ids, counts), np.bincount(ids, sums)
        means = np.divide(earned, seen, out=np.full(len(seen), np.nan), where=seen > 0)
        residual = squares - np.nansum(means * earned)
        spare = max(len(rewards) - int(np.count_nonzero(seen)), 1)
        error = residual / spare**2 if residual > 1e-10 * squares else 0.0
        if error < best[0]:
            best = (error, means[ids].reshape(keys.shape), by)
        if error == 0:
            break
    return best[1], best[2], bool(best[0] > 0)


def _completed(trials: Trials, tables: Floats, note: str) -> Trials:
    """Unknown and spare entries get the lowest reward, so that they never raise a frontier."""
    tables = np.where(np.isnan(tables), np.nanmin(tables), tables)
    return replace(trials, reward_tables=tables, notes=(*trials.notes, note))
