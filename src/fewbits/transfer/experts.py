"""A task with its expert, and the scale on which policies are scored there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import SUM_TOLERANCE, Floats, Ints, as_stochastic, conditional
from fewbits.errors import InputError
from fewbits.mdp import MDP, Solution, evaluate_unchecked, restrict_to, solve
from fewbits.mdp.planning import TIE, best_values

NO_SCORE = 1e-9
"""A blind policy this close to the optimum, relative to the returns, counts as optimal."""
SOLVED_TO = 1e-10
"""How accurate the optimal return surely is, relative to the largest value."""


@dataclass(frozen=True, eq=False, repr=False)
class Expert:
    """A policy that shows how a task is done, with the task's own reference points.

    Attributes:
        task: The task.
        policy: (S, A).
        values: (S,), the policy's values.
        occupancy: (S,), its normalised discounted visits.
        length: Its expected discounted episode length.
        q: (S, A), the optimal action values. An unavailable action has its state's worst.
        optimal_return: The best return of any policy.
        blind_return: The best return of the uniform and the constant-action policies.
    """

    task: MDP
    policy: Floats
    values: Floats
    occupancy: Floats
    length: float
    q: Floats
    optimal_return: float
    blind_return: float

    @property
    def expected_return(self) -> float:
        """The expert's own return."""
        return float(self.task.start @ self.values)

    @cached_property
    def headroom(self) -> float:
        """The return that seeing is worth, or NaN if a blind policy is optimal."""
        gain = self.optimal_return - self.blind_return
        error = NO_SCORE * abs(self.optimal_return) + SOLVED_TO * np.abs(best_values(self.q)).max()
        return gain if gain > error else np.nan

    def score(self, returns: Floats) -> Floats:
        """0 for the best blind policy and 1 for the optimum."""
        return np.asarray((returns - self.blind_return) / self.headroom)

    @cached_property
    def regrets(self) -> Floats:
        """(S, A): V* - Q*."""
        return np.asarray(best_values(self.q)[:, None] - self.q)

    @cached_property
    def sights(self) -> tuple[Ints, Ints, Floats]:
        """The state, the observation and the expert's mass, for each pair that can occur."""
        emission = self.task.emission.matrix
        states = np.repeat(np.arange(self.task.n_states), np.diff(emission.indptr))
        return states, emission.indices.astype(np.int64), self.occupancy[states] * emission.data

    def actions_taken(self, policies: Floats) -> Floats:
        """(P, O, A): the joint of observation and each policy's action, where the expert goes."""
        _, observations, mass = self.sights
        if self.task.available.all():
            return policies * np.bincount(observations, mass, policies.shape[1])[:, None]
        joint, taken = np.zeros(policies.shape), _choices(self.task, policies) * mass[:, None]
        np.add.at(joint.swapaxes(0, 1), observations, taken.swapaxes(0, 1))
        return joint

    def sight_costs(self, policies: Floats, costs: Floats) -> Floats:
        """(P, N): each policy's mean of `costs` (S, A) at each of `sights`, times p(o | s)."""
        means = np.einsum("pna,na->pn", _choices(self.task, policies), costs[self.sights[0]])
        return np.asarray(means * self.task.emission.matrix.data)


def play(task: MDP, policies: Floats) -> Floats:
    """Turn policies on observations, (P, O, A), into policies on states, (P, S, A)."""
    emission, choices = task.emission.matrix, _choices(task, policies)
    if emission.nnz == task.n_states:
        return choices
    return np.add.reduceat(choices * emission.data[:, None], emission.indptr[:-1], axis=1)


def _choices(task: MDP, policies: Floats) -> Floats:
    """(P, N, A): the policies at each pair of state and observation, on the available actions."""
    emission = task.emission.matrix
    choices = np.take(policies, emission.indices, axis=1)
    if task.available.all():
        return choices
    return restrict_to(np.repeat(task.available, np.diff(emission.indptr), axis=0), choices)


