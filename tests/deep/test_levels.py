from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

import fewbits as fb
from fewbits import deep
from fewbits.deep import rooms
from fewbits.deep.tabular import enumerate_states
from tests.deep.support import all_kinds, uniform


def walls(levels):
    """Each layout, with doors as walls and no goal."""
    solid = (levels.tiles == rooms.WALL) | (levels.tiles >= rooms.CLOSED_DOOR)
    return [row.tobytes() for row in solid]


def minigrid_twin(levels, pose):
    """Farama's environment on the same level, from the same pose."""
    pytest.importorskip("minigrid")
    from minigrid.core.grid import Grid
    from minigrid.envs import MultiRoomEnv
    from minigrid.wrappers import FullyObsWrapper

    env = MultiRoomEnv(1, 1, maxRoomSize=6, width=11, height=11, max_steps=60)
    env.reset(seed=0)
    env.grid = Grid.decode(rooms.PALETTE[levels.tiles[pose.level[0]]].reshape(11, 11, 3))[0]
    env.agent_pos, env.agent_dir = divmod(int(pose.cell[0]), 11), int(pose.direction[0])
    return FullyObsWrapper(env)


def test_the_training_environment_matches_minigrid_step_for_step():
    jax = pytest.importorskip("jax")
    from fewbits.deep.rollout import fresh_episodes, step

    levels, rng = all_kinds(60), np.random.default_rng(0)
    on_device = jax.device_put(levels)
    advance, observe = jax.jit(step), jax.jit(rooms.observe)
    outcomes, doors = [], [0]
    for episode in range(40):
        episodes = fresh_episodes(levels, rng.integers(2**32, size=(2, 1)))
        twin, ended = minigrid_twin(levels, episodes.pose), False
        # Every other episode is mostly expert, since random play never gets past two doors.
        (task,) = deep.tasks(levels.take(episodes.pose.level))
        expert = dict(zip(task.observations, fb.solve(task).policy, strict=True))
        tiles = rooms.observe(levels, episodes.pose)
        while not ended:
            skill = 0.6 * (episode % 2)
            action = rng.choice(7, size=1, p=skill * expert[tiles.tobytes()] + (1 - skill) / 7)
            seen, reward, terminated, truncated, _ = twin.step(action[0])
            episodes, *outcome = advance(on_device, episodes, action, episodes)
            paid, solved, ended = (part.item() for part in outcome)
            assert (solved, ended) == (terminated, terminated or truncated)
            assert paid == pytest.approx(reward, abs=1e-6)
            if not ended:
                tiles = np.asarray(observe(on_device, episodes.pose))
                assert (deep.images([tiles.tobytes()])[0] == seen["image"]).all()
                doors.append(episodes.pose.opened.item())
        outcomes.append(solved)
    assert 10 < sum(outcomes) < 35
    assert set(pairwise(doors)) >= {(0, 1), (1, 0), (1, 3), (3, 1)}  # Both opened and closed.


@pytest.mark.parametrize("count", [1, 2, 3])
def test_levels_are_chains_of_walled_rooms_with_the_goal_in_the_last(count):
    levels = deep.training_levels(300, rooms=[count])
    assert ((levels.doors >= 0).sum(axis=1) == count - 1).all()
    sides = set()
    for index, tiles in enumerate(levels.tiles):
        floor = np.pad(
            np.isin(tiles, [rooms.EMPTY, rooms.GOAL]).reshape(11, 11), 1, constant_values=1
        )
        regions = ndimage.label(floor)[0][1:-1, 1:-1]
        chain = [regions[tuple(levels.first_room[index, :2])]]
        for x, y in (divmod(door, 11) for door in levels.doors[index, : count - 1]):
            beside = {regions[x + 1, y], regions[x - 1, y], regions[x, y + 1], regions[x, y - 1]}
            assert chain[-1] in beside
            (onward,) = beside - {0, chain[-1]}
            chain.append(onward)
        assert len(set(chain) - {0, 1}) == count  # Region 1 is outdoors.
        assert regions.flat[levels.goal[index]] == chain[-1]
        sides |= {
            side for room in chain for side in np.ptp(np.nonzero(regions == room), axis=1) + 3
        }
    assert sides == {4, 5, 6}


def test_test_levels_are_disjoint_from_training_whatever_the_seeds():
    training = deep.training_levels(9000, rooms=(1, 2, 3), rng=1)
    families = deep.held_out_levels(training, 150, rng=2)
    assert tuple(families) == deep.FAMILIES
    seen = set(walls(training))
    for name in ("one-room", "two-rooms", "three-rooms"):
        assert families[name].size == 150
        assert seen.isdisjoint(walls(families[name]))
    moved, inverted = families["moved-positions"], families["inverted-goals"]
    assert seen.issuperset(walls(moved))
    goals = set(zip(walls(training), training.goal, strict=True))
    assert goals.isdisjoint(zip(walls(moved), moved.goal, strict=True))
    assert {row.tobytes() for row in training.tiles} >= {row.tobytes() for row in inverted.tiles}
    assert (inverted.tiles[np.arange(inverted.size), inverted.goal] == rooms.EMPTY).all()


def test_starts_cover_the_first_room_evenly_and_avoid_the_goal():
    levels = deep.training_levels(20)
    for task, room in zip(deep.tasks(levels), levels.first_room, strict=True):
        images = deep.images([task.observations[state] for state in np.flatnonzero(task.start)])
        assert len(images) == 4 * (room[2] * room[3] - 1)
        assert ((images[..., 0] == 8).sum(axis=(1, 2)) == 1).all()
        assert task.start.max() == pytest.approx(1 / len(images))


def test_exact_success_matches_simulation():
    levels, rng, plays = all_kinds(6), np.random.default_rng(0), 4000
    habit = np.array([0.15, 0.1, 0.5, 0, 0, 0.25, 0])
    exact = deep.success(levels, lambda observations: np.tile(habit, (len(observations), 1)))
    level = np.arange(6).repeat(plays)
    pose = rooms.start(levels, level, rng.integers(rooms.start_count(levels, level)))
    reward = np.zeros(len(level))
    for step in range(1, 61):
        pose, solved = rooms.move(levels, pose, rng.choice(7, len(level), p=habit))
        reward[solved & (reward == 0)] = 1 - 0.9 * step / 60
    reward = reward.reshape(6, plays)
    assert (reward > 0).mean(axis=1) == pytest.approx(exact["success"], abs=0.025)
    assert reward.mean(axis=1) == pytest.approx(exact["mean_return"], abs=0.02)


def test_many_levels_at_once_equal_each_alone_and_their_experts_solve_them():
    levels = deep.distinct(all_kinds(150), 150)
    assert len(enumerate_states(levels).level) > 20_000
    together = deep.success(levels, uniform)
    for index in (0, 77, 148):
        alone = levels.take([index])
        assert together.iloc[index].tolist() == pytest.approx(deep.success(alone, uniform).iloc[0])
        policy = fb.solve(deep.tasks(levels.take(slice(index + 1)))[index]).policy
        assert deep.success(alone, lambda _, p=policy: p)["success"][0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: deep.training_levels(rooms=[4]), "rooms must be"),
        (lambda: deep.training_levels(rooms=[]), "rooms is empty"),
        (lambda: deep.training_levels(10**9), "count must be"),
        (lambda: deep.tasks(deep.training_levels(10_001)), "deep.distinct"),
        (lambda: deep.images([3]), "multi-room"),
        (lambda: deep.success(all_kinds(), lambda _: [[1.0]]), "policy returned"),
        (lambda: deep.Settings(batch=100), "must divide"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(fb.InputError, match=message):
        call()
