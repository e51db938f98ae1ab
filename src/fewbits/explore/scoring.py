"""Kernels of the agents that score every arm and play one of the best."""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Bools, Floats, Ints
from fewbits.explore import beliefs
from fewbits.explore.agent import FIRST, PULLS, TOTAL, learn
from fewbits.explore.bandit import Bandit, pull
from fewbits.explore.streams import Stream, inlined, uniform
from fewbits.jit import kernel

SAMPLE, MEAN, OPTIMISM = range(3)

Rule = tuple[int, float, float, bool]
"""(the kind of score, UCB's width, how far below the best is good enough, prefer the earliest)."""


@kernel
def optimism(tally: Floats, observed: int, width: float, out: Floats) -> None:
    """UCB1's index of each arm: infinite until it is tried."""
    doubt = 2 * math.log(max(observed, 1))
    for arm in range(len(out)):
        pulls = tally[PULLS, arm]
        if pulls == 0:
            out[arm] = math.inf
        else:
            out[arm] = tally[TOTAL, arm] / pulls + width * math.sqrt(doubt / pulls)


@inlined
def _shortlist(rule: Rule, scores: Floats, mask: Bools, tally: Floats, out: Ints) -> int:
    """List the arms among which the rule picks uniformly, and return how many there are."""
    _, _, slack, earliest = rule
    best = -math.inf
    for arm in range(len(scores)):
        best = max(best, scores[arm] if mask[arm] else -math.inf)
    if earliest:
        first = math.inf
        for arm in range(len(scores)):
            tried = mask[arm] and tally[PULLS, arm] > 0
            if tried and scores[arm] >= best - slack and tally[FIRST, arm] < first:
                first, out[0] = tally[FIRST, arm], arm
        if first < math.inf:
            return 1
        slack = 0.0
    count = 0
    for arm in range(len(scores)):
        out[count] = arm  # Writing every arm spares a branch that cannot be predicted.
        count += mask[arm] & (scores[arm] >= best - slack)
    return count


@inlined
def pick(rule: Rule, scores: Floats, mask: Bools, tally: Floats, stream: Stream, work: Ints) -> int:
    """Choose an arm from one score for each."""
    count = _shortlist(rule, scores, mask, tally, work)
    return int(work[int(uniform(stream) * count) if count > 1 else 0])


@kernel
def add_shares(rule: Rule, scores: Floats, mask: Bools, tally: Floats, out: Floats) -> None:
    """For each row of scores, add to `out` the probability that `pick` gives each arm."""
    arms = np.empty(len(mask), np.int64)
    for row in range(len(scores)):
        count = _shortlist(rule, scores[row], mask, tally, arms)
        for index in range(count):
            out[arms[index]] += 1 / count


@kernel
def play(
    rule: Rule,
    belief: beliefs.Belief,
    mask: Bools,
    tally: Floats,
    observed: int,
    stream: Stream,
    bandit: Bandit,
    arms: NDArray[np.int32],
    rewards: Floats,
) -> None:
    """`act` and `update` in turn, through the kernels that they call, without leaving the loop."""
    rows = np.empty((1, len(mask)))
    scores, work = rows[0], np.empty(len(mask), np.int64)
    for step in range(len(arms)):
        if rule[0] == SAMPLE:
            beliefs.draw(belief, mask, stream, rows)
        elif rule[0] == MEAN:
            beliefs.expect(belief, scores)
        else:
            optimism(tally, observed + step, rule[1], scores)
        arms[step] = arm = pick(rule, scores, mask, tally, stream, work)
        rewards[step] = reward = pull(bandit, arm)
        learn(belief, tally, observed + step, arm, reward)
