"""The most reward that a policy of a given complexity can earn, for many groups at once."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from fewbits.arrays import Floats, Ints, conditional
from fewbits.compression import rate_distortion_batch

KNOTS = np.linspace(0.0, 1.0, 33)
"""Where a curve is solved: at the rates `sin(knot * pi / 2) ** 2` of the way to its end.

The frontier starts like a square root and ends flat, and is smooth in this coordinate.
"""
FINE_KNOTS = np.linspace(0.0, 1.0, 257)


@dataclass(frozen=True)
class Optimum:
    """For each group: the best reward, a policy that earns it, and the bits that it uses."""

    rewards: Floats
    policies: Floats
    rates: Floats


@dataclass(frozen=True)
class Frontiers:
    """Each group's whole frontier, interpolated between exact points, for reading at many rates."""

    ends: Floats
    rewards: Floats

    def at(self, rates: Floats) -> Floats:
        """The rewards at `rates` (groups, points). Past its end, a frontier is flat."""
        share = np.clip(rates / np.maximum(self.ends, 1e-300)[:, None], 0.0, 1.0)
        position = np.arcsin(np.sqrt(share)) * (2 / np.pi) * (len(FINE_KNOTS) - 1)
        left = np.minimum(position.astype(np.int64), len(FINE_KNOTS) - 2)
        below, above = (np.take_along_axis(self.rewards, left + i, axis=1) for i in (0, 1))
        return np.asarray(below + (position - left) * (above - below))


def best_at(visits: Ints, tables: Floats, rates: Floats) -> Optimum:
    """Maximise sum_s p(s) pi(a|s) Q(s, a) subject to I(S;A) <= rate, in each group.

    `visits` (groups, states) gives p, `tables` (groups, states, actions) is Q, and rates are bits.
    """
    sources, best = conditional(visits.astype(float)), tables.max(axis=2, keepdims=True)
    solved = rate_distortion_batch(sources, best - tables, rate=np.maximum(rates, 0.0))
    rewards = (sources * best[:, :, 0]).sum(axis=1) - solved.distortion
    return Optimum(rewards, solved.channel, solved.rate)


def trace_frontiers(visits: Ints, tables: Floats) -> Frontiers:
    """Solve each distinct design at `KNOTS`."""
    designs = np.concatenate([visits, tables.reshape(len(tables), -1)], axis=1)
    _, firsts, copies = np.unique(designs, axis=0, return_index=True, return_inverse=True)
    visits, tables = visits[firsts], tables[firsts]
    top = best_at(visits, tables, np.full(len(visits), np.log2(tables.shape[2]) + 1.0))
    shares = np.sin(KNOTS[:-1] * np.pi / 2) ** 2
    rewards = [best_at(visits, tables, share * top.rates).rewards for share in shares]
    smooth = PchipInterpolator(KNOTS, np.column_stack([*rewards, top.rewards]), axis=1)
    return Frontiers(top.rates[copies], smooth(FINE_KNOTS)[copies])
