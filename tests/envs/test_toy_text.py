import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

from fewbits import envs
from fewbits.errors import InputError
from fewbits.mdp import evaluate, solve
from tests.envs.support import dense


@pytest.mark.parametrize(
    ("env_id", "optimal"),
    [
        ("FrozenLake-v1", 0.542),
        ("FrozenLake8x8-v1", 0.415),
        ("CliffWalking-v1", -12.248),
        ("CliffWalkingSlippery-v1", -46.353),
        ("Taxi-v4", 6.327),
    ],
)
def test_known_optimal_returns(env_id, optimal):
    assert solve(envs.from_gymnasium(env_id)).expected_return == pytest.approx(optimal, abs=5e-4)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake-v1", {"desc": ["SFH", "FSF", "HFG"], "reward_schedule": (5, -2, -1)}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_exact_returns_match_rollouts_without_the_time_limit(env_id, options):
    task = envs.from_gymnasium(env_id, **options)
    policy = 0.9 * solve(task).policy + 0.1 / task.n_actions
    env, rng = gymnasium.make(env_id, **options).unwrapped, np.random.default_rng(0)
    env.reset(seed=0)
    thresholds, returns = policy.cumsum(axis=1), np.zeros(600)
    for episode in range(len(returns)):
        state, weight, ended = env.reset()[0], 1.0, False
        while not ended:
            state, reward, ended, _, _ = env.step(int(thresholds[state].searchsorted(rng.random())))
            returns[episode] += weight * reward
            weight *= task.discount
    error = returns.std() / len(returns) ** 0.5
    assert returns.mean() == pytest.approx(evaluate(task, policy).expected_return, abs=4 * error)
    assert envs.state_of(task, env) == state


@pytest.mark.parametrize(
    ("env_id", "options"),
    [("FrozenLake-v1", {"is_slippery": False}), ("CliffWalking-v1", {}), ("Taxi-v4", {})],
)
def test_the_grid_s_moves_are_the_model_s(env_id, options):
    task = envs.from_gymnasium(env_id, **options)
    states, actions, successors = np.nonzero(dense(task))
    steps = task.grid.positions[successors] - task.grid.positions[states]
    moved = steps.any(axis=1) & (task.rewards[states, actions] > -100)
    assert moved.sum() > 20
    np.testing.assert_array_equal(steps[moved], task.grid.moves[actions[moved]])


def test_taxi_s_walls_and_stops():
    cells = envs.from_gymnasium("Taxi-v4").grid.cells
    assert cells == ("L|..L", ".|...", ".....", "|.|..", "!.|L.")


def test_observations():
    def labels(observation):
        return envs.from_gymnasium("FrozenLake-v1", observation=observation).observations

    assert labels(None) == tuple(range(16))
    assert labels("pose")[6] == (1, 2)
    assert labels("view")[6] == ".../H.H/..H"
    assert labels(lambda state: state % 4)[6] == 2


def test_the_seed_picks_a_random_lake():
    maps = [
        envs.from_gymnasium("FrozenLake-v1", map_name=None, seed=s).grid.cells for s in (1, 1, 2)
    ]
    assert maps[0] == maps[1] != maps[2]


class Windy(FrozenLakeEnv):
    def step(self, action):
        return super().step(0)


def lake():
    return gymnasium.make("FrozenLake-v1")


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: "Taxi-v4", {"fickle_passenger": True}, "fickle"),
        (lambda: "Blackjack-v1", {}, "cannot be made tabular"),
        (lambda: "CartPole-v1", {}, "cannot be made tabular"),
        (lambda: "Nowhere-v0", {}, "cannot make Nowhere-v0"),
        (lambda: "FrozenLake-v1", {"slippery": True}, "slippery"),
        (lambda: "Taxi-v4", {"observation": "offset"}, "no fixed goal"),
        (lake, {"is_slippery": False}, "only be given with an environment id"),
        (lambda: wrappers.TransformReward(lake(), lambda r: -r), {}, "TransformReward"),
        (lambda: wrappers.Autoreset(lake()), {}, "Autoreset"),
        (Windy, {}, "overrides step"),
        (lambda: 3, {}, "must be a Gymnasium environment"),
    ],
)
def test_refusals(make, options, message):
    with pytest.raises(InputError, match=message):
        envs.from_gymnasium(make(), **options)
