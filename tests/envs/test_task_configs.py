from pathlib import Path

import numpy as np
import pytest

from fewbits import envs
from fewbits.errors import InputError
from fewbits.mdp import solve
from fewbits.runs.config import load_config, to_toml
from fewbits.runs.tasks import TaskSets, spec_of, task_from_argument
from tests.envs.support import assert_same_model

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "study.toml").write_text(text)
        return load_config(TaskSets, tmp_path / "study.toml")

    return read


def test_no_keys_give_the_default_ladder():
    for ours, expected in zip(TaskSets(seed=3).build(), envs.ladder(rng=3), strict=True):
        assert [task.grid.cells for task in ours] == [task.grid.cells for task in expected]


@pytest.mark.parametrize("name", ["frozenlake", "taxi", "minigrid", "maps"])
def test_examples_share_observations_and_survive_being_written_back(name, read):
    if name == "minigrid":
        pytest.importorskip("minigrid")
    config = load_config(TaskSets, EXAMPLES / f"{name}.toml")
    assert read(to_toml(config)) == config
    sources, targets = config.build()
    seen = {label for task in sources for label in task.observations}
    assert all(seen & set(task.observations) and task.family for task in targets)


def test_generated_layouts_avoid_all_others_on_either_side(read):
    text = """
        sources = [{kind = "frozenlake", size = 2}]
        targets = [{kind = "frozenlake", size = 2, count = %d}, {kind = "map", rows = ["S.", ".G"]}]
    """
    sources, targets = read(text % 1).build()
    assert len(set(map(envs.layout_of, sources + targets))) == 3
    assert [task.family for task in targets] == ["lakes", "map"]
    with pytest.raises(InputError, match=r"targets\[0\]: .* only 1 not already in use"):
        read(text % 2).build()


def test_files_are_found_beside_the_config_and_bring_their_experts(read, tmp_path):
    task, expert = envs.from_map("S.G"), np.full((3, 4), 0.25)
    envs.save(tmp_path / "mine.npz", task, expert)
    (tmp_path / "hall.txt").write_text("S.G")
    tasks = read("""
        sources = [{kind = "file", path = "mine.npz", distractors = 2}]
        [[targets]]
        kind = "contextual"
        contexts = [{kind = "map", path = "hall.txt"}, {kind = "file", path = "mine.npz"}]
        [[targets]]
        kind = "map"
        path = "hall.txt"
    """).collect()
    assert_same_model(tasks.sources[0], envs.block(task, 2))
    (source,), (joined, optimal) = tasks.experts
    np.testing.assert_array_equal(source, expert)
    np.testing.assert_array_equal(optimal, solve(task).policy)
    np.testing.assert_array_equal(joined, np.vstack([optimal, expert]))


def test_a_ladder_of_block_mdps_with_contextual_targets_added(read):
    tasks = read("""
        ladder = {sources = 3, targets = 4, distractors = 2}
        [[targets]]
        kind = "contextual"
        count = 2
        observed = false
        contexts = [{kind = "rooms", goals = "east"}, {kind = "rooms", goals = "west"}]
    """).collect()
    assert [task.family for task in tasks.targets] == [*envs.LADDER_FAMILIES, "rooms", "rooms"]
    assert tasks.sources[0].emission.matrix.max() == 0.5
    assert tasks.targets[-1].n_states == 2 * tasks.sources[0].n_states
    assert tasks.experts is None


def test_generated_tasks_are_saved_exactly(read):
    tasks = envs.rooms(2, rooms=2, observation="view+colour", radius=2) + envs.lakes(2)
    config = TaskSets(sources=[spec_of(tasks[0])], targets=[spec_of(task) for task in tasks])
    for rebuilt, task in zip(read(to_toml(config)).build()[1], tasks, strict=True):
        assert_same_model(rebuilt, task)
        assert (rebuilt.name, rebuilt.family) == (task.name, task.family)
    with pytest.raises(InputError, match="not an unchanged"):
        spec_of(tasks[0].replace(rewards=-tasks[0].rewards))


def test_command_line_arguments(tmp_path):
    envs.save(tmp_path / "mine.npz", envs.random_mdp(5, 2, rng=0))
    (tmp_path / "hall").write_text("S.G")
    arguments = [tmp_path / "mine.npz", tmp_path / "hall", "FrozenLake-v1"]
    assert [task_from_argument(str(a)).build()[0].n_states for a in arguments] == [5, 3, 16]
    with pytest.raises(InputError, match="there is no file"):
        task_from_argument("absent.npz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sources = [{count = 3}]", r"sources\[0\]: add a kind"),
        ("sources = [{kind = 'room'}]", "'rooms'"),
        ("sources = [{kind = 'rooms', pilars = 3}]", "did you mean 'pillars'"),
        ("sources = [{kind = 'rooms'}]", "no targets"),
        ("sources = [{kind = 'map'}]", "either rows or path"),
        ("sources = [{kind = 'gymnasium', id = 'Taxi-v4', options = {seed = 1}}]", "'seed'"),
        ("ladder = {slip = 2}", "ladder.slip"),
    ],
)
def test_bad_configs(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).build()
