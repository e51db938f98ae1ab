"""Choose the betas: spread along the frontier, or closing in on a rate or a return.

The solution can jump as beta passes a critical value. The rates and returns in between are reached
by blending the policies on the two sides.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fewbits.arrays import Floats, Ints, conditional
from fewbits.errors import ConvergenceError, InputError
from fewbits.policies.path import FAINT, Path
from fewbits.policies.setting import Point, Setting
from fewbits.progress import Progress, silent

Pair = tuple[Point, Point]
Excess = Callable[[Point], float]

STAGE = "Solving the frontier"

SAME = 1e-7
"""Points this close, as a share of the frontier's extent, are one."""

TIGHT = 1e-4
"""Betas this close, in relative terms, are not split again."""

SLACK = 1e-10
"""How far a rate in bits, or a return relative to the largest, may be on the wrong side."""


def at_betas(path: Path, betas: Floats, progress: Progress = silent) -> list[Point]:
    """Return the points at these betas, annealing down to them from the optimal policy."""
    path.at(np.inf)
    for done, beta in enumerate(np.sort(betas)[::-1], start=1):
        path.at(float(beta))
        progress(STAGE, done, len(betas))
    return [path.at(float(beta)) for beta in betas]


def spread(path: Path, count: int, progress: Progress = silent) -> list[Point]:
    """Return `count` points spread along the frontier, or fewer if it has no more to show."""
    pairs, pieces = _subdivide(path, count, progress)
    progress(STAGE, count, count)
    if not pieces.any():
        return path.points[:1]
    points = [path.points[0]]
    for (low, high), parts in zip(pairs, pieces, strict=True):
        blends = (_blend(path, low, high, part / parts) for part in range(1, parts))
        points += [*(point for point in blends if point.rate <= max(low.rate, high.rate)), high]
    gaps = np.array([_distance(path, *pair) for pair in itertools.pairwise(points)])
    while len(points) > count:  # Drop the point that leaves the smallest hole.
        at = (gaps[:-1] + gaps[1:]).argmin()
        gaps[at + 1] += gaps[at]
        gaps = np.delete(gaps, at)
        del points[at + 1]
    return points


def _subdivide(path: Path, count: int, progress: Progress) -> tuple[list[Pair], Ints]:
    """Split the widest gap until there are enough. Return the gaps, and each one's pieces."""
    at_betas(path, np.zeros(1))
    for _ in range(32 * count):
        pairs = list(itertools.pairwise(path.points))
        gaps = np.array([_distance(path, *pair) for pair in pairs])
        if gaps.max() <= SAME:
            return pairs, np.zeros(len(pairs), np.int64)
        splits, step = [_split(path.setting, *pair) for pair in pairs], gaps.sum() / (count - 1)
        smooth = gaps * [beta is not None for beta in splits]
        pieces = np.where(smooth > 0, gaps > step / 8, np.ceil(gaps / step - 1e-9)).astype(np.int64)
        if pieces.sum() >= count - 1 and smooth.max() <= 1.5 * step:
            break
        progress(STAGE, min(int(pieces[smooth > 0].sum()), count - 1), count)
        path.at(splits[smooth.argmax()] or 0.0)
    return pairs, pieces


def within_rate(path: Path, rate: float) -> Point:
    """Return the point that earns the most within a rate."""
    if path.at(np.inf).rate <= rate + SLACK:
        return path.points[-1]
    _subdivide(path, 4, silent)
    least = min(point.rate for point in path.points)
    if least > rate + SLACK:
        raise InputError(
            f"rate is {rate:g}, but the least found for this task is {least:.6g} bits, which its "
            "transitions or unavailable actions force; ask for at least that"
        )
    found = _crossings(path, lambda point: point.rate - rate, SLACK)
    return min(found, key=lambda point: point.shortfall)


