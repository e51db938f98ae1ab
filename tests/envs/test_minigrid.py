import pickle

import gymnasium
import numpy as np
import pytest

from fewbits import envs
from fewbits.errors import InputError
from fewbits.mdp import evaluate, solve

wrappers = pytest.importorskip("minigrid.wrappers")
EmptyEnv = pytest.importorskip("minigrid.envs").EmptyEnv
LAVA = "MiniGrid-LavaCrossingS9N1-v0"


@pytest.mark.parametrize(
    ("name", "states"),
    [
        ("Empty-8x8", 140),
        ("FourRooms", 1036),
        ("DoorKey-8x8", 9152),
        ("MultiRoom-N2-S4", 60),
        ("LavaCrossingS9N1", 168),
    ],
)
def test_known_state_counts(name, states):
    assert envs.from_gymnasium(f"MiniGrid-{name}-v0", observation="pose").n_states == states


@pytest.mark.parametrize(
    "name", ["LavaCrossingS9N1", "DoorKey-5x5", "KeyCorridorS3R1", "RedBlueDoors-6x6", "MemoryS7"]
)
def test_the_model_follows_the_real_environment_step_by_step_and_in_return(name):
    env = gymnasium.make(f"MiniGrid-{name}-v0", max_steps=10**9)
    task, rng = envs.from_gymnasium(env, 0.95, seed=3), np.random.default_rng(0)
    policy = 0.6 * solve(task).policy + 0.4 / task.n_actions
    returns = np.zeros(100)
    for episode in range(len(returns)):
        (seen, _), state, weight, ended = env.reset(seed=3), 0, 1.0, False
        while not ended:
            assert envs.state_of(task, env) == state
            assert task.observations[state] == seen["image"].tobytes()
            action = rng.choice(task.n_actions, p=policy[state])
            seen, reward, ended, _, _ = env.step(action)
            assert (task.rewards[state, action], task.ends[state, action]) == (reward > 0, ended)
            returns[episode] += weight * (reward > 0)
            weight *= task.discount
            if not ended:
                row_starts, successors, _ = task.rows
                state = successors[row_starts[state * task.n_actions + action]]
    error = returns.std() / len(returns) ** 0.5
    assert returns.mean() == pytest.approx(evaluate(task, policy).expected_return, abs=4 * error)


def test_snapshots_lead_back_to_the_real_grid_even_in_a_worker():
    env = gymnasium.make("MiniGrid-DoorKey-5x5-v0").unwrapped
    task = pickle.loads(pickle.dumps(envs.from_gymnasium(env, seed=1)))
    for state in range(0, task.n_states, 3):
        snapshot = envs.snapshot(task, state)
        env.reset(seed=1)
        for action in snapshot.actions:
            env.step(action)
        assert envs.state_of(task, env) == state
        assert (snapshot.position[::-1], snapshot.heading) == (tuple(env.agent_pos), env.agent_dir)
        assert snapshot.carrying == (env.carrying and env.carrying.encode())
        np.testing.assert_array_equal(snapshot.image, env.grid.encode())
    empty = envs.from_gymnasium("MiniGrid-Empty-5x5-v0")
    assert str(envs.snapshot(empty, 0)) == "#####\n#>..#\n#...#\n#..G#\n#####"


def test_a_running_environment_keeps_its_layout_and_start_and_is_left_alone():
    env = gymnasium.make("MiniGrid-DoorKey-5x5-v0")
    env.reset(seed=5)
    env.step(0)
    inner = env.unwrapped
    before = inner.hash(), inner.step_count, inner.np_random.bit_generator.state, set(vars(inner))
    task = envs.from_gymnasium(env)
    assert envs.snapshot(task, envs.state_of(task, env)).actions == (0,)
    envs.from_gymnasium(env, seed=6)
    after = inner.hash(), inner.step_count, inner.np_random.bit_generator.state, set(vars(inner))
    assert after == before


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.ImgObsWrapper(wrappers.ViewSizeWrapper(env, 3)),
        lambda env: wrappers.ImgObsWrapper(wrappers.FullyObsWrapper(env)),
        lambda env: wrappers.ImgObsWrapper(wrappers.SymbolicObsWrapper(env)),
        lambda env: wrappers.ImgObsWrapper(wrappers.OneHotPartialObsWrapper(env)),
    ],
)
def test_wrappers_of_the_image_are_honoured(wrap):
    env = wrap(gymnasium.make("MiniGrid-Empty-5x5-v0"))
    task = envs.from_gymnasium(env)
    env.reset()
    for action in (2, 1, 2):
        image = env.step(action)[0]
        assert task.observations[envs.state_of(task, env)] == image.tobytes()


def test_an_unseeded_episode_is_read_at_its_start_and_refused_later():
    env = gymnasium.make("MiniGrid-LavaCrossingS9N2-v0")
    env.reset(seed=0)
    env.reset()
    assert envs.state_of(envs.from_gymnasium(env), env) == 0
    env.step(0)
    with pytest.raises(InputError, match="partway through an episode"):
        envs.from_gymnasium(env)


def test_pose_and_callable_observations():
    pose = envs.from_gymnasium(LAVA, observation="pose")
    assert pose.observations[0] == (1, 1, 0)
    compass = envs.from_gymnasium(LAVA, observation=lambda env: env.agent_dir)
    assert compass.observations == tuple(heading for _, _, heading in pose.observations)


def test_layouts_are_distinct_until_they_run_out():
    first = envs.minigrids(LAVA, 30, observation="pose")
    second = envs.minigrids(LAVA, 12, observation="pose", avoid=first)
    assert len(set(map(envs.layout_of, first + second))) == 42
    again = envs.from_gymnasium(LAVA, seed=int(second[0].name.split()[-1]))
    assert again.grid.cells == second[0].grid.cells
    with pytest.raises(InputError, match="found only 42"):
        envs.minigrids(LAVA, 43)


class Tiring(EmptyEnv):
    def __init__(self):
        super().__init__(size=5)
        self.energy = 10

    def step(self, action):
        self.energy -= 1
        return super().step(action)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: "MiniGrid-Dynamic-Obstacles-5x5-v0", {}, "random dynamics"),
        (lambda: "BabyAI-GoToRedBall-v0", {}, "BabyAI"),
        (lambda: LAVA, {"max_states": 167}, "more than 167 states"),
        (lambda: LAVA, {"observation": "state"}, "unknown for MiniGrid"),
        (lambda: wrappers.StochasticActionWrapper(gymnasium.make(LAVA)), {}, "StochasticAction"),
        (Tiring, {}, "'energy'"),
    ],
)
def test_refusals(make, options, message):
    with pytest.raises(InputError, match=message):
        envs.from_gymnasium(make(), **options)


def test_another_layout_has_no_state_number():
    task, env = envs.from_gymnasium(LAVA), gymnasium.make("MiniGrid-Empty-5x5-v0")
    with pytest.raises(InputError, match="not been reset"):
        envs.state_of(task, env)
    env.reset()
    with pytest.raises(InputError, match="none of this task's states"):
        envs.state_of(task, env)
