"""Which column of a trial table holds what, and which responses were missed."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewbits.arrays import Bools
from fewbits.errors import InputError
from fewbits.tables import Labels, Table, numerals

USUAL_NAMES = {
    "subject": ("subject", "participant", "subject_id", "participant_id", "subj", "sub", "id"),
    "state": ("state", "stimulus", "stim", "cue"),
    "action": ("action", "choice", "response", "resp", "key"),
    "reward": ("reward", "outcome", "feedback", "accuracy", "acc", "is_correct"),
    "correct_action": ("correct_action", "correct_response", "correct_choice", "correct_key"),
    "rt": ("rt", "rt_ms", "rt_s", "response_time", "reaction_time"),
    "trial": ("trial", "trial_number", "trial_index"),
}
REQUIRED = ("state", "action")
USUAL_GROUPS = ("session", "task", "condition", "block")
USUAL_MISSES = {
    "-1",
    "-99",
    "-999",
    "na",
    "n/a",
    "nan",
    "none",
    "null",
    "miss",
    "missed",
    "timeout",
}
MAX_GROUPING_COLUMNS = 8
SLIP = 0.2
"""A spelling this much rarer than its look-alike is taken for a slip, not another action."""


@dataclass(frozen=True)
class Columns:
    """The table's own name for each role that it fills, and for each grouping column."""

    roles: dict[str, str]
    groups: dict[str, str]
    subject: str | None
    """The key of `groups` that tells subjects apart."""


def find_columns(
    table: Table, by: Sequence[str] | None, also_by: Sequence[str], given: dict[str, str]
) -> Columns:
    """Match the roles to columns. With no `by`, group by the subject and the usual block names."""
    roles = {}
    for role, usual in USUAL_NAMES.items():
        names = [name] if (name := given.get(role)) else usual
        if name or role in REQUIRED:
            option = role.replace("_", "-")
            roles[role] = table.column(*names, fix=f"name the {role} column with --{option}")
        elif found := table.find(*names):
            roles[role] = found
    if by is None:
        subject = [given.get("subject") or "subject"] if "subject" in roles else []
        by = [*subject, *(name for name in USUAL_GROUPS if table.find(name))]
    groups: dict[str, str] = {}
    for name in [*by, *also_by]:
        aliased = name == "subject" and "subject" in roles and not table.find(name)
        column = roles["subject"] if aliased else table.column(name, fix="check --by and --compare")
        if column in (roles["state"], roles["action"]):
            raise InputError(f"cannot group by {name!r}: complexity needs it to vary in a group")
        if column not in groups.values():
            groups[name] = column
    if len(groups) > MAX_GROUPING_COLUMNS:
        raise InputError(f"by has {len(groups)} columns; the limit is {MAX_GROUPING_COLUMNS}")
    subjects = (name for name, column in groups.items() if column == roles.get("subject"))
    return Columns(roles, groups, next(subjects, None))


def find_misses(
    table: Table,
    columns: Columns,
    actions: Labels,
    missed: Sequence[object] | None,
    listed: set[str],
) -> Bools:
    """Flag the trials with no response: a blank action, or one of the labels in `missed`.

    By default those are the usual labels. But labs also code left and right as -1 and 1, and no-go
    as "none", so one that the design has `listed`, or that earns rewards, is a choice.
    """
    names = actions.names
    if missed is None:
        usual = [name for name in names if name.casefold() in USUAL_MISSES and name not in listed]
        missed = [name for name in usual if not _is_a_choice(name, table, columns, actions)]
    codes = [names.index(str(label)) for label in missed if str(label) in names]
    return np.isin(actions.codes, [-1, *codes])


def _is_a_choice(name: str, table: Table, columns: Columns, actions: Labels) -> bool:
    if set(actions.names) == {"-1", "1"}:
        return True
    if "reward" not in columns.roles or "correct_action" in columns.roles:
        return False
    rewards = table.labels(columns.roles["reward"], allow_missing=True)
    values = [numerals.parse(text, table.decimal or ".") for text in [*rewards.names, ""]]
    earned = pd.Series(np.array(values, dtype=np.float64)[rewards.codes])
    chosen = actions.codes == actions.names.index(name)
    return bool(earned[chosen].nunique() > 1 or earned[chosen].max() > max(earned.min(), 0.0))


def refuse_slips(table: Table, column: str, actions: Labels) -> None:
    """Refuse LEFT among many a left, which would count as one more action."""
    counts = np.bincount(actions.codes[actions.codes >= 0], minlength=len(actions.values))
    names = actions.names
    commonest: dict[str, int] = {}
    for code in np.argsort(-counts, kind="stable"):
        looks = unicodedata.normalize("NFKC", names[code]).casefold().rstrip(".")
        usual = commonest.setdefault(looks, code)
        if 0 < counts[code] <= max(SLIP * counts[usual], 1) < counts[usual]:
            row = int(np.argmax(actions.codes == code))
            raise InputError(
                f"{table.where(row, column)} is {names[code]!r}, but most rows have "
                f"{names[usual]!r}; spell one action one way, or two actions less alike"
            )
