"""Maximise J - L * I(S;A) / beta under the policy's own occupancy.

The objective is the best free energy over priors on actions. Soft policy iteration and setting the
prior to the visited marginal both raise it, but slowly, so the prior takes Newton steps in a trust
region, and a step is kept only if the objective rises.
"""

import math
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.errors import ConvergenceError
from fewbits.mdp import MDP
from fewbits.mdp.chains import Chain, chain_of
from fewbits.mdp.soft import expected_next, preferences, rounding, soften
from fewbits.policies.setting import LEAST_SHARE, Point, Setting

FLOOR = math.log(LEAST_SHARE)
TOLERANCE = 1e-10
MAX_STEPS = 500


@dataclass(frozen=True)
class _Iterate:
    """A policy, evaluated exactly against a prior that need not be its marginal yet."""

    log_prior: Floats
    policy: Floats
    chain: Chain
    free: Floats
    visits: Floats
    objective: float

    @classmethod
    def improving(cls, m: MDP, logits: Floats, log_prior: Floats, free: Floats) -> "_Iterate":
        policy, improved = soften(logits + log_prior + expected_next(m, free))
        chain = chain_of(m, policy)
        free = free + chain.values(improved - free)
        return cls(log_prior, policy, chain, free, chain.visits(m.start), float(m.start @ free))


def ascend(
    setting: Setting, beta: float, prior: Floats, free: Floats, rival: Point | None = None
) -> Point:
    """Climb from a prior and a guess of its free energy. Stop early on the way to `rival`."""
    m, logits = setting.m, preferences(setting.optimal.q, beta)
    signal = min(1.0, beta * setting.stake)  # At a small beta, all slopes shrink with it.
    now, radius = _Iterate.improving(m, logits, _normalised(np.log(prior)), free), 2.0
    previous = np.inf
    for _ in range(MAX_STEPS + m.n_states // 10):
        better, _ = soften(logits + now.log_prior + expected_next(m, now.free))
        drift, used = np.abs(better - now.policy), now.visits @ now.policy
        pull, noise = _pull(used, now.log_prior), rounding(now.free)
        gap, tolerance = max(drift.max(), pull.max()), max(TOLERANCE * signal, noise)
        if gap <= tolerance:
            return setting.measure(now.policy, beta, now.chain)
        if rival is not None and _approaches(now, rival, beta):
            return rival
        log_prior, free, live = now.log_prior, now.free, _in_play(pull, now.log_prior)
        evaluated = (now.visits @ drift).sum() <= max(0.1 * signal, noise) * used.sum()
        moving = evaluated and pull.max() > tolerance
        if evaluated and np.abs(pull[live]).max() < 1:
            proposal = _newton_prior(m, now, better, live, radius) if moving else log_prior
            trial = _improved(m, logits, now, proposal)
            if trial.objective >= now.objective - noise and (moving or gap < previous):
                now, radius, previous = trial, min(2 * radius, 16.0), gap
                continue
            radius = max(radius / 4, 1e-3)
        if moving:
            log_prior = _normalised(log_prior + pull)
            free = free + now.chain.values(now.policy @ (log_prior - now.log_prior))
        now = _Iterate.improving(m, logits, log_prior, free)
    raise ConvergenceError(
        f"at beta {beta:g} the policy and its marginal still move by {gap:.3g}; try a nearby beta"
    )


def _pull(used: Floats, log_prior: Floats) -> Floats:
    """The log of each action's use over its prior. At an optimum it is 0, or less if unused."""
    shares: Floats = np.maximum(used / used.sum(), 1e-300)
    return np.log(shares) - log_prior


def _normalised(log_prior: Floats) -> Floats:
    shifted = np.maximum(log_prior - np.logaddexp.reduce(log_prior), FLOOR)
    return np.where(log_prior > FLOOR, shifted, FLOOR)


def _approaches(now: _Iterate, rival: Point, beta: float) -> bool:
    near = np.abs(np.exp(now.log_prior) - rival.prior).max() < 0.01
    return bool(near and now.objective <= rival.objective(beta))


def _in_play(pull: Floats, log_prior: Floats) -> Ints:
    return np.flatnonzero((log_prior > FLOOR) | (pull > 0))


def _improved(m: MDP, logits: Floats, now: _Iterate, log_prior: Floats) -> _Iterate:
    """Improve the policy for a prior, after refining the free energy with the factors at hand."""
    free, shifted, previous = now.free, logits + log_prior, np.inf
    for _ in range(2):
        residual = soften(shifted + expected_next(m, free))[1] - free
        if (size := np.abs(residual).max()) > previous / 2:
            break
        free, previous = free + now.chain.values(residual), size
    return _Iterate.improving(m, logits, log_prior, free)


def _newton_prior(m: MDP, now: _Iterate, better: Floats, live: Ints, radius: float) -> Floats:
    """Expand the free energy to second order in the log prior of the live actions, and step."""
    uses = np.empty((len(live), *now.policy.shape))  # How often a is taken, from (s, b) onward.
    for action, use in zip(live, uses, strict=True):
        total = now.chain.values(now.policy[:, action])
        np.subtract(expected_next(m, total), total[:, None], out=use)
        use[:, action] += 1
    flat, flows = uses.reshape(len(live), -1), now.visits[:, None] * now.policy
    used = np.maximum(now.visits @ now.policy, 1e-300)[live]
    # The policy is one improvement behind its prior: correct the gradient for that.
    used = np.maximum(used + flat @ (now.visits[:, None] * better - flows).ravel(), used / 2)
    log_prior, curvature = now.log_prior.copy(), (flat * flows.ravel()) @ flat.T
    log_prior[live] += _step(used, curvature, _pull(used, log_prior[live]), radius)
    return _normalised(log_prior)


def _step(used: Floats, curvature: Floats, pull: Floats, radius: float) -> Floats:
    """Solve for a pull of 0, moving each log prior by about `radius` at most."""
    identity = np.eye(len(used))
    root = np.sqrt(used)
    plane = identity - np.outer(root, root) / used.sum()
    convexity = np.linalg.eigvalsh(plane @ (curvature / np.outer(root, root) - identity) @ plane)[
        -1
    ]
    damping = np.abs(pull) / radius + 2 * max(convexity, 0.0) + 1e-14
    system = np.ones((len(used) + 1, len(used) + 1))
    system[:-1, :-1] = identity - curvature / used[:, None] + np.diag(damping)
    system[-1] = np.append(used / used.sum(), 0.0)
    step = np.linalg.solve(system, np.append(pull, 0.0))[:-1]
    return step.clip(-2 * radius, 2 * radius)