def reaching_return(path: Path, wanted: float) -> Point:
    """Return the point that earns a return with the fewest bits."""
    optimal = path.setting.optimal
    slack = SLACK * max(float(np.abs(optimal.values).max()), path.setting.stake)
    if wanted > optimal.expected_return + 100 * slack:
        raise InputError(
            f"expected_return is {wanted:.10g}, but no policy earns more than "
            f"{optimal.expected_return:.10g}; ask for at most that"
        )
    if wanted >= path.at(np.inf).expected_return - slack:
        return path.points[-1]
    _subdivide(path, 4, silent)
    found = []
    if path.points[0].expected_return < wanted - slack:
        found = _crossings(path, lambda point: point.expected_return - wanted, slack)
    # Bits a step need not rise with beta, since episodes get shorter.
    enough = [point for point in path.points if point.expected_return >= wanted - slack]
    return min(found + enough, key=lambda point: point.rate)


def _crossings(path: Path, excess: Excess, slack: float) -> list[Point]:
    """Points with no excess. In a jump, each side's local optimum is also followed past it."""
    found = [_crossing(path, excess, slack)]
    if not found[0].mixed or path.setting.variant != "visited":
        return found
    place = _last_within(path, excess, slack)
    for origin, factor in zip(path.points[place : place + 2], (1.25, 0.8), strict=True):
        branch = Path(path.setting, origin)
        for steps in range(1, 12 if 0 < origin.beta < np.inf else 0):
            if (excess(branch.at(origin.beta * factor**steps)) > slack) == (factor > 1):
                found.append(_crossing(branch, excess, slack))
                break
    return found


def _last_within(path: Path, excess: Excess, slack: float) -> int:
    return max(place for place, point in enumerate(path.points) if excess(point) <= slack)


def _crossing(path: Path, excess: Excess, slack: float) -> Point:
    """Find the last place where `excess` rises through 0. It does so before the last point."""
    from scipy.optimize import brentq  # Slow to import.

    previous = np.inf
    for _ in range(200):
        place = _last_within(path, excess, slack)
        low, high = path.points[place : place + 2]
        beta, gap = _split(path.setting, low, high), _distance(path, low, high)
        if excess(low) >= -slack:
            return low
        if beta is None or gap <= SAME:
            break
        if low.beta > 0 and high.beta < np.inf and gap < previous / 2:
            share = np.clip(excess(low) / (excess(low) - excess(high)), 0.02, 0.98)
            beta = low.beta * (high.beta / low.beta) ** float(share)
        previous = gap
        path.at(beta)
    else:
        raise ConvergenceError(f"no beta came within {-excess(low):.3g} of the target; give a beta")
    share = brentq(lambda share: excess(_blend(path, low, high, share)), 0, 1, xtol=1e-14)
    return _blend(path, low, high, share)


def _split(setting: Setting, low: Point, high: Point) -> float | None:
    """Return a beta between two points, or None if there is nothing more to find between them."""
    if setting.variant != "fixed" and low.shortfall > high.shortfall:
        beta = (high.spent - low.spent) / (low.shortfall - high.shortfall)  # The two tie here.
    elif high.beta == np.inf:
        beta = 8 * low.beta or 1 / setting.stake
    else:
        beta = math.sqrt(low.beta * high.beta) or high.beta / 8
    least = FAINT / setting.stake if setting.prior is None else 0.0
    inside = max(low.beta, least) * (1 + TIGHT / 4) < beta < high.beta / (1 + TIGHT / 4)
    return beta if inside and beta * setting.stake < 1e15 else None


def _distance(path: Path, low: Point, high: Point) -> float:
    """How far apart two points are drawn."""
    first, last = path.points[0], path.points[-1]
    width = max(first.rate, last.rate, low.rate, high.rate, 0.01)
    height = max(first.shortfall, low.shortfall, high.shortfall, 0.01 * path.setting.stake)
    return math.hypot((high.rate - low.rate) / width, (high.shortfall - low.shortfall) / height)


def _blend(path: Path, low: Point, high: Point, share: float) -> Point:
    """Mix two policies. Under their own occupancies, the return is linear in `share`."""
    setting = path.setting
    policy = (1 - share) * low.policy + share * high.policy
    if setting.weights is None:
        first, second = (point.visits[:, None] * point.policy for point in (low, high))
        policy = conditional((1 - share) * first + share * second, policy)
    beta = low.beta + share * (high.beta - low.beta) if high.beta < np.inf else low.beta
    return replace(setting.measure(policy, beta), mixed=_distance(path, low, high) > 10 * TIGHT)
