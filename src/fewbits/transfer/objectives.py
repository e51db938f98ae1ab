"""What the bottleneck is asked to keep: the action, the action and what follows, or the values.

Each is the same problem with another relevant variable Y, so one solver serves all three.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_count, as_number, conditional
from fewbits.compression import Bottleneck, bottleneck_curve
from fewbits.errors import InputError
from fewbits.information.measures import entropy
from fewbits.mdp.planning import greedy_policy
from fewbits.transfer.footprint import Pool
from fewbits.transfer.levels import Level, level_of
from fewbits.transfer.values import decoded_q, observed_q

Objective = Literal["action", "joint", "value"]

MAX_LEVELS = 1024
EXTENSION_BITS = 4.0
"""Where the default levels of the joint and value bottlenecks end, if their curves go further."""
MANY_ROWS, MANY_ROWS_BITS = 1500, 6.0
"""With more distinct expert rows than this, the default levels end at this rate."""
PROOF_EFFORT = 1e8
"""How hard to try for each level's certificate: a few tenths of a second at most."""
NEXT_CODES = 16
REWARD_BINS = 8


@dataclass(frozen=True)
class Spacing:
    """Where levels lie: at given betas, at given rates, or `count` of them even in rate."""

    betas: ArrayLike | None
    rates: ArrayLike | None
    count: int
    certify: bool

    def __post_init__(self) -> None:
        as_count(self.count, "levels", low=2, high=MAX_LEVELS)
        if self.betas is not None and self.rates is not None:
            raise InputError("give betas or rates, not both")
        for name, given in (("betas", self.betas), ("rates", self.rates)):
            if given is not None and np.size(given) > MAX_LEVELS:
                raise InputError(f"{name} has {np.size(given):,} values; the limit is {MAX_LEVELS}")

    def solve(self, joint: Floats) -> list[Bottleneck]:
        """The bottleneck of a joint at each level."""
        curve = bottleneck_curve(
            joint,
            self.betas,
            rates=self.rates,
            levels=self.count,
            certify=self.certify,
            effort=PROOF_EFFORT,
        )
        return list(curve)

    def up_to(self, bits: float, joint: Floats) -> "Spacing":
        """The same, with default levels that end at `bits` if the joint's curve is longer."""
        if self.betas is not None or self.rates is not None:
            return self
        top = min(bits, float(entropy(_mass_of_distinct_rows(joint))))
        return replace(self, rates=np.linspace(0.0, top, self.count))


def train(pool: Pool, objective: Objective, weight: float, spacing: Spacing) -> list[Level]:
    """Solve a bottleneck on the pooled sources at each level."""
    if objective not in get_args(Objective):
        raise InputError(f"keep must be one of {', '.join(get_args(Objective))}, not {objective!r}")
    source = pool.footprint
    if objective == "action":
        if len(_mass_of_distinct_rows(source.joint)) > MANY_ROWS:
            spacing = spacing.up_to(MANY_ROWS_BITS, source.joint)
        return [level_of(source, p.encoder, **_facts(p)) for p in spacing.solve(source.joint)]
    if objective == "joint":
        joint = _with_consequences(pool, as_number(weight, "weight", low=0, high=1))
        points = spacing.up_to(EXTENSION_BITS, joint).solve(joint)
        return [level_of(source, point.encoder, **_facts(point)) for point in points]
    q = observed_q(pool)
    joint = source.mass[:, None] * _as_coins(q)
    return [
        level_of(
            source, p.encoder, greedy_policy(decoded_q(source.mass, q, p.encoder)), **_facts(p)
        )
        for p in spacing.up_to(EXTENSION_BITS, joint).solve(joint)
    ]


def _mass_of_distinct_rows(joint: Floats) -> Floats:
    _, group = np.unique(conditional(joint).round(12), axis=0, return_inverse=True)
    return np.bincount(group, joint.sum(axis=1)).astype(np.float64)


def _facts(point: Bottleneck) -> dict[str, Any]:
    gap = np.nan if point.gap is None else point.gap
    return {"beta": point.beta, "gap": gap, "time_shared": point.time_shared}


def _with_consequences(pool: Pool, weight: float) -> Floats:
    """A joint whose relevance is (1 - weight) I(Z; A) + weight I(Z; R, Z' | A uniform).

    Y is the action with chance 1 - weight, and otherwise a uniform action with its reward and next
    code. That code is the plain bottleneck's, at its finest level with at most `NEXT_CODES` codes.
    """
    source, dynamics = pool.footprint, pool.dynamics
    plain = [point.encoder for point in bottleneck_curve(source.joint)]
    encoder = [encoder for encoder in plain if encoder.shape[1] <= NEXT_CODES][-1]
    onward = np.asarray(dynamics.transitions @ (pool.channel @ encoder))
    ended = 1 - onward.sum(axis=1, keepdims=True)
    onward = np.hstack([onward, np.where(ended > 1e-12, ended, 0.0)])
    onward = onward.reshape(*dynamics.rewards.shape, -1)
    bins = _reward_bins(dynamics.rewards)
    outcomes = [
        pool.aggregator.mean((onward * (bins == value)[..., None]).reshape(len(bins), -1))
        for value in np.unique(bins)
    ]
    rows = np.hstack([(1 - weight) * source.policy, weight * conditional(np.hstack(outcomes))])
    return source.mass[:, None] * rows


def _reward_bins(rewards: Floats) -> Floats:
    """Rewards as they are if they take few values, or else in bins of equal width."""
    if len(np.unique(rewards)) <= REWARD_BINS:
        return rewards
    return np.minimum(np.floor(REWARD_BINS * _to_unit_range(rewards)), REWARD_BINS - 1)


def _as_coins(q: Floats) -> Floats:
    """Y is a uniform action and a coin with its scaled value, so decoders average the values."""
    chance = _to_unit_range(q)
    return conditional(np.hstack([chance, 1 - chance]))


def _to_unit_range(values: Floats) -> Floats:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1.0))
