"""Sound bounds on a target's distortion and return, and the paper's own values beside them.

docs/corrections.md proves each bound, and shows why the paper's forms fail.
"""

import numpy as np

from fewbits.arrays import Floats
from fewbits.information.measures import LN2
from fewbits.mdp import MDP
from fewbits.mdp.planning import best_values
from fewbits.transfer.line_transport import sparse_distances
from fewbits.transfer.task_metrics import Overlap, largest_ratio


def shifted_distortion(overlap: Overlap, source_distortion: Floats) -> Floats:
    """Bound the source expert's JSD to its decoder, where the target's expert goes.

    This is min over r >= 0 of r * D_1 / 2 + sum_o max(p_2(o) - r * p_1(o), 0). It is convex and
    piecewise linear in r, so the least value lies at 0 or at one of the ratios p_2(o) / p_1(o).
    """
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        ratios = overlap.target.mass / overlap.source_mass
    finite = np.flatnonzero(np.isfinite(ratios) & (ratios > 0))
    order = finite[np.argsort(-ratios[finite])]
    ratios, target, source = ratios[order], overlap.target.mass[order], overlap.source_mass[order]
    uncovered = np.delete(overlap.target.mass, finite).sum()
    surplus = uncovered + np.maximum(
        (target.cumsum() - target) - ratios * (source.cumsum() - source), 0
    )
    with np.errstate(over="ignore"):
        candidates = source_distortion[:, None] / 2 * ratios + surplus
    return np.asarray(candidates.min(axis=1, initial=1.0))


def js_bound(policy_divergence: float, shifted: Floats) -> Floats:
    """Bound the target's JSD distortion, by the triangle inequality for sqrt(JSD)."""
    return np.asarray(np.minimum((np.sqrt(policy_divergence) + np.sqrt(shifted)) ** 2, 1.0))


def transfer_radius(budget: float, shifted: Floats) -> Floats:
    """The largest policy divergence that keeps `js_bound` within the budget; NaN if none does."""
    if budget >= 1:
        return np.ones_like(shifted)
    return np.where(shifted <= budget, (np.sqrt(budget) - np.sqrt(shifted)) ** 2, np.nan)


def kl_bound(overlap: Overlap, source_distortion: Floats, target_entropy: float) -> Floats:
    """Bound the target's KL distortion: rho * (D_1 + H_1(A|O)) - H_2(A|S)."""
    source = overlap.source
    joint = overlap.source_mass[:, None] * source.policy[overlap.rows]
    ratio = largest_ratio(overlap.target.joint, joint)
    return np.maximum(_times(ratio, source_distortion + source.action_entropy) - target_entropy, 0)


def paper_bound(overlap: Overlap, source_distortion: Floats) -> Floats:
    """The paper's Proposition 1, r_max * D_1 + 4 * D_JS. It is not a bound."""
    return _times(overlap.density_ratio, source_distortion) + 4 * overlap.action_js


def paper_radius(budget: float, density_ratio: Floats, source_distortion: Floats) -> Floats:
    """The paper's Eq. 5, (D_max - r_max * D_1) / 4, or NaN where that is negative."""
    with np.errstate(invalid="ignore", over="ignore"):
        radius = (budget - density_ratio * source_distortion) / 4
    return np.where(radius >= 0, radius, np.nan)


def regret_bound(task: MDP, length: float, q: Floats, js_distortion: Floats) -> Floats:
    """Bound |J_2(expert) - J_2(policy)|, given the policies' action values q (L, S, A)."""
    span = (best_values(q) + best_values(np.where(task.available, -q, -np.inf))).max(axis=-1)
    return np.asarray(length * span * np.sqrt(2 * LN2 * js_distortion))


def drift_bound(source: MDP, target: MDP, values: Floats, flows: Floats) -> Floats:
    """Bound |J_1(policy) - J_2(policy)| for two tasks that differ in rewards, moves and starts.

    Args:
        source: Task 1.
        target: Task 2, with the same states, observations, available actions and discount.
        values: (L, S), the policies' values in task 1, which give W1's ground metric.
        flows: (L, S, A), their discounted counts of each state and action in task 2.
    """
    used = np.flatnonzero(flows.any(axis=0))
    ones = np.ones(len(used))
    moves = sparse_distances((source.rows, used, ones, values), (target.rows, used, ones, values))
    gaps = np.abs(source.rewards - target.rewards).take(used) + target.discount * moves
    along = (flows.reshape(len(flows), -1)[:, used] * gaps).sum(axis=1)
    return np.asarray(np.abs(values @ (source.start - target.start)) + along)


def _times(ratio: float, distortion: Floats) -> Floats:
    """An infinite ratio stays infinite, even at no distortion."""
    with np.errstate(over="ignore"):
        return np.full_like(distortion, np.inf) if np.isinf(ratio) else ratio * distortion
