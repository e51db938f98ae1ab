"""From a trial table as a lab saves it to checked `Trials`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from fewbits.arrays import Bools, Ints, as_count
from fewbits.behavior import rewards
from fewbits.behavior.assembly import assemble
from fewbits.behavior.columns import USUAL_NAMES, Columns, find_columns, find_misses, refuse_slips
from fewbits.behavior.trials import Trials
from fewbits.errors import InputError
from fewbits.tables import Labels, Source, Table, read_table

Names = str | Sequence[str] | None


class Reading(TypedDict, total=False):
    """The options of `read_trials`, which every function that takes a trial table accepts."""

    also_by: Names
    subject: str | None
    state: str | None
    action: str | None
    reward: str | None
    correct_action: str | None
    rt: str | None
    reward_table: rewards.RewardTable | None
    misses: Literal["drop", "keep"]
    missed: Sequence[object] | None
    min_trials: int | None
    sheet: str | None


def read_trials(source: Source | Trials, by: Names = None, **options: Unpack[Reading]) -> Trials:
    """Read a table with one row for each trial, and sort it into groups.

    Args:
        source: A path or a DataFrame.
        by: The columns that make a group. By default, the subject and whichever of session, task,
            condition and block the table has.
        also_by: Columns to add to `by`, or to its default.
        subject, state, action, reward, correct_action, rt: Column names, if not the usual ones.
        reward_table: Expected rewards, as a states x actions matrix or as rows of state, action
            and reward. Without one they come from the correct actions, or else from the data.
        misses: "drop" leaves missed trials out; "keep" counts a miss as one more action.
        missed: The action labels that mean a miss, besides a blank. By default -1, NA, None and
            the like, unless that action was ever correct or rewarded.
        min_trials: Leave out groups with fewer trials. By default, a group of one is an error.
        sheet: The sheet of a workbook that has several tables.
    """
    _check_options(source, by, options)
    if isinstance(source, Trials):
        return source
    given = {role: str(name) for role, name in options.items() if role in USUAL_NAMES and name}
    expect = [*given.values(), *as_names(by), *USUAL_NAMES]
    table = read_table(source, expect=expect, sheet=options.get("sheet"))
    columns = find_columns(
        table, None if by is None else as_names(by), as_names(options.get("also_by")), given
    )
    if (
        not {"reward", "correct_action"} & set(columns.roles)
        and options.get("reward_table") is None
    ):
        table.column("reward", fix="give --reward, --correct-action or --reward-table")
    table, notes = _without_other_rows(table, columns)
    actions = table.labels(columns.roles["action"], allow_missing=True)
    refuse_slips(table, columns.roles["action"], actions)
    listed = _listed_actions(table, columns, actions, options.get("reward_table"))
    missed = find_misses(table, columns, actions, options.get("missed"), listed)
    keep = options.get("misses") == "keep"
    groups, owners = _group(table, columns)
    sizes = np.bincount(owners, keep | ~missed).astype(np.int64)
    large = _large_enough(table, groups, owners, sizes, options.get("min_trials"))
    if missed.any():
        notes.append(_note_on_misses(actions, missed, keep))
    if not large.all():
        notes.append(f"{np.sum(~large):,} groups with too few trials are left out.")
    rows = _in_order(table, columns, owners, large[owners] & (keep | ~missed))
    trials = assemble(
        table.take(rows),
        columns,
        groups[large].reset_index(drop=True),
        sizes[large],
        ~missed[rows],
        options.get("reward_table"),
    )
    counted = np.bincount(owners, missed).astype(np.int64)[large]
    return replace(trials, missed=counted, notes=(*notes, *trials.notes))


def as_names(names: Names) -> list[str]:
    """One column name, several or none, as a list."""
    return [names] if isinstance(names, str) else [str(name) for name in names or ()]


def _check_options(source: Source | Trials, by: Names, options: Reading) -> None:
    if unknown := sorted(set(options) - set(Reading.__annotations__)):
        raise InputError(f"unknown option {unknown[0]!r}; use {', '.join(Reading.__annotations__)}")
    if isinstance(source, Trials) and (options or by is not None):
        raise InputError("these trials are already read; give by and the columns to read_trials")
    if options.get("misses", "drop") not in ("drop", "keep"):
        raise InputError(f"misses must be 'drop' or 'keep', not {options['misses']!r}")
    if not isinstance(options.get("missed") or [], list | tuple):
        raise InputError(f"missed must be a list of labels, such as [{options['missed']!r}]")


def _without_other_rows(table: Table, columns: Columns) -> tuple[Table, list[str]]:
    """Instructions, units and totals have neither a state nor an action."""
    other = table.labels(columns.roles["state"], allow_missing=True).codes < 0
    if other.any():
        other &= table.labels(columns.roles["action"], allow_missing=True).codes < 0
    if not other.any() or other.all():
        return table, []
    return table.take(~other), [f"{other.sum():,} rows with no state and no action are left out."]


def _listed_actions(
    table: Table, columns: Columns, actions: Labels, source: rewards.RewardTable | None
) -> set[str]:
    """The labels that the design itself counts as actions, however much they look like misses."""
    listed: set[str] = set()
    if "correct_action" in columns.roles:
        listed.update(table.labels(columns.roles["correct_action"], allow_missing=True).names)
    if source is not None:
        states = table.labels(columns.roles["state"], allow_missing=True).names
        # A matrix with no labels is too narrow if one of these labels is a miss.
        with suppress(InputError):
            given = rewards.read_reward_table(source, list(columns.groups), states, actions.names)
            listed.update(given.index.get_level_values("action"))
    return listed


def _note_on_misses(actions: Labels, missed: Bools, keep: bool) -> str:
    names = [*actions.names, "blank"]
    labels = " or ".join(names[code] for code in np.unique(actions.codes[missed]))
    fate = "count as one more action" if keep else "are left out"
    return f"{missed.sum():,} of {len(missed):,} trials were missed (action {labels}) and {fate}."


def _group(table: Table, columns: Columns) -> tuple[pd.DataFrame, Ints]:
    """The groups in natural order, and each row's group."""
    labels = {name: table.labels(column) for name, column in columns.groups.items()}
    owners = np.zeros(len(table), dtype=np.int64)
    for label in labels.values():
        owners = pd.factorize(owners * len(label.values) + label.codes, sort=True)[0]
    members = np.empty(owners.max() + 1, dtype=np.int64)
    members[owners] = np.arange(len(table))
    keys = {name: label.values[label.codes[members]] for name, label in labels.items()}
    return pd.DataFrame(keys, index=range(len(members))), owners


