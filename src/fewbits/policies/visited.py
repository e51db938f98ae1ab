"""Maximise J - L * I(S;A) / beta under the policy's own occupancy.

The objective is the best free energy over priors on actions. Soft policy iteration and setting the
prior to the visited marginal both raise it, but slowly, so the prior takes Newton steps in a trust
region, and a step is kept only if the objective rises.
"""

import math
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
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
    for _ in range(MAX_STEPS + m.n_states // 10):
        better, _ = soften(logits + now.log_prior + expected_next(m, now.free))
        drift, noise, used = (
            np.abs(better - now.policy),
            rounding(now.free),
            now.visits @ now.policy,
        )
        pull = _pull(used, now.log_prior)
        gap, tolerance = max(drift.max(), pull.max()), max(TOLERANCE * signal, noise)
        if gap <= tolerance:
            return setting.measure(now.policy, beta, now.chain)
        if rival is not None and _approaches(now, rival, beta):
            return rival
        log_prior, free = now.log_prior, now.free
        evaluated = (now.visits @ drift).sum() <= max(0.1 * signal, noise) * used.sum()
        if evaluated and pull.max() > tolerance:
            if np.abs(pull[(log_prior > FLOOR) | (pull > 0)]).max() < 1:
                trial = _newton_trial(m, logits, now, better, radius)
                if trial.objective >= now.objective - noise:
                    now, radius = trial, min(2 * radius, 16.0)
                    continue
                radius = max(radius / 4, 1e-3)
            log_prior = _normalised(log_prior + pull)
            free = free + now.chain.values(now.policy @ (log_prior - now.log_prior))
        now = _Iterate.improving(m, logits, log_prior, free)
    raise ConvergenceError(
        f"at beta {beta:g} the policy and its marginal still move by {gap:.3g}; try a nearby beta"
    )


def _pull(used: Floats, log_prior: Floats) -> Floats:
    """The log of each action's use over its prior. At an optimum it is 0, or less if unused."""
    return np.log(np.maximum(used / used.sum(), 1e-300)) - log_prior


def _normalised(log_prior: Floats) -> Floats:
    shifted = np.maximum(log_prior - np.logaddexp.reduce(log_prior), FLOOR)
    return np.where(log_prior > FLOOR, shifted, FLOOR)


def _approaches(now: _Iterate, rival: Point, beta: float) -> bool:
    near = np.abs(np.exp(now.log_prior) - rival.prior).max() < 0.01
    return bool(near and now.objective <= rival.objective(beta))


def _newton_trial(m: MDP, logits: Floats, now: _Iterate, better: Floats, radius: float) -> _Iterate:
    used, curvature = _expansion(m, now, better)
    log_prior = _normalised(now.log_prior + _step(used, curvature, now.log_prior, radius))
    # Predict the new free energy with the factors at hand.
    _, improved = soften(logits + log_prior + expected_next(m, now.free))
    return _Iterate.improving(
        m, logits, log_prior, now.free + now.chain.values(improved - now.free)
    )


def _expansion(m: MDP, now: _Iterate, better: Floats) -> tuple[Floats, Floats]:
    """The gradient (A,) and Hessian (A, A) of the free energy in the log prior."""
    flows = now.visits[:, None] * now.policy
    uses = np.empty((m.n_actions, *flows.shape))  # How often a is taken, from (s, b) onward.
    for action, use in enumerate(uses):
        total = now.chain.values(now.policy[:, action])
        use[:] = expected_next(m, total) - total[:, None]
        use[:, action] += 1
    flat = uses.reshape(m.n_actions, -1)
    used = now.visits @ now.policy
    # The policy is one improvement behind its prior: correct the gradient for that.
    coming = flat @ (now.visits[:, None] * (better - now.policy)).ravel()
    return np.maximum(used + coming, used / 2), (flat * flows.ravel()) @ flat.T


def _step(used: Floats, curvature: Floats, log_prior: Floats, radius: float) -> Floats:
    """Solve for a pull of 0 on the actions in play, moving each by about `radius` at most."""
    pull = _pull(used, log_prior)
    live = np.flatnonzero((log_prior > FLOOR) | (pull > 0))
    used, curvature, identity = used[live], curvature[np.ix_(live, live)], np.eye(len(live))
    root = np.sqrt(used)
    plane = identity - np.outer(root, root) / used.sum()
    convexity = np.linalg.eigvalsh(plane @ (curvature / np.outer(root, root) - identity) @ plane)[
        -1
    ]
    damping = np.abs(pull[live]) / radius + 2 * max(convexity, 0.0) + 1e-14
    system = np.ones((len(live) + 1, len(live) + 1))
    system[:-1, :-1] = identity - curvature / used[:, None] + np.diag(damping)
    system[-1] = np.append(used / used.sum(), 0.0)
    step = np.zeros(len(pull))
    step[live] = np.linalg.solve(system, np.append(pull[live], 0.0))[:-1]
    return step.clip(-2 * radius, 2 * radius)
