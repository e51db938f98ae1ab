"""A task together with a way of counting bits, and what any policy earns and spends in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fewbits.arrays import Floats, as_distribution, as_stochastic
from fewbits.errors import InputError
from fewbits.information.measures import LN2
from fewbits.mdp import MDP, Solution, restrict, solve, solve_finite, uniform_policy, unroll
from fewbits.mdp.chains import Chain, chain_of
from fewbits.mdp.model import as_mdp
from fewbits.mdp.soft import preferences

Variant = Literal["visited", "fixed", "to_go", "information_to_go"]

LEAST_SHARE = 1e-20
"""An action's share of a learned prior stops here, so that the action can come back."""


@dataclass(frozen=True, eq=False)
class Point:
    """A policy and its accounts. Arrays have a row for each state; information is in nats."""

    beta: float
    policy: Floats
    prior: Floats
    visits: Floats
    weights: Floats  # The state distribution under which the rate is measured.
    costs: Floats  # The information that each state's step takes,
    information: Floats  # and its discounted sum from there on.
    advantage: Floats  # The policy's value less the optimal one.
    expected_return: float
    shortfall: float  # The optimal return less this one, free of cancellation.
    spent: float  # The discounted information of an episode.
    rate: float  # In bits a step.
    mixed: bool = False

    def objective(self, beta: float) -> float:
        """What this policy is worth at any beta, in nats, up to a constant."""
        return -self.spent - (beta * self.shortfall if beta < np.inf else 0.0)

    def free_energy(self, beta: float) -> Floats:
        """The objective from each state."""
        return (beta * self.advantage if beta < np.inf else 0.0) - self.information


@dataclass(frozen=True, eq=False)
class Setting:
    """The checked arguments. With a horizon, `m` is unrolled and `shape` is (H, S)."""

    m: MDP
    variant: Variant
    shape: tuple[int, ...]
    optimal: Solution
    weights: Floats | None  # (S,), if the state distribution is fixed.
    prior: Floats | None  # (S, A), if the prior is.
    surprise: Floats | None  # (S, A), if transitions cost information too.

    @classmethod
    def of(
        cls,
        m: MDP,
        variant: Variant,
        horizon: int | None = None,
        weights: ArrayLike | None = None,
        prior: ArrayLike | None = None,
        state_prior: ArrayLike | None = None,
    ) -> "Setting":
        """Check the arguments of `compress_policy`."""
        _check_options(as_mdp(m), variant, horizon, weights, prior, state_prior)
        source = _as_source(m, weights) if variant == "fixed" else None
        default = _as_prior(m, prior) if variant.endswith("to_go") else None
        surprise = _surprise(m, state_prior) if variant == "information_to_go" else None
        if default is not None and not default[m.available].all():
            m = m.replace(available=default > 0)
        if horizon is None:
            return cls(m, variant, (m.n_states,), solve(m), source, default, surprise)
        long, best = unroll(m, horizon), solve_finite(m, horizon)
        q, policy = (array.reshape(long.rewards.shape) for array in (best.q, best.policy))
        return cls(
            long,
            variant,
            (horizon, m.n_states),
            Solution(best.values.ravel(), q, policy, best.expected_return),
            None if source is None else np.tile(source / horizon, horizon),
            None if default is None else np.tile(default, (horizon, 1)),
            None if surprise is None else np.tile(surprise, (horizon, 1)),
        )

    @cached_property
    def advantages(self) -> Floats:
        """Q* - V*, with 0 for unavailable actions."""
        return np.where(self.m.available, preferences(self.optimal.q, 1.0), 0.0)

    @cached_property
    def stake(self) -> float:
        """The most that one choice can lose. Its inverse is the natural unit of beta."""
        return -float(self.advantages[self.optimal.policy == 0].min(initial=0.0)) or 1.0

    def measure(self, policy: Floats, beta: float, chain: Chain | None = None) -> Point:
        """Account for a valid policy."""
        m, chain = self.m, chain or chain_of(self.m, policy)
        visits = chain.visits(m.start)
        weights = visits / visits.sum() if self.weights is None else self.weights
        prior = np.maximum(weights @ policy, LEAST_SHARE) if self.prior is None else self.prior
        costs = special.rel_entr(policy, prior) @ np.ones(m.n_actions)
        if self.surprise is not None:
            costs += averaged(policy, self.surprise)
        advantage = chain.values(averaged(policy, self.advantages))
        return Point(
            beta=beta,
            policy=policy,
            prior=prior,
            visits=visits,
            weights=weights,
            costs=costs,
            information=chain.values(costs),
            advantage=advantage,
            expected_return=float(visits @ averaged(policy, m.rewards)),
            shortfall=-float(m.start @ advantage),
            spent=float(visits @ costs),
            rate=max(float(weights @ costs) / LN2, 0.0),
        )

    def blind(self, point: Point) -> Point:
        """Return the limit at beta = 0 of a point solved just above it."""
        policy = point.policy
        if self.m.available.all():
            policy = np.tile(point.prior / point.prior.sum(), (self.m.n_states, 1))
        return self.measure(policy, 0.0)


