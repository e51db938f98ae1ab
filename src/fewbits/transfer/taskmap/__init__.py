"""A map of a task set: what transfers to what, which sources cover it, and what is hard."""

from fewbits.transfer.taskmap.atlas import PooledCover, TaskMap, map_tasks
from fewbits.transfer.taskmap.cover import Cover, best_sources
from fewbits.transfer.taskmap.grades import Benchmark

__all__ = ["Benchmark", "Cover", "PooledCover", "TaskMap", "best_sources", "map_tasks"]
