import numpy as np
import pytest
from scipy import stats

import fewbits as fb
from fewbits.errors import InputError
from fewbits.transfer import map_tasks, study
from fewbits.transfer.taskmap import pairs
from tests.transfer.random_tasks import random_expert, random_task


@pytest.fixture(scope="module")
def rooms():
    keys = {"size": 5, "pillars": 1, "hazards": 1, "observation": "direction+view"}
    east, west = (fb.envs.rooms(12, goals=g, family=g, **keys) for g in ("east", "west"))
    return [task for pair in zip(east, west, strict=True) for task in pair]


@pytest.fixture(scope="module")
def atlas(rooms):
    return map_tasks(rooms)


@pytest.mark.parametrize(
    ("ground", "rate"),
    [
        ("value", None),
        ("value", 0.3),
        ("bisimulation", None),
        ("total_variation", 0),
        ("jsd", None),
    ],
)
def test_each_row_is_a_study_of_one_source(monkeypatch, ground, rate):
    monkeypatch.setattr(pairs, "BATCH_STATES", 10)
    monkeypatch.setattr(pairs, "MAX_STACKED", 40)
    rng = np.random.default_rng(0)
    kinds = [("aliased", 0.9), ("emitted", 0.5), ("identity", 0.9), ("emitted", 0.9)]
    tasks = [random_task(rng, 5, observe, True, discount) for observe, discount in kinds]
    experts = [random_expert(rng, task) for task in tasks]
    found = map_tasks(tasks, experts=experts, ground=ground, rate=rate)
    for row in (0, 1, 2):
        keys = {"rates": [np.inf if rate is None else rate], "ground": ground}
        table = study(tasks[row], tasks, experts=([experts[row]], experts), **keys).table
        for name, matrix in found.matrices.items():
            expected = table["target_score" if name == "score" else name].to_numpy()
            assert matrix[row] == pytest.approx(expected, abs=1e-9, nan_ok=True), name


def test_a_score_by_hand_and_a_task_without_one():
    ends = np.ones((2, 2))
    rewards = ([[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [1, 0]])
    found = map_tasks(
        [fb.MDP(np.zeros((2, 2, 2)), r, [0.5, 0.5], 0.9, None, ends) for r in rewards]
    )
    expected = np.array([[1, -1, np.nan], [-1, 1, np.nan], [0, 0, np.nan]])
    assert found.scores == pytest.approx(expected, nan_ok=True)
    assert found.to_frame().query("source == 0 and target == 1")["action_js"].item() == 1
    cover = found.cover(2)
    assert (cover.sources, cover.score, cover.pooled) == ((0, 1), 1, 0)  # Pooled, they cancel.


def test_the_order_brings_alike_tasks_together(atlas):
    assert sorted(atlas.order) == list(range(24))
    scores = atlas.scores[np.ix_(atlas.order, atlas.order)]
    assert np.diag(scores, 1).mean() > atlas.tasks["as_target"].mean() + 0.3


def test_the_pooled_cover_is_a_study_of_its_sources(atlas, rooms):
    cover = atlas.cover(3)
    table = study([rooms[i] for i in cover.sources], rooms, rates=[np.inf]).table
    assert cover.pooled == pytest.approx(table["target_score"].mean())


def test_grades_split_the_other_tasks_evenly_and_are_checked(atlas):
    benchmark = atlas.benchmark([0, 1, 2], grades=3)
    assert benchmark.grades["targets"].tolist() == [7, 7, 7]
    assert sorted(benchmark.table["task"]) == list(range(3, 24))
    assert benchmark.ordered == benchmark.grades["score"].is_monotonic_decreasing
    expected = stats.spearmanr(benchmark.table["grade"], benchmark.table["score"])[0]
    assert benchmark.correlation.value == pytest.approx(expected)


def test_grades_count_the_states_whose_answer_changed():
    def quiz(changed):
        answers = (np.arange(20) + (np.arange(20) < changed)) % 2
        ends = np.ones((20, 2))
        return fb.MDP(np.zeros((20, 2, 20)), np.eye(2)[answers], np.full(20, 0.05), 0.9, None, ends)

    benchmark = map_tasks([quiz(n) for n in (0, 8, 2, 6, 4)]).benchmark([0], grades=2)
    assert benchmark.table["task"].tolist() == [2, 4, 3, 1]
    assert benchmark.grades["score"].tolist() == pytest.approx([0.7, 0.3])
    assert benchmark.ordered


def test_equally_hard_targets_share_a_grade(rooms):
    benchmark = map_tasks([rooms[0], *[rooms[1]] * 4]).benchmark([0])
    assert (benchmark.table["grade"] == 1).all()
    assert not benchmark.ordered


def test_bad_input_is_named(atlas, rooms):
    with pytest.raises(InputError, match="number of tasks"):
        map_tasks(rooms[:1])
    with pytest.raises(InputError, match="from 0 to 23"):
        atlas.benchmark([24])
    with pytest.raises(InputError, match="by must be one of"):
        atlas.benchmark([0], by="score")
    with pytest.raises(InputError, match="use fewer sources"):
        atlas.benchmark(range(24))
