"""A simulated bandit, and the record of one run on it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Floats
from fewbits.explore.streams import Stream, inlined, normal, uniform

Bandit = tuple[Floats, float, Stream]
"""(means, noise, a stream for each arm). So an arm's n-th reward is the same for every agent."""

COIN_FLIPS = -1.0
"""The `noise` of a bandit whose rewards are 0 or 1."""


class Trace(NamedTuple):
    """An entry for each step. Only agents that learn a target fill in the last two."""

    arms: NDArray[np.int32]
    rewards: Floats
    rate: Floats
    distortion: Floats


@inlined
def pull(bandit: Bandit, arm: int) -> float:
    """The arm's next reward."""
    means, noise, streams = bandit
    if noise == COIN_FLIPS:
        return 1.0 if uniform(streams[arm]) < means[arm] else 0.0
    return float(means[arm] + noise * normal(streams[arm]))