def _large_enough(
    table: Table, groups: pd.DataFrame, owners: Ints, sizes: Ints, least: int | None
) -> Bools:
    large = sizes >= (2 if least is None else as_count(least, "min_trials", low=2))
    if large.all() or (least is not None and large.any()):
        return large
    small = int(large.argmin())
    name = ", ".join(f"{column} {groups[column].iloc[small]}" for column in groups) or "of all rows"
    fix = "leave small groups out with --min-trials 2" if least is None else "lower --min-trials"
    raise InputError(
        f"{table.where(int(np.argmax(owners == small)))}: the group {name} has {sizes[small]} "
        f"answered trial{'s' * int(sizes[small] != 1)}, too few to measure complexity; "
        f"group by fewer columns, or {fix}"
    )


def _in_order(table: Table, columns: Columns, owners: Ints, kept: Bools) -> Ints:
    """The kept rows by group; then by trial number if that orders each group, else as listed."""
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(owners[rows], kind="stable")]
    if "trial" in columns.roles:
        numbers = table.labels(columns.roles["trial"], allow_missing=True)
        keys = owners[rows] * (len(numbers.values) + 1) + numbers.codes[rows]
        order = np.argsort(keys, kind="stable")
        if numbers.values.dtype.kind == "i" and np.diff(keys[order]).all():
            return rows[order]
    return rows
