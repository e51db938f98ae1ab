"""Building tasks, with their observations.

The lakes are compared with making each map in Gymnasium and copying its table; our time includes
drawing the maps. MiniGrid is compared with a breadth-first search that copies the environment for
each step and tells states apart by MiniGrid's own hash. The run checks that the models, or the
states' images, are equal.
"""

from functools import partial

import numpy as np

from benchmarks.baselines.environments import dense_lake, search_by_copying
from benchmarks.harness import Row, timed
from fewbits import envs


def measure():
    seconds, _ = timed(lambda: envs.ladder(100, 1000))
    yield Row("Ladder of 100 sources and 1,000 targets", seconds)
    yield _lakes()
    for name in ("LavaCrossingS9N1", "DoorKey-5x5"):
        env_id = f"MiniGrid-{name}-v0"
        ours, task = timed(partial(envs.from_gymnasium, env_id))
        theirs, images = timed(partial(search_by_copying, env_id), warm_up=False)
        assert tuple(images) == task.observations
        yield Row(f"Enumerate {name}", ours, "copying search", theirs, note=f"{len(images)} states")
    seconds, task = timed(lambda: envs.from_gymnasium("MiniGrid-DoorKey-8x8-v0"), warm_up=False)
    yield Row("Enumerate DoorKey-8x8", seconds, note=f"{task.n_states:,} states")


def _lakes():
    ours, lakes = timed(lambda: envs.lakes(200))
    maps = [[row.replace(".", "F") for row in lake.grid.cells] for lake in lakes]
    theirs, models = timed(lambda: [dense_lake(rows) for rows in maps])
    for lake, (transitions, rewards) in zip(lakes, models, strict=True):
        assert np.allclose(lake.transitions.toarray(), transitions.reshape(-1, lake.n_states))
        assert np.allclose(lake.rewards, rewards)
    return Row("200 FrozenLake 8x8 maps", ours, "Gymnasium", theirs, note="equal models")
