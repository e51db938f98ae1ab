"""Transfer metrics from logged episodes, with no model of the tasks."""

from fewbits.transfer.rollouts.collection import collect_episodes
from fewbits.transfer.rollouts.episodes import Episodes
from fewbits.transfer.rollouts.estimation import Estimation, estimate
from fewbits.transfer.rollouts.example import example_episodes
from fewbits.transfer.rollouts.reading import read_episodes

__all__ = [
    "Episodes",
    "Estimation",
    "collect_episodes",
    "estimate",
    "example_episodes",
    "read_episodes",
]