def averaged(policy: Floats, table: Floats) -> Floats:
    """Average a finite table (S, A) over each state's actions."""
    return np.asarray((policy * table) @ np.ones(policy.shape[1]))


def _check_options(
    m: MDP, variant: str, horizon: int | None, weights: object, prior: object, state_prior: object
) -> None:
    if not isinstance(variant, str) or variant not in get_args(Variant):
        raise InputError(f"states must be one of {', '.join(get_args(Variant))}, not {variant!r}")
    if m.discount == 1 and horizon is None:
        raise InputError(
            "discount is 1, and a policy of few bits may never end its episode; "
            "give a horizon, or a discount below 1"
        )
    for name, given, users in (
        ("weights", weights, ["fixed"]),
        ("prior", prior, ["to_go", "information_to_go"]),
        ("state_prior", state_prior, ["information_to_go"]),
    ):
        if given is not None and variant not in users:
            raise InputError(
                f"{name} has no use when states is {variant}; use {' or '.join(users)}"
            )


def _as_source(m: MDP, weights: ArrayLike | None) -> Floats:
    source = as_distribution(np.ones(m.n_states) if weights is None else weights, "weights", ndim=1)
    if len(source) != m.n_states:
        raise InputError(
            f"weights has {len(source)} entries; give one for each of {m.n_states} states"
        )
    return source


def _as_prior(m: MDP, prior: ArrayLike | None) -> Floats:
    if prior is None:
        return uniform_policy(m)
    given = as_stochastic(prior, "prior")
    if given.shape not in (m.rewards.shape, (m.n_actions,)):
        raise InputError(
            f"prior has shape {given.shape}; it must be ({m.n_actions},) or {m.rewards.shape}"
        )
    return restrict(m, np.broadcast_to(given, m.rewards.shape).copy())


def _surprise(m: MDP, state_prior: ArrayLike | None) -> Floats:
    """KL(P(. | s, a) || state_prior), where the end of the episode is a last outcome."""
    outcomes = m.n_states + bool(m.ends.any())
    given = np.ones(outcomes) if state_prior is None else state_prior
    expected = as_distribution(given, "state_prior", ndim=1)
    if len(expected) != outcomes:
        ending = " and one for the end of an episode" if m.ends.any() else ""
        raise InputError(
            f"state_prior has {len(expected)} entries; "
            f"give one for each of {m.n_states} states{ending}"
        )
    terms = m.transitions.copy()
    terms.data = special.rel_entr(terms.data, expected[terms.indices])
    surprise = terms.sum(axis=1).reshape(m.ends.shape) + special.rel_entr(m.ends, expected[-1])
    for state, action in np.argwhere(np.isinf(surprise))[:1]:
        raise InputError(
            f"state_prior is 0 for an outcome of action {action} in state {state}; make it positive"
        )
    return surprise
