"""Capacity-limited planning as users call it."""

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_count, as_floats, as_number
from fewbits.compression.requests import as_levels, only_one
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.mdp.evaluation import as_policies
from fewbits.policies import search
from fewbits.policies.path import Path
from fewbits.policies.results import CompressedPolicy, Frontier
from fewbits.policies.setting import Setting, Variant
from fewbits.progress import Progress, silent

MAX_POINTS = 1000
MAX_ENTRIES = 200_000_000
"""The most that points * states * actions may be, since every point keeps its policy."""


def compress_policy(
    m: MDP,
    beta: float | None = None,
    states: Variant = "visited",
    *,
    rate: float | None = None,
    expected_return: float | None = None,
    horizon: int | None = None,
    weights: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    state_prior: ArrayLike | None = None,
) -> CompressedPolicy:
    """Find a policy that earns much return J with few bits, at a price of 1 / beta a nat.

    Args:
        m: The task. The policy sees its states, not its observations.
        beta: From 0 to `inf`, which gives the optimal policy that needs the least information.
        states: How bits are counted.
            "visited" maximises ``J - L * I(S;A) / beta`` under the policy's own occupancy, where L
            is the discounted episode length. It is a local optimum, the best of several starts.
            "fixed" solves rate-distortion on ``max Q - Q`` under `weights`, for the policy's own Q.
            It is a self-consistent point, not the constrained optimum.
            "to_go" charges ``KL(policy(. | s) || prior)`` at each step, and is solved globally.
            "information_to_go" also charges ``KL(P(. | s, a) || state_prior)``.
        rate: In place of `beta`, earn the most within this many bits a step.
        expected_return: In place of `beta`, earn this with the fewest bits: Polani's relevant
            information.
        horizon: Stop after this many steps. The policy is then (H, S, A), and the step counts as
            part of the state.
        weights: (S,), the state distribution of "fixed". Uniform by default.
        prior: (A,) or (S, A). Uniform over the available actions by default.
        state_prior: (S,), with one more entry if episodes can end. Uniform by default.
    """
    name, value = only_one(beta=beta, rate=rate, expected_return=expected_return)
    target = as_number(value, name, low=-np.inf if name == "expected_return" else 0)
    path = Path(Setting.of(m, states, horizon, weights, prior, state_prior))
    if name == "rate":
        point = search.within_rate(path, target)
    elif name == "expected_return":
        point = search.reaching_return(path, target)
    else:
        point = search.at_betas(path, np.array([target]))[0]
    return CompressedPolicy.of(path.setting, point)


def policy_frontier(
    m: MDP,
    betas: ArrayLike | None = None,
    states: Variant = "visited",
    *,
    points: int = 32,
    horizon: int | None = None,
    weights: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    state_prior: ArrayLike | None = None,
    progress: Progress = silent,
) -> Frontier:
    """Solve `compress_policy` at each of `betas`, in the order given.

    Without them, take `points` points spread along the frontier, from beta = 0 to `inf`. A task in
    which bits buy nothing gets one point, and a jump that no blend can bridge is left empty.
    """
    levels = None if betas is None else as_levels(betas, "betas")
    path = Path(Setting.of(m, states, horizon, weights, prior, state_prior))
    most = min(MAX_POINTS, max(2, MAX_ENTRIES // path.setting.m.rewards.size))
    if levels is None:
        found = search.spread(path, as_count(points, "points", low=2, high=most), progress)
    else:
        as_count(len(levels), "the number of betas", high=most)
        found = search.at_betas(path, levels, progress)
    solved = tuple(CompressedPolicy.of(path.setting, point) for point in found)
    return Frontier(solved, path.setting.optimal.expected_return)


def information_to_go(
    m: MDP,
    policy: ArrayLike,
    *,
    prior: ArrayLike | None = None,
    state_prior: ArrayLike | None = None,
) -> Floats:
    """Return Tishby and Polani's information-to-go of any policy, in bits from each state.

    It is the expected discounted sum of ``log policy(a | s) / prior(a)`` and
    ``log P(s' | s, a) / state_prior(s')``. A policy (H, S, A) has a horizon of H, and gives (H, S).
    """
    given = as_floats(policy, "policy")
    horizon = len(given) if given.ndim == 3 else None
    checked = as_policies(m, given, "policy", ndim=2 if horizon is None else 3)
    setting = Setting.of(m, "information_to_go", horizon, prior=prior, state_prior=state_prior)
    checked = checked.reshape(setting.m.rewards.shape)
    for state, action in np.argwhere((checked > 0) & ~setting.m.available)[:1]:
        raise InputError(
            f"prior is 0 for action {action}, which the policy takes in state "
            f"{state % m.n_states}; make it positive"
        )
    return CompressedPolicy.of(setting, setting.measure(checked, np.nan)).information_to_go
