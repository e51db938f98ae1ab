"""Trials as the models see them: one subject at a time, answered trials only."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from fewbits.arrays import Floats, Ints, Seed
from fewbits.behavior import dynamics
from fewbits.behavior.dynamics import Blocks, Chance
from fewbits.behavior.models import Model, get_model
from fewbits.behavior.reading import Names, Reading, read_trials
from fewbits.behavior.trials import Trials
from fewbits.errors import InputError
from fewbits.tables import Source


@dataclass(frozen=True)
class Subject:
    """One subject's blocks, and what is needed to simulate them.

    Rewards are divided by `unit`, the largest in the data, so that beta's range suits any payoff.
    They are drawn from the two values of `payoffs` if the task has two, and else with normal noise
    of deviation `luck` (one for each trial).
    """

    label: object
    rows: Ints
    blocks: Blocks
    unit: float
    payoffs: tuple[float, float] | None
    luck: Floats

    def played(self, model: Model, values: Floats, rng: np.random.Generator) -> "Subject":
        """The same blocks and states, with the model's choices, rewards and response times."""
        blocks, count = self.blocks, len(self.rows)
        owners = np.repeat(np.arange(len(blocks.options)), np.diff(blocks.bounds))
        expected = blocks.tables[owners, blocks.states]
        if self.payoffs is None:
            outcomes = expected + self.luck[:, None] * rng.standard_normal(expected.shape)
        else:
            low, high = self.payoffs
            outcomes = np.where(rng.uniform(low, high, expected.shape) < expected, high, low)
        blocks = blocks._replace(
            actions=np.empty(count, np.int64),
            rewards=np.empty(count),
            log_times=np.full(count, np.nan),
        )
        chance = Chance(rng.random(count), rng.standard_normal(count), outcomes)
        dynamics.play(model.rule, _vector(model, values), blocks, chance)
        return replace(self, blocks=blocks)


def split_subjects(trials: Trials) -> list[Subject]:
    """Each subject's groups are their blocks. With no subject column, there is one subject."""
    if trials.pools_subjects:
        raise InputError("models are fitted to one subject at a time; add the subject column to by")
    options, owners = trials.action_slots.sizes, trials.owners
    answered = trials.actions < options[owners]
    earned = pd.unique(trials.rewards[answered])
    unit = float(np.abs(earned).max()) or 1.0
    payoffs = (earned.min() / unit, earned.max() / unit) if len(earned) == 2 else None
    luck = np.sqrt(trials.luck()) / unit
    labels = trials.groups[trials.subject] if trials.subject else pd.Series([1] * len(options))
    subjects = []
    for label, groups in labels.groupby(labels).indices.items():
        rows = np.concatenate([np.arange(trials.bounds[g], trials.bounds[g + 1]) for g in groups])
        if not len(rows := rows[answered[rows]]):
            raise InputError(f"subject {label} missed every trial; remove them, or drop misses")
        blocks = Blocks(
            bounds=np.append(np.searchsorted(owners[rows], groups), len(rows)),
            options=options[groups],
            tables=trials.reward_tables[groups] / unit,
            states=trials.states[rows],
            actions=trials.actions[rows],
            rewards=trials.rewards[rows] / unit,
            log_times=np.log(trials.times[rows]),
        )
        subjects.append(Subject(label, rows, blocks, unit, payoffs, luck[owners[rows]]))
    return subjects


def typical_time(trials: Trials) -> float:
    """The median response time, which sets the scale of the response-time parameters."""
    if np.isnan(trials.times).all():
        raise InputError("modelling response times needs a column of them; name it with --rt")
    return float(np.nanmedian(trials.times))


def log_likelihood(
    trials: Source | Trials,
    model: str,
    parameters: Mapping[str, float],
    by: Names = None,
    **reading: Unpack[Reading],
) -> pd.Series:
    """Each subject's log likelihood, in nats. With the `rt_` parameters, it covers times too."""
    chosen, values = _with_values(model, parameters)
    vector = _vector(chosen, values)
    totals = {
        subject.label: dynamics.play(chosen.rule, vector, subject.blocks, dynamics.NO_CHANCE)
        for subject in split_subjects(read_trials(trials, by, **reading))
    }
    return pd.Series(totals, name="log_likelihood").rename_axis("subject")


def simulate(
    trials: Source | Trials,
    model: str,
    parameters: Mapping[str, float] | pd.DataFrame,
    by: Names = None,
    *,
    rng: Seed = 0,
    **reading: Unpack[Reading],
) -> Trials:
    """Let a model play the design of `trials`: the same blocks and states, in the same order.

    `parameters` is one set for everybody, or a DataFrame with a row for each subject in order.
    """
    trials = read_trials(trials, by, **reading)
    subjects = split_subjects(trials)
    sets: list[Mapping[str, float]]
    if isinstance(parameters, pd.DataFrame):
        sets = [dict(row) for _, row in parameters.iterrows()]
    else:
        sets = [parameters] * len(subjects)
    if len(sets) != len(subjects):
        raise InputError(f"parameters has {len(sets)} rows for {len(subjects)} subjects")
    actions, rewards, times = trials.actions.copy(), trials.rewards.copy(), trials.times.copy()
    generator = np.random.default_rng(rng)
    for subject, given in zip(subjects, sets, strict=True):
        played = subject.played(*_with_values(model, given), generator).blocks
        actions[subject.rows], rewards[subject.rows] = played.actions, played.rewards * subject.unit
        times[subject.rows] = np.exp(played.log_times)
    return replace(trials, actions=actions, rewards=rewards, times=times)


def _with_values(name: str, parameters: Mapping[str, float]) -> tuple[Model, Floats]:
    base = parameters.get("rt_base")
    if base is not None and not base > 0:
        raise InputError(f"rt_base must be positive, not {base!r}")
    times = [parameters.get(key, 0.0) for key in ("rt_base", "rt_cost", "rt_entropy")]
    model = get_model(name, None if base is None else max(max(times) / 50, base))
    return model, model.checked(parameters)


def _vector(model: Model, values: Floats) -> Floats:
    vector = np.zeros(len(dynamics.PARAMETERS))
    vector[model.slots] = values
    return vector
