"""The Markov chain that a policy makes of a task, and the two linear systems that it poses."""

from functools import cached_property
from typing import Protocol

import numpy as np
from numpy import uint32, uint64
from scipy import sparse

from fewbits.arrays import Floats
from fewbits.errors import ConvergenceError, InputError
from fewbits.jit import kernel
from fewbits.mdp.dissection import Plan
from fewbits.mdp.elimination import allocate, factorize, substitute
from fewbits.mdp.matrices import Rows, Sparse
from fewbits.mdp.model import MDP

EPSILON = float(np.finfo(np.float64).eps)
MAX_PIVOTED_STATES = 20_000
"""Up to this size, a system on which iteration stalls goes to SuperLU, whatever its fill."""


class Chain(Protocol):
    """Discounted sums along a policy's paths, for any reward and any start."""

    def values(self, rewards: Floats) -> Floats:
        """Solve v = rewards + discount * P v."""

    def visits(self, start: Floats) -> Floats:
        """Solve n = start + discount * P' n."""


def chain_of(m: MDP, policy: Floats) -> Chain:
    """Prepare a valid policy's systems: by elimination on maps and small tasks, else iteration."""
    if m.moves_forward:
        return _Ordered(m, policy)
    return _Iterated(m, policy) if m.plan is None else _Eliminated(m, m.plan, policy)


def transitions_under(m: MDP, policy: Floats) -> Sparse:
    """Return the (S, S) matrix of a valid policy. A row's missing mass ends the episode."""
    starts = np.arange(0, policy.size + 1, m.n_actions, dtype=np.int32)
    parts = (policy.flatten(), np.arange(policy.size, dtype=np.int32), starts)
    mixer = sparse.csr_array(parts, shape=(m.n_states, policy.size))
    mixer.eliminate_zeros()
    return mixer @ m.transitions


def endless(state: int) -> InputError:
    """The error for a sum over time that need not converge."""
    return InputError(
        f"discount is 1, but from state {state} the episode can go on for ever; "
        "use a discount below 1, give a horizon, or mark where episodes stop in ends"
    )


class _Eliminated:
    def __init__(self, m: MDP, plan: Plan, policy: Floats) -> None:
        work, *self._factors = allocate(plan, m.n_states)
        self._plan = plan
        stuck = factorize(plan, policy, m.ends, m.discount, work, *self._factors)
        if stuck >= 0:
            raise endless(stuck)

    def values(self, rewards: Floats) -> Floats:
        return self._solve(rewards, transposed=False)

    def visits(self, start: Floats) -> Floats:
        return self._solve(start, transposed=True)

    def _solve(self, given: Floats, transposed: bool) -> Floats:
        vector = given.copy()
        lower, upper, stays = self._factors
        substitute(self._plan, lower, upper, stays, transposed, vector)
        return vector


class _Ordered:
    """Where states never recur, one pass backward or forward solves each system."""

    def __init__(self, m: MDP, policy: Floats) -> None:
        self._rows, self._shares = m.rows, m.discount * policy

    def values(self, rewards: Floats) -> Floats:
        return _pass_over(self._rows, self._shares, False, rewards.copy())

    def visits(self, start: Floats) -> Floats:
        return _pass_over(self._rows, self._shares, True, start.copy())


@kernel
def _pass_over(rows: Rows, shares: Floats, forward: bool, vector: Floats) -> Floats:
    indptr, indices, data = rows
    n_states, n_actions = shares.shape
    for turn in range(n_states):
        state = turn if forward else n_states - 1 - turn
        total = vector[state]
        for action in range(n_actions):
            row, share = state * n_actions + action, shares[state, action]
            for k in range(uint64(indptr[row]), uint64(indptr[row + 1])):
                if forward:
                    vector[uint32(indices[k])] += share * data[k] * total
                else:
                    total += share * data[k] * vector[uint32(indices[k])]
        vector[state] = total
    return vector


class _Iterated:
    """A Krylov method, restarted on the true residual until that is down to rounding error."""

    def __init__(self, m: MDP, policy: Floats) -> None:
        moves = transitions_under(m, policy)
        if m.discount == 1:
            _check_ending(moves, (policy * m.ends).sum(axis=1))
        self._system = sparse.eye_array(m.n_states, format="csr") - m.discount * moves

    def values(self, rewards: Floats) -> Floats:
        return self._solve(self._system, rewards, np.inf)

    def visits(self, start: Floats) -> Floats:
        counts = self._solve(self._transposed, start, 1)
        return np.maximum(counts, 0.0) if start.min() >= 0 else counts

    @cached_property
    def _transposed(self) -> Sparse:
        return self._system.T.tocsr()

    @staticmethod
    def _solve(system: Sparse, given: Floats, norm: float) -> Floats:
        from scipy.sparse import linalg  # Slow to import, and rarely needed.

        solution, residual = np.zeros(len(given)), given
        error = previous = np.linalg.norm(given, norm)
        while error > 16 * EPSILON * np.linalg.norm(solution, norm):
            step, _ = linalg.gcrotmk(system, residual / error, rtol=1e-8, maxiter=20, m=12, k=4)
            solution = solution + error * step
            residual = given - system @ solution
            previous, error = error, np.linalg.norm(residual, norm)
            if error < 0.1 * previous:
                continue
            if error <= 256 * EPSILON * np.linalg.norm(solution, norm):
                break
            if len(given) <= MAX_PIVOTED_STATES:
                factors = linalg.splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0)
                return np.asarray(factors.solve(given), dtype=np.float64)
            if not error < 0.9 * previous:
                raise ConvergenceError(
                    f"policy evaluation stalled at a residual of {error:.3g}; lower the discount"
                )
        return solution


def _check_ending(moves: Sparse, ending: Floats) -> None:
    from scipy.sparse import csgraph

    _, component = csgraph.connected_components(moves, connection="strong")
    states, successors = moves.nonzero()
    leaving = states[component[states] != component[successors]]
    passing = np.union1d(component[leaving], component[ending > 0])
    for state in np.flatnonzero(~np.isin(component, passing))[:1]:
        raise endless(int(state))
