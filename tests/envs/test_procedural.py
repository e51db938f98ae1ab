from collections import Counter

import numpy as np
import pytest
from scipy import ndimage

from fewbits import envs
from fewbits.envs.cells import as_array, find
from fewbits.errors import InputError
from fewbits.mdp import solve
from tests.envs.support import assert_same_model


def endpoints(task):
    return find(task.grid.cells, "S")[0], find(task.grid.cells, "G")[0]


def test_each_rung_of_the_ladder_changes_what_it_says():
    sources, targets = envs.ladder()
    assert Counter(t.family for t in targets) == dict.fromkeys(envs.LADDER_FAMILIES, 30)
    assert len({t.grid.cells for t in sources + targets}) == len(sources) + 120
    known = set(map(envs.layout_of, sources))
    assert len(known) == len(sources)
    for task in sources + targets:
        reused = task.family in ("source", "new positions", "inverted goals")
        assert (envs.layout_of(task) in known) == reused
        assert (endpoints(task)[1][1] < 4) == (task.family == "inverted goals")
        assert solve(task).expected_return > 0
    seen = set(map(endpoints, sources))
    assert all(endpoints(t) in seen for t in targets if t.family == "new layouts")


def test_the_ladder_is_seeded_and_its_sources_ignore_the_number_of_targets():
    def maps(targets, rng):
        return [(t.grid.cells, t.grid.rules) for t in envs.ladder(5, targets, rng=rng)[0]]

    assert maps(4, 1) == maps(9, 1) != maps(4, 2)
    assert len(envs.ladder(5, 9)[1]) == 9


@pytest.mark.parametrize("rooms", [1, 2, 3])
@pytest.mark.parametrize("size", [5, 8])
def test_doorways_divide_the_rooms_and_the_start_from_the_goal(rooms, size):
    count = 1 if rooms == 1 else 10
    for task in envs.rooms(count, rooms=rooms, size=size, pillars=0, hazards=0):
        free = np.pad(as_array(task.grid.cells) != "#", 1)
        wide = ndimage.binary_opening(free, np.ones((2, 2)))
        # A doorway has wall on two opposite sides, so it lies in no free 2 x 2 block.
        labels, found = ndimage.label(wide[1:-1, 1:-1])
        assert found == rooms
        start, goal = endpoints(task)
        assert (labels[start] == labels[goal]) == (rooms == 1)


def test_rooms_hold_the_furniture_asked_for_and_avoid_other_layouts():
    first = envs.rooms(20, size=3, pillars=1, hazards=1)
    second = envs.rooms(20, size=3, pillars=1, hazards=1, avoid=first)
    assert len(set(map(envs.layout_of, first + second))) == 40
    for task in first:
        counts = Counter("".join(task.grid.cells))
        assert (counts["#"], counts["H"]) == (16 + 1, 1)


def test_colour_is_a_nuisance_that_leaves_the_maps_alone():
    plain, coloured = (envs.rooms(20, observation=o) for o in ("view", "view+colour"))
    assert len({task.observations[0][1] for task in coloured}) > 1
    for one, other in zip(plain, coloured, strict=True):
        assert one.observations == tuple(view for view, _ in other.observations)


@pytest.mark.parametrize("slippery", [True, False])
def test_lakes_equal_gymnasium_s(slippery):
    for lake in envs.lakes(5, **({} if slippery else {"slip": 0})):
        rows = [row.replace(".", "F") for row in lake.grid.cells]
        real = envs.from_gymnasium(
            "FrozenLake-v1", desc=rows, is_slippery=slippery, observation="direction+view"
        )
        assert_same_model(lake, real)
        assert solve(lake).expected_return > 0


def test_too_few_layouts_exist():
    assert len(envs.lakes(3, size=2)) == 3
    with pytest.raises(InputError, match="4 distinct solvable lakes, but found only 3"):
        envs.lakes(4, size=2)
    with pytest.raises(InputError, match="found only 1"):
        envs.rooms(2, pillars=0, hazards=0)
    with pytest.raises(InputError, match="cells in all"):
        envs.lakes(1000, size=1000)


@pytest.mark.parametrize(
    "options", [{"rooms": 4}, {"size": 2}, {"pillars": 40}, {"goals": "north"}, {"hazards": -1}]
)
def test_bad_rooms(options):
    with pytest.raises(InputError, match=next(iter(options))):
        envs.rooms(1, **options)
