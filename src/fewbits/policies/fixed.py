"""Find a policy that solves the rate-distortion problem posed by its own action values.

Evaluating and re-solving in turn need not settle: at a small beta the marginal swings from one
action to another. So that iteration is followed as a flow, in implicit steps whose length adapts.
Short steps are damped iteration, and long ones are Newton's method.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
from fewbits.compression import rate_distortion
from fewbits.mdp import MDP
from fewbits.mdp.chains import chain_of
from fewbits.mdp.evaluation import action_values
from fewbits.mdp.soft import expected_next, preferences, rounding, soften
from fewbits.policies.setting import LEAST_SHARE, Point, Setting, averaged

TOLERANCE = 1e-9
ATTEMPTS, STEPS = 6, 100

LEAST_BETA = 1e-2
"""In units of the stake. Below it, fixed values pin the marginal down too loosely for the flow."""


@dataclass(frozen=True)
class _Response:
    """The channel that answers some values, and the Bellman residual that it leaves."""

    m: MDP
    weights: Floats
    beta: float
    values: Floats
    marginal: Floats
    policy: Floats
    spread: Floats  # policy * (Q - its mean): how the mean moves with each logit.
    residual: Floats

    @classmethod
    def to(
        cls, m: MDP, weights: Floats, beta: float, values: Floats, marginal: Floats | None = None
    ) -> "_Response":
        q = action_values(m, values)
        logits = preferences(q, beta)
        if marginal is None:
            marginal = rate_distortion(weights, -logits, beta=1.0, tol=1e-12).marginal
        marginal = np.where(marginal > LEAST_SHARE, marginal, 0.0)
        marginal = np.maximum(marginal / marginal.sum(), LEAST_SHARE)
        policy, _ = soften(logits + np.log(marginal))
        q[~m.available] = 0.0
        mean = averaged(policy, q)
        spread = policy * (q - mean[:, None])
        return cls(m, weights, beta, values, marginal, policy, spread, mean - values)

    @property
    def pull(self) -> Floats:
        """Each action's use over its share, less 1. The largest bounds the rate-distortion gap."""
        return self.weights @ self.policy / self.marginal - 1


def settle(setting: Setting, weights: Floats, beta: float, values: Floats) -> Point | None:
    """Follow the flow from a guess of the values to a self-consistent policy, if it gets there."""
    now = _Response.to(setting.m, weights, max(beta, LEAST_BETA / setting.stake), values)
    if beta == np.inf:
        return setting.measure(now.policy, beta)
    near, passed = 1e-4 * setting.stake, []
    for attempt in range(ATTEMPTS):
        # Long steps are fast, but can be drawn to a near miss; short ones get past it.
        for now in itertools.islice(_flow(now, 0.25 if attempt % 2 else 1e12), STEPS):  # noqa: B020
            passed.append(now.values)
            if (size := np.abs(now.residual).max()) <= near:
                if (point := _polished(setting, now, beta)) is not None:
                    return point
                near = size / 10
        # The flow may circle a solution.
        centre = _Response.to(now.m, weights, now.beta, np.mean(passed, axis=0))
        passed.clear()
        for start in (centre, now):
            if (point := _polished(setting, start, beta)) is not None:
                return point
    return None


def _flow(now: _Response, longest: float) -> Iterator[_Response]:
    """Take implicit steps, each as long as the linearised residual stays a fair prediction."""
    length = min(16.0, longest)
    while True:
        yield now
        step, _ = _implicit_step(now, length / (1 + length))
        trial = _Response.to(now.m, now.weights, now.beta, now.values + step)
        expected = (step - averaged(now.policy, expected_next(now.m, step))) / length
        error = np.linalg.norm(trial.residual - expected) / (np.linalg.norm(now.residual) + 1e-300)
        if error < 1 or length < 1e-4:
            now = trial
        length = float(np.clip(length * np.clip(0.5 / (error + 1e-9), 0.25, 8), 1e-5, longest))


def _polished(setting: Setting, now: _Response, beta: float) -> Point | None:
    """Finish by Newton's method on the values and the marginal together, if it converges."""
    m, weights, tolerance = now.m, now.weights, TOLERANCE * min(1.0, beta * setting.stake)
    now = _Response.to(m, weights, beta, now.values, now.marginal)
    for _ in range(12):
        step, shift = _implicit_step(now, 1.0)
        if not (now.marginal + shift).max() > LEAST_SHARE:
            break
        now = _Response.to(m, weights, beta, now.values + step, now.marginal + shift)
        chain = chain_of(m, now.policy)
        values = now.values + chain.values(now.residual)
        own = _Response.to(m, weights, beta, values, now.marginal)
        error = max(np.abs(own.policy - now.policy).max(), own.pull.max())
        if error <= max(tolerance, 4 * rounding(beta * values)):
            return setting.measure(now.policy, beta, chain)
    return None


def _implicit_step(now: _Response, share: float) -> tuple[Floats, Floats]:
    """Return the change in the values and in the marginal. A `share` of 1 gives Newton's step."""
    # The softmax's reaction reweights the actions; the marginal's has the rank of its support.
    chain = chain_of(now.m, now.policy + share * now.beta * now.spread)
    live = np.flatnonzero((now.marginal > LEAST_SHARE) | (now.pull > 1e-12))
    ratios, sources = (now.policy / now.marginal).T[live], (now.spread / now.marginal).T[live]
    moves = share * np.array([chain.values(source) for source in (now.residual, *sources)])
    reactions = np.empty((len(live), len(moves)))
    for column, move in enumerate(moves):
        logits = now.beta * expected_next(now.m, move)
        centred = logits.T[live] - averaged(now.policy, logits)
        reactions[:, column] = (ratios * centred) @ now.weights
    system = (ratios * now.weights) @ ratios.T - reactions[:, 1:]
    shift = np.zeros(len(now.marginal))
    shift[live] = np.linalg.lstsq(system, reactions[:, 0] + now.pull[live], rcond=1e-14)[0]
    return moves[0] + shift[live] @ moves[1:], shift