def expert_of(task: MDP, policy: Floats | None = None) -> Expert:
    """Solve a task. The expert is `policy`, or else is optimal and splits ties evenly."""
    optimum = solve(task)
    expert = _evaluated(task, optimum, optimum.policy if policy is None else policy)
    scale = np.minimum(expert.headroom, np.abs(optimum.values).max())
    if policy is None and expert.optimal_return - expert.expected_return > 1e-6 * scale:
        # Ties are judged against the largest value, which hid real differences between small ones.
        best = optimum.values[:, None]
        tied = optimum.q >= best - TIE * np.abs(best)
        return _evaluated(task, optimum, conditional(tied.astype(np.float64)))
    return expert


def _evaluated(task: MDP, optimum: Solution, chosen: Floats) -> Expert:
    n_actions = task.n_actions
    blind = np.vstack([np.eye(n_actions), np.full(n_actions, 1 / n_actions)])
    blind = restrict_to(task.available, np.repeat(blind[:, None], task.n_states, axis=1))
    outcomes = evaluate_unchecked(task, np.concatenate([chosen[None], blind]), visits=1)
    length = float(outcomes.visits[0].sum())
    q = optimum.q
    if not task.available.all():
        worst = np.where(task.available, q, np.inf).min(axis=1, keepdims=True)
        q = np.where(task.available, q, worst)
    return Expert(
        task,
        chosen,
        outcomes.values[0].copy(),
        outcomes.visits[0] / length,
        length,
        q,
        optimum.expected_return,
        float(outcomes.expected_returns[1:].max()),
    )


def checked_tasks(tasks: MDP | Sequence[MDP], name: str, like: MDP | None = None) -> list[MDP]:
    """Return a list of discounted tasks with the actions of `like`, or of the first."""
    listed = [tasks] if isinstance(tasks, MDP) else list(tasks)
    if not listed:
        raise InputError(f"{name} is empty; give at least one task")
    for position, task in enumerate(listed):
        if not isinstance(task, MDP):
            raise InputError(
                f"{name}[{position}] is a {type(task).__name__}, not an MDP; build one with "
                "fewbits.MDP or fewbits.envs.from_gymnasium"
            )
        if task.discount == 1:
            raise InputError(f"{name}[{position}] has discount 1; occupancies need one below 1")
        _check_actions(task, like or listed[0], f"{name}[{position}]")
    return listed


def checked_policies(
    tasks: Sequence[MDP], policies: Sequence[ArrayLike | None] | None, name: str
) -> list[Floats | None]:
    """Return an (S, A) policy for each task, or None where the solved expert is to be used."""
    if policies is None:
        return [None] * len(tasks)
    if len(policies) != len(tasks):
        raise InputError(f"{name} has {len(policies)} policies for {len(tasks)} tasks; match them")
    return [
        None if policy is None else _checked_policy(task, policy, f"{name}[{position}]")
        for position, (task, policy) in enumerate(zip(tasks, policies, strict=True))
    ]


def _check_actions(task: MDP, first: MDP, name: str) -> None:
    if task.n_actions != first.n_actions:
        raise InputError(
            f"{name} has {task.n_actions} actions but the first source has {first.n_actions}; "
            "all tasks need the same actions"
        )
    ours, theirs = (() if t.grid is None else t.grid.action_names for t in (task, first))
    if ours and theirs and ours != theirs:
        raise InputError(
            f"{name} has the actions {', '.join(ours)} but the first source has "
            f"{', '.join(theirs)}; all tasks need the same actions, in the same order"
        )


def _checked_policy(task: MDP, policy: ArrayLike, name: str) -> Floats:
    rows = as_stochastic(policy, name, ndim=2)
    if rows.shape != task.rewards.shape:
        raise InputError(f"{name} has shape {rows.shape}; its task needs {task.rewards.shape}")
    for state, action in np.argwhere((rows > SUM_TOLERANCE) & ~task.available)[:1]:
        raise InputError(f"{name}[{state}] plays action {action}, which is unavailable there")
    return restrict_to(task.available, rows)
