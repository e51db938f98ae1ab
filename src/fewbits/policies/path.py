"""The solutions found so far, in order of beta. Each new one starts from its neighbours."""

import bisect
import itertools
from collections.abc import Iterator

import numpy as np

from fewbits.arrays import Floats
from fewbits.mdp.soft import preferences, rounding, soft_iteration
from fewbits.policies.fixed import settle
from fewbits.policies.setting import Point, Setting
from fewbits.policies.visited import ascend

FAINT = 1e-6
"""At beta = 0 all blind policies tie. The limit is taken from this beta, in units of the stake."""

EFFORT = 40_000
"""A visited problem gets this many fresh starts, divided by its number of transitions."""


class Path:
    """Solves one setting at any beta, and remembers."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.points: list[Point] = []

    def at(self, beta: float) -> Point:
        """Return the best point known at this beta, solving for it first if need be."""
        place = bisect.bisect_left(self.points, beta, key=lambda point: point.beta)
        if place == len(self.points) or self.points[place].beta != beta:
            self.points.insert(place, self._solve(beta, self.points[:place], self.points[place:]))
            if self.setting.variant == "visited":
                self._share_optima()
        return self.points[place]

    def _solve(self, beta: float, below: list[Point], above: list[Point]) -> Point:
        setting = self.setting
        if setting.prior is not None:
            logits = preferences(setting.optimal.q, beta)
            logits += np.log(setting.prior, out=np.zeros(logits.shape), where=setting.m.available)
            if setting.surprise is not None:
                logits -= setting.surprise
            best = self._best(beta) if above else None
            free = np.zeros(len(logits)) if best is None else best.free_energy(beta)
            return setting.measure(soft_iteration(setting.m, logits, free), beta)
        if setting.weights is not None:
            values = setting.optimal.values + (above[0].advantage if above else 0.0)
            return self._limit(settle(setting, setting.weights, self._lifted(beta), values), beta)
        point = None
        for prior, free in self._starts(self._lifted(beta), below[-1:] + above[:1]):
            found = ascend(setting, self._lifted(beta), prior, free, rival=point)
            if point is None or self._beats(found, point):
                point = found
        assert point is not None
        return self._limit(point, beta)

    def _starts(self, beta: float, neighbours: list[Point]) -> Iterator[tuple[Floats, Floats]]:
        """Priors to climb from: the best known, then as many others as the task's size allows."""
        m = self.setting.m
        even, zeros = np.full(m.n_actions, 1 / m.n_actions), np.zeros(m.n_states)
        known = sorted(neighbours, key=lambda point: -self._objective(point, beta))
        warm = [(point.prior, point.free_energy(beta)) for point in known if beta < np.inf]
        # An action can need a large share before it pays, or pay only once another is given up.
        corners = np.eye(m.n_actions)
        leanings = itertools.chain([even], corners, (1 - corners) if m.n_actions > 2 else ())
        fresh = ((0.98 * lean / lean.sum() + 0.02 * even, zeros) for lean in leanings)
        count = max(1, EFFORT // (m.transitions.nnz + 1000))
        return itertools.islice(itertools.chain(warm, fresh), count)

    def _share_optima(self) -> None:
        """Climb again wherever another beta's policy does better than that beta's own."""
        for place, point in enumerate(self.points):
            if 0 < point.beta < np.inf and self._beats(best := self._best(point.beta), point):
                free = best.free_energy(point.beta)
                self.points[place] = ascend(self.setting, point.beta, best.prior, free)

    def _best(self, beta: float) -> Point:
        return max(self.points, key=lambda point: self._objective(point, beta))

    def _beats(self, other: Point, point: Point) -> bool:
        """Whether `other` is clearly the better at `point`'s beta."""
        margin = 1e-9 * min(1.0, point.beta * self.setting.stake) + 4 * rounding(point.information)
        return self._objective(other, point.beta) > self._objective(point, point.beta) + margin

    def _objective(self, point: Point, beta: float) -> float:
        return -point.spent - (beta * point.shortfall if beta < np.inf else 0.0)

    def _lifted(self, beta: float) -> float:
        return beta or FAINT / self.setting.stake

    def _limit(self, point: Point, beta: float) -> Point:
        return point if beta else self.setting.blind(point)
