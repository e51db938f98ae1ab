"""Turning the sorted rows of a trial table into the arrays of `Trials`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewbits.arrays import Bools, Floats, Ints
from fewbits.behavior import rewards
from fewbits.behavior.columns import Columns
from fewbits.behavior.trials import Trials, assign_slots
from fewbits.errors import InputError
from fewbits.tables import Labels, Table


def assemble(
    table: Table,
    columns: Columns,
    groups: pd.DataFrame,
    sizes: Ints,
    answered: Bools,
    reward_table: rewards.RewardTable | None,
) -> Trials:
    """Build the trials from rows that are already in order."""
    roles, owners = columns.roles, np.repeat(np.arange(len(groups)), sizes)
    if not answered.any():
        raise InputError(f"every trial of {table.name} was missed; check --action and --missed")
    responses = table if answered.all() else table.take(answered)
    states, actions = table.labels(roles["state"]), responses.labels(roles["action"])
    # Each offer pairs states with actions that are known to go with them.
    offers, given = [(states.codes[answered], actions)], None
    if reward_table is not None:
        given = rewards.read_reward_table(
            reward_table, list(columns.groups), states.names, actions.names
        )
        offers.append(_offers_of(given, states))
    elif "correct_action" in roles:
        offers.append((states.codes, _correct_actions(table, roles["correct_action"], actions)))
    names, codes = _one_vocabulary([labels for _, labels in offers])
    pairs = np.concatenate([shown for shown, _ in offers]), np.concatenate(codes)
    state_slots, action_slots = assign_slots(owners, states.codes, pairs, (states.values, names))
    chosen = np.full(len(table), action_slots.codes.shape[1])
    chosen[answered] = action_slots.of(owners[answered], codes[0])
    if not answered.all():
        spare = np.pad(action_slots.codes, [(0, 0), (0, 1)], constant_values=-1)
        action_slots = replace(action_slots, codes=spare)
    trials = Trials(
        groups=groups,
        subject=columns.subject,
        bounds=np.concatenate([[0], np.cumsum(sizes)]),
        states=state_slots.of(owners, states.codes),
        actions=chosen,
        rewards=_received(table, roles.get("reward"), answered),
        times=_times(responses, roles.get("rt"), answered),
        state_slots=state_slots,
        action_slots=action_slots,
        reward_tables=np.empty((*state_slots.codes.shape, action_slots.codes.shape[1])),
        missed=np.zeros(len(groups), dtype=np.int64),
        pools_subjects=_pools_subjects(table, columns),
    )
    correct = action_slots.of(owners, codes[1]) if given is None and len(codes) > 1 else None
    return _with_rewards(trials, given, correct, answered, "reward" in roles)


def _with_rewards(
    trials: Trials, given: pd.Series | None, correct: Ints | None, answered: Bools, recorded: bool
) -> Trials:
    if given is not None:
        trials = rewards.with_given_rewards(trials, given)
        if not recorded:
            expected = trials.reward_tables[trials.owners, trials.states, trials.actions]
            trials = replace(trials, rewards=expected)
    elif correct is not None:
        if not recorded:
            trials = replace(trials, rewards=(trials.actions == correct).astype(np.float64))
        trials = rewards.with_correct_actions(trials, correct, answered)
    else:
        trials = rewards.with_observed_rewards(trials, answered)
    if not answered.all():
        tables = trials.reward_tables
        tables[:, :, -1] = min(trials.rewards[~answered].mean(), tables.min())
    return trials


def _offers_of(given: pd.Series, states: Labels) -> tuple[Ints, Labels]:
    shown = pd.Index(states.names).get_indexer(given.index.get_level_values("state"))
    return shown[shown >= 0], Labels(
        *pd.factorize(given.index.get_level_values("action")[shown >= 0])
    )


def _correct_actions(table: Table, column: str, actions: Labels) -> Labels:
    correct = table.labels(column)
    if not set(correct.names) & set(actions.names):
        raise InputError(
            f"{table.where(0, column)} is {correct.names[correct.codes[0]]!r}, but actions are "
            f"labelled like {actions.names[0]!r}; use the same labels in both columns"
        )
    return correct


def _one_vocabulary(columns: list[Labels]) -> tuple[pd.Index, list[Ints]]:
    """The labels of all the columns, and each column's codes among them."""
    labels = {str(value): value for column in columns[::-1] for value in column.values}
    names = pd.Index(list(dict.fromkeys(name for column in columns for name in column.names)))
    codes = [names.get_indexer(pd.Index(column.names))[column.codes] for column in columns]
    return pd.Index([labels[name] for name in names]), codes


def _received(table: Table, column: str | None, answered: Bools) -> Floats:
    """The rewards. A missed trial that records none earned 0."""
    received = np.zeros(len(table))
    if column is not None:
        received[answered] = table.take(answered).numbers(column)
        received[~answered] = np.nan_to_num(
            table.take(~answered).numbers(column, allow_missing=True)
        )
    return received


def _times(responses: Table, column: str | None, answered: Bools) -> Floats:
    times = np.full(len(answered), np.nan)
    if column is not None:
        times[answered] = responses.numbers(column, allow_missing=True)
    return np.where(times > 0, times, np.nan)


def _pools_subjects(table: Table, columns: Columns) -> bool:
    if columns.subject is not None or "subject" not in columns.roles:
        return False
    return len(table.labels(columns.roles["subject"], allow_missing=True).values) > 1
