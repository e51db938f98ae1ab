"""The bisimulation metric of Ferns, Panangaden and Precup, and Castro's on-policy form.

With a coupling fixed for each pair of states and each action, the pairs form an MDP whose optimal
value bounds the metric from above. Solving that MDP and recoupling, in turn, is Hoffman and Karp's
strategy iteration: some ten rounds of optimal transport, where plain iteration needs thousands.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fewbits.arrays import Floats, as_number
from fewbits.errors import ConvergenceError, InputError
from fewbits.mdp.chains import EPSILON, transitions_under
from fewbits.mdp.evaluation import as_policies, uniform_policy
from fewbits.mdp.matrices import Indices, Rows, Sparse, as_sparse, rows_of
from fewbits.mdp.model import MDP, as_mdp
from fewbits.mdp.planning import best_values
from fewbits.mdp.sweeps import Sweeper
from fewbits.mdp.transport import Couplings

MAX_BYTES = 4e9
"""The most memory that the couplings may need."""


def bisimulation(
    m: MDP, tol: float = 1e-6, *, policy: ArrayLike | None = None, ended: bool = False
) -> Floats:
    """Solve d(s, t) = max_a |r(s, a) - r(t, a)| + discount * W1_d(P(s, a), P(t, a)), to `tol`.

    The result is (S, S), and bounds |V*(s) - V*(t)|. An ended episode is one more state, which
    stays and earns 0; `ended=True` keeps it as a last row and column. An unavailable action acts as
    an even mixture of the available ones.

    With a `policy` (S, A), its average over actions replaces the maximum, and d bounds the
    difference between that policy's values.
    """
    side = _Side.of(as_mdp(m), policy, "policy")
    size = m.n_states + 1
    _check_size(side, side, share=0.5)
    left, right = (np.append(part, size - 1).astype(np.int32) for part in np.triu_indices(size, 1))
    index = np.full((size, size), len(left) - 1, np.int32)  # The last pair is the end with itself.
    index[left, right] = index[right, left] = np.arange(len(left))
    distances = _solve(side, side, left, right, index, m.discount, tol)
    return distances.take(index if ended else index[:-1, :-1])


def bisimulation_between(
    first: MDP,
    second: MDP,
    tol: float = 1e-6,
    *,
    policies: tuple[ArrayLike, ArrayLike] | None = None,
    ended: bool = False,
) -> Floats:
    """Return the (S1, S2) bisimulation distances from one task's states to another's.

    The tasks need the same discount and, unless each is given a policy, the same actions.
    """
    first, second = as_mdp(first, "first"), as_mdp(second, "second")
    if first.discount != second.discount:
        raise InputError(
            f"the tasks have discounts {first.discount:g} and {second.discount:g}; make them equal"
        )
    if policies is None and first.n_actions != second.n_actions:
        raise InputError(
            f"the tasks have {first.n_actions} and {second.n_actions} actions; "
            "give both the same actions, or give policies"
        )
    if policies is not None and (len(policies) != 2 or any(p is None for p in policies)):
        raise InputError("policies must be a pair, with one (S, A) policy for each task")
    near = _Side.of(first, None if policies is None else policies[0], "policies[0]")
    far = _Side.of(second, None if policies is None else policies[1], "policies[1]")
    _check_size(near, far, share=1.0)
    shape = (first.n_states + 1, second.n_states + 1)
    left, right = np.indices(shape, dtype=np.int32).reshape(2, -1)
    index = np.arange(len(left), dtype=np.int32).reshape(shape)
    distances = _solve(near, far, left, right, index, first.discount, tol)
    return distances.take(index if ended else index[:-1, :-1])


@dataclass(frozen=True)
class _Side:
    """A task with the end as a last state, so that every row is a distribution."""

    rows: Rows
    rewards: Floats

    @classmethod
    def of(cls, m: MDP, policy: ArrayLike | None, name: str) -> "_Side":
        if m.discount == 1:
            raise InputError("the bisimulation metric needs a discount below 1")
        if policy is not None:
            moves, ends, rewards = _averaged(m, as_policies(m, policy, name, ndim=2))
            return cls._closed(moves, ends, rewards[:, None])
        moves, ends, rewards = _averaged(m, uniform_policy(m))
        # Each row comes from the task, or else from the mixture stacked under it.
        own = np.arange(m.rewards.size).reshape(m.rewards.shape)
        chosen = np.where(m.available, own, own.size + np.arange(m.n_states)[:, None])
        moves = sparse.vstack([m.transitions, moves], format="csr")[chosen.ravel()]
        ends, rewards = np.append(m.ends, ends)[chosen], np.append(m.rewards, rewards)[chosen]
        return cls._closed(moves, ends, rewards)

    @classmethod
    def _closed(cls, moves: Sparse, ends: Floats, rewards: Floats) -> "_Side":
        n_actions = rewards.shape[1]
        blocks: Any = [[moves, ends.reshape(-1, 1)], [None, np.ones((n_actions, 1))]]
        matrix = as_sparse(sparse.block_array(blocks), "transitions")
        return cls(rows_of(matrix), np.vstack([rewards, np.zeros(n_actions)]))


def _averaged(m: MDP, policy: Floats) -> tuple[Sparse, Floats, Floats]:
    ends, rewards = (policy * m.ends).sum(axis=1), (policy * m.rewards).sum(axis=1)
    return transitions_under(m, policy), ends, rewards


def _check_size(near: _Side, far: _Side, share: float) -> None:
    states, others = len(near.rewards), len(far.rewards)
    couplings = states * far.rewards.size
    cells = len(near.rows[2]) * others + len(far.rows[2]) * states - couplings
    if (needed := share * (20 * cells + 60 * couplings)) > MAX_BYTES:
        raise InputError(
            f"comparing {states - 1:,} states with {others - 1:,} needs {needed / 1e9:,.1f} GB, "
            f"over the limit of {MAX_BYTES / 1e9:g} GB; aggregate the states first"
        )


def _solve(
    near: _Side,
    far: _Side,
    left: Indices,
    right: Indices,
    index: Indices,
    discount: float,
    tol: float,
) -> Floats:
    """Return the distance of each pair (left[k], right[k]), where `index` gives a pair's k."""
    tol = as_number(tol, "tol", low=0)
    n_actions = near.rewards.shape[1]
    actions = np.arange(n_actions, dtype=np.int32)
    left_rows, right_rows = ((s[:, None] * n_actions + actions).ravel() for s in (left, right))
    couplings = Couplings(near.rows, far.rows, left_rows, right_rows)
    gaps = np.abs(near.rewards.take(left, axis=0) - far.rewards.take(right, axis=0))
    distances, goal = best_values(gaps), np.inf
    sweeper = Sweeper(couplings.rows, gaps, discount, distances)
    for _ in range(200):
        moved = couplings.improve(index, distances).reshape(gaps.shape)
        improved = best_values(gaps + discount * moved)
        changes = np.abs(improved - distances)
        enough = np.maximum((1 - discount) * tol, 256 * EPSILON * improved)
        if (changes <= enough).all():  # The update is a contraction, so this proves the accuracy.
            return improved
        residual = float(changes[changes > enough].max())
        distances[:] = improved
        goal = max(min(goal / 2, residual / 20), enough.min() / 4)
        sweeper.run(lambda _: goal, rounds=40)  # noqa: B023
    raise ConvergenceError(
        f"the bisimulation metric is only within {residual / (1 - discount):.3g}; "
        "raise tol or lower the discount"
    )
