"""Reading logs as people write them, and collecting them."""

import gymnasium
import numpy as np
import pandas as pd
import pytest

from fewbits import InputError, envs, evaluate, solve
from fewbits.transfer import collect_episodes, read_episodes

TIDY = """task,episode,step,observation,action,reward,terminated,truncated
a,1,0,x,left,0,False,False
a,1,1,y,right,1,True,False
a,2,0,y,left,2,False,True
b,1,0,x,right,3,False,False
b,1,1,x,left,4,False,False
"""


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        path = tmp_path / "log.csv"
        path.write_text(text)
        return read_episodes(path, **options)

    return run


def rearranged(*rows):
    header, *body = TIDY.splitlines()
    return "\n".join([header, *(body[row] for row in rows)])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (TIDY, {}),
        (rearranged(3, 0, 2, 4, 1), {"step": ""}),
        (rearranged(4, 1, 2, 0, 3), {}),
        (TIDY.replace("False", "0").replace("True", "1.0").replace(",", ";"), {}),
        (TIDY.replace("False", "").replace("True", "YES"), {}),
        (TIDY.replace("observation", "Obs").replace("truncated", "note"), {}),
        (TIDY.replace("terminated", "done"), {"terminated": "done"}),
        (TIDY.replace("a,2,0", "a,2,2"), {}),
    ],
)
def test_logs_are_read_however_they_are_ordered_and_spelt(read, text, options):
    log = read(text, **options)
    assert (log.tasks, log.observations, log.actions) == (("a", "b"), ("x", "y"), ("left", "right"))
    assert log.task.tolist() == [0, 0, 1]
    assert log.starts.tolist() == [0, 2, 3, 5]
    assert log.terminated.tolist() == [True, False, False]
    assert log.reward.tolist() == [0, 1, 2, 3, 4]
    assert (log.observation.tolist(), log.action.tolist()) == ([0, 1, 1, 0, 0], [0, 1, 0, 1, 0])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (rearranged(1, 0, 2), {"step": ""}, "row 2 ends its episode, yet row 3 continues it"),
        (rearranged(0, 0, 1), {}, "row 3, column 'step' repeats step 0"),
        (TIDY.replace("a,1,1", "a,1,5"), {}, "jumps from step 0 to 5"),
        (TIDY + "a,3,7,x,left,0,True,False", {}, "row 7, column 'step' opens an episode at step 7"),
        (TIDY.replace("terminated", "done"), {}, "if 'done' never marks a time limit"),
        (TIDY.replace("1,True", "1,maybe"), {}, "row 3, column 'terminated' is 'maybe'"),
        (TIDY.replace("y,left", ",left"), {}, "row 4, column 'observation' is empty"),
        (TIDY, {"actions": ["left", "up"]}, "row 3, column 'action' is 'right'; add it"),
        (TIDY, {"reward": "gain"}, "no column 'gain'"),
    ],
)
def test_doubtful_logs_are_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_several_columns_make_one_observation_and_actions_can_be_listed(read):
    log = read(TIDY, observation=["observation", "step"], actions=["up", "right", "left"])
    seen = [log.observations[code] for code in log.observation]
    assert seen == [("x", 0), ("y", 1), ("y", 0), ("x", 0), ("x", 1)]
    assert log.action.tolist() == [2, 1, 2, 1, 2]


def test_large_arrays_that_print_alike_stay_apart():
    images = [np.zeros(5000), np.eye(1, 5000, 2500)[0], np.zeros(5000)]
    columns = {"task": "a", "episode": range(3), "action": 0, "reward": 0, "terminated": True}
    log = read_episodes(pd.DataFrame(columns | {"observation": images}))
    assert log.observation.tolist() == [0, 1, 0]


def discounted_visits(log, discount, size):
    weights = discount ** log["step"].to_numpy()
    return np.bincount(log["observation"], weights, size) / weights.sum()


def test_a_live_environment_and_its_model_log_the_exact_occupancy():
    task = envs.from_gymnasium("FrozenLake-v1", 0.8)
    policy = np.eye(4)[solve(task).policy.argmax(axis=1)]
    exact = evaluate(task, policy).occupancy
    env = gymnasium.make("FrozenLake-v1", max_episode_steps=25)
    live = collect_episodes(env, lambda state: policy[state].argmax(), 500, rng=0)
    modelled = collect_episodes(task, policy, 20_000, max_steps=40, rng=0)
    np.testing.assert_allclose(discounted_visits(live, 0.8, 16), exact, atol=0.04)
    np.testing.assert_allclose(discounted_visits(modelled, 0.8, 16), exact, atol=0.006)
    assert live["truncated"].equals(live["step"] == 24)
    assert read_episodes(live).tasks == ("FrozenLake-v1",)


class Counter(gymnasium.Env):
    """It never ends, and reuses its observation's memory."""

    action_space = gymnasium.spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.seen = {"count": np.zeros((1, 2), int), "mission": "go"}
        return self.seen, {}

    def step(self, action):
        self.seen["count"] += action
        return self.seen, 0.5, False, False, {}


def test_dicts_and_arrays_become_labels_and_untried_actions_are_kept():
    log = read_episodes(collect_episodes(Counter(), lambda _: np.array([1]), 2, max_steps=2))
    assert log.observations == tuple((("count", ((n, n),)), ("mission", "go")) for n in (0, 1))
    assert (log.actions, log.terminated.any()) == ((-1, 0, 1), False)
    part = collect_episodes(Counter(), lambda _: 1, 1, max_steps=2, observe=lambda o: o["count"][0])
    assert part["observation"].tolist() == [(0, 0), (1, 1)]


@pytest.mark.parametrize(
    ("env", "policy", "message"),
    [
        (Counter(), lambda _: 2, "from -1 to 1"),
        (Counter(), lambda _: np.ones(3) / 3, "one action"),
        (Counter(), None, "policy must be a function"),
        ("FrozenLake-v1", lambda _: 0, "gymnasium.make"),
        (envs.random_mdp(2, 2, rng=0), lambda _: 0, "array"),
    ],
)
def test_bad_policies_and_environments_are_refused(env, policy, message):
    with pytest.raises(InputError, match=message):
        collect_episodes(env, policy)
