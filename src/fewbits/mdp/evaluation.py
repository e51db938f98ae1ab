"""Exact policy evaluation: values, action values and discounted visit counts."""

from dataclasses import dataclass

import numpy as np
from numpy import uint32, uint64
from numpy.typing import ArrayLike

from fewbits.arrays import Bools, Floats, as_count, as_stochastic, conditional
from fewbits.errors import InputError
from fewbits.jit import kernel
from fewbits.mdp.chains import chain_of, endless
from fewbits.mdp.dissection import Plan
from fewbits.mdp.elimination import allocate, factorize, substitute
from fewbits.mdp.matrices import Rows
from fewbits.mdp.model import MDP, as_mdp


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What one policy earns, and where it goes.

    Attributes:
        values: (S,), the expected discounted return from each state.
        q: (S, A), the same after a given first action; -inf where that is unavailable.
        expected_return: The value at the start.
        visits: (S,), the expected discounted number of visits to each state.
    """

    values: Floats
    q: Floats
    expected_return: float
    visits: Floats

    @property
    def length(self) -> float:
        """The expected discounted length of an episode."""
        return float(self.visits.sum())

    @property
    def occupancy(self) -> Floats:
        """(S,), the visits as a distribution."""
        return self.visits / self.length

    def __repr__(self) -> str:
        return f"Evaluation(expected_return={self.expected_return:.6g}, length={self.length:.6g})"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluations:
    """The evaluations of P policies, stacked. `visits` has rows only for those first asked for."""

    values: Floats
    q: Floats
    expected_returns: Floats
    visits: Floats

    @property
    def lengths(self) -> Floats:
        """The expected discounted episode length, for each row of `visits`."""
        return np.asarray(self.visits.sum(axis=1))

    @property
    def occupancies(self) -> Floats:
        """Each row of `visits` as a distribution."""
        return self.visits / self.lengths[:, None]

    def __repr__(self) -> str:
        return f"Evaluations({len(self.values)} policies, {len(self.visits)} with visits)"


def evaluate(m: MDP, policy: ArrayLike) -> Evaluation:
    """Solve v = r + discount * P v, and n = start + discount * P' n, for a policy (S, A)."""
    found = evaluate_unchecked(m, as_policies(m, policy, "policy", ndim=2)[None], visits=1)
    return Evaluation(
        found.values[0], found.q[0], float(found.expected_returns[0]), found.visits[0]
    )


def evaluate_many(m: MDP, policies: ArrayLike, visits: int = 0) -> Evaluations:
    """Evaluate policies (P, S, A) in one call, counting visits for the first `visits` of them."""
    checked = as_policies(m, policies, "policies", ndim=3)
    if isinstance(visits, bool):
        visits *= len(checked)
    return evaluate_unchecked(m, checked, as_count(visits, "visits", low=0, high=len(checked)))


def evaluate_unchecked(m: MDP, policies: Floats, visits: int = 0) -> Evaluations:
    """`evaluate_many` for inner loops: rows must sum to 1 over the available actions."""
    policies = np.require(policies, np.float64, ["C", "W"])
    if policies.shape[1:] != m.rewards.shape:  # Kernels do not check bounds.
        raise _wrong_shape(m, "policies", policies.shape)
    values, q = np.einsum("psa,sa->ps", policies, m.rewards), np.empty(policies.shape)
    counts = np.empty((min(visits, len(policies)), m.n_states))
    counts[:] = m.start
    # A small task is done sooner in the one compiled loop, even if its states never recur.
    if (m.n_states > 1000 and m.moves_forward) or m.plan is None:
        for index, policy in enumerate(policies):
            chain = chain_of(m, policy)
            values[index] = chain.values(values[index])
            if index < visits:
                counts[index] = chain.visits(m.start)
    else:
        factors = allocate(m.plan, m.n_states)
        stuck = _eliminate_each(m.plan, policies, m.ends, m.discount, factors, values, counts)
        if stuck >= 0:
            raise endless(stuck)
    look_ahead(m.rows, m.rewards, m.available, m.discount, values, q)
    return Evaluations(values, q, values @ m.start, counts)


def action_values(m: MDP, values: Floats) -> Floats:
    """Return rewards + discount * P values, (S, A), with -inf for unavailable actions."""
    q = np.empty((1, *m.rewards.shape))
    look_ahead(
        m.rows, m.rewards, m.available, m.discount, np.array(values).reshape(1, m.n_states), q
    )
    return q.reshape(m.rewards.shape)


def restrict(m: MDP, policies: Floats) -> Floats:
    """Renormalise policies (..., S, A) over the available actions; uniformly if they have none."""
    return restrict_to(m.available, policies)


def restrict_to(available: Bools, policies: Floats) -> Floats:
    """`restrict` for a bare mask (N, A) and policies (..., N, A). Nothing is checked."""
    if available.all():
        return policies
    return conditional(policies * available, available / available.sum(axis=1, keepdims=True))


def uniform_policy(m: MDP) -> Floats:
    """Return the policy (S, A) that picks evenly among the available actions."""
    return np.asarray(m.available / m.available.sum(axis=1, keepdims=True))


def as_policies(m: MDP, policies: ArrayLike, name: str, *, ndim: int) -> Floats:
    """Return policies (..., S, A) whose rows are distributions over the available actions."""
    checked = as_stochastic(policies, name, ndim=ndim)
    if checked.shape[-2:] != as_mdp(m).rewards.shape:
        raise _wrong_shape(m, name, checked.shape)
    if not m.available.all():
        for place in np.argwhere((checked > 0) & ~m.available)[:1]:
            raise InputError(
                f"{name}{place.tolist()} puts mass on an unavailable action; "
                "renormalise with fewbits.mdp.restrict"
            )
    return checked


def _wrong_shape(m: MDP, name: str, shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"{name} has shape {shape}, but the task has {m.n_states} states and {m.n_actions} actions"
    )


@kernel
def _eliminate_each(
    plan: Plan,
    policies: Floats,
    ends: Floats,
    discount: float,
    factors: tuple[Floats, Floats, Floats, Floats],
    values: Floats,
    counts: Floats,
) -> int:
    work, lower, upper, stays = factors
    for index in range(len(policies)):
        stuck = factorize(plan, policies[index], ends, discount, work, lower, upper, stays)
        if stuck >= 0:
            return stuck
        for system in range(2 if index < len(counts) else 1):
            vector = counts[index] if system else values[index]
            substitute(plan, lower, upper, stays, system == 1, vector)
    return -1


@kernel
def look_ahead(
    rows: Rows, rewards: Floats, available: Bools, discount: float, values: Floats, q: Floats
) -> None:
    """Fill q (P, S, A) from values (P, S)."""
    indptr, indices, data = rows
    n_states, n_actions = rewards.shape
    for index in range(len(values)):
        for state in range(n_states):
            for action in range(n_actions):
                row, ahead = state * n_actions + action, 0.0
                for k in range(uint64(indptr[row]), uint64(indptr[row + 1])):
                    ahead += data[k] * values[index, uint32(indices[k])]
                total = rewards[state, action] + discount * ahead
                q[index, state, action] = total if available[state, action] else -np.inf
