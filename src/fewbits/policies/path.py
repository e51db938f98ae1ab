"""The solutions found so far, in order of beta. Each new one starts from its neighbours."""

import bisect
import itertools
from collections.abc import Iterator

import numpy as np

from fewbits.arrays import Floats
from fewbits.errors import ConvergenceError
from fewbits.mdp import evaluate_unchecked, restrict
from fewbits.mdp.soft import preferences, rounding, soft_iteration
from fewbits.policies.fixed import settle
from fewbits.policies.setting import Point, Setting
from fewbits.policies.visited import ascend

FAINT = 1e-6
"""At beta = 0 all blind policies tie. The limit is taken from this beta, in units of the stake."""

EFFORT = 40_000
"""A visited problem gets about this many starts, divided by its number of transitions."""


class Path:
    """Solves one setting at any beta, and remembers.

    Given an `origin`, it follows that local optimum of the visited variant, and seeks no better.
    """

    def __init__(self, setting: Setting, origin: Point | None = None) -> None:
        self.setting, self.origin = setting, origin
        self.points: list[Point] = [] if origin is None else [origin]

    def at(self, beta: float) -> Point:
        """Return the best point known at this beta, solving for it first if need be."""
        place = bisect.bisect_left(self.points, beta, key=lambda point: point.beta)
        if place == len(self.points) or self.points[place].beta != beta:
            neighbours = self.points[max(place - 1, 0) : place + 1][::-1]
            self.points.insert(place, self._solve(beta, neighbours))
            if self.setting.variant == "visited" and self.origin is None:
                self._share_optima()
        return self.points[place]

    def _solve(self, beta: float, neighbours: list[Point]) -> Point:
        setting = self.setting
        if setting.prior is not None:
            return self._against_prior(setting.prior, beta)
        lifted = beta or FAINT / setting.stake
        if setting.weights is not None:
            point = self._self_consistent(setting.weights, lifted, neighbours)
        elif self.origin is not None:
            last = neighbours[0 if beta < self.origin.beta else -1]
            point = ascend(setting, lifted, last.prior, last.free_energy(lifted))
        else:
            point = self._best_ascent(lifted, neighbours)
        return point if beta else setting.blind(point)

    def _against_prior(self, prior: Floats, beta: float) -> Point:
        setting = self.setting
        logits = preferences(setting.optimal.q, beta)
        logits += np.log(prior, out=np.zeros(prior.shape), where=setting.m.available)
        if setting.surprise is not None:
            logits -= setting.surprise
        free = self._best(beta).free_energy(beta) if self.points else np.zeros(len(prior))
        return setting.measure(soft_iteration(setting.m, logits, free), beta)

    def _self_consistent(self, weights: Floats, beta: float, neighbours: list[Point]) -> Point:
        m, optimal = self.setting.m, self.setting.optimal.values
        warm = [optimal + point.advantage for point in neighbours] or [optimal]
        blind = (
            restrict(m, np.tile(prior, (1, m.n_states, 1))) for prior in _leanings(m.n_actions)
        )
        for values in itertools.chain(warm, (evaluate_unchecked(m, p).values[0] for p in blind)):
            if (point := settle(self.setting, weights, beta, values)) is not None:
                return point
        raise ConvergenceError(
            f"at beta {beta:g} no start led to a self-consistent policy; "
            "try a nearby beta, a lower discount, or states='visited'"
        )

    def _best_ascent(self, beta: float, neighbours: list[Point]) -> Point:
        """Climb from the neighbours, then from as many fresh priors as the task's size allows."""
        m = self.setting.m
        known = sorted(neighbours, key=lambda point: -point.objective(beta))
        warm = [(point.prior, point.free_energy(beta)) for point in known]
        fresh = ((prior, np.zeros(m.n_states)) for prior in _leanings(m.n_actions))
        starts = itertools.chain(warm, fresh)
        best = ascend(self.setting, beta, *next(starts))
        others = max(len(warm) - 1, EFFORT // (m.transitions.nnz + 1000))
        for prior, free in itertools.islice(starts, others):
            if self._beats(found := ascend(self.setting, beta, prior, free, rival=best), best):
                best = found
        return best

    def _share_optima(self) -> None:
        """Climb again wherever another beta's policy does better than that beta's own."""
        spent, shortfall = np.array([(point.spent, point.shortfall) for point in self.points]).T
        for place, point in enumerate(self.points):
            if 0 < point.beta < np.inf:
                best = self.points[(spent + point.beta * shortfall).argmin()]
                if best is not point and self._beats(best, point):
                    free = best.free_energy(point.beta)
                    self.points[place] = ascend(self.setting, point.beta, best.prior, free)

    def _best(self, beta: float) -> Point:
        return max(self.points, key=lambda point: point.objective(beta))

    def _beats(self, other: Point, point: Point) -> bool:
        """Whether `other` is clearly the better at `point`'s beta."""
        margin = 1e-9 * min(1.0, point.beta * self.setting.stake) + 4 * rounding(point.information)
        return other.objective(point.beta) > point.objective(point.beta) + margin


def _leanings(n_actions: int) -> Iterator[Floats]:
    """The even prior, then each action nearly alone, then each nearly left out."""
    even, corners = np.full(n_actions, 1 / n_actions), np.eye(n_actions)
    for lean in itertools.chain([even], corners, 1 - corners if n_actions > 2 else ()):
        yield 0.98 * lean / lean.sum() + 0.02 * even
