import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from fewbits import envs
from fewbits.errors import InputError
from fewbits.mdp import Grid, evaluate, solve
from fewbits.report.grid import plot_codes, plot_map, plot_policy, plot_values
from fewbits.report.style import COLOURS


@pytest.fixture
def ax():
    return Figure(figsize=(2, 2)).subplots()


def tip(ax):
    """Where the only arrow ends, from where it starts."""
    (arrow,) = ax.collections[-1].get_paths()
    return arrow.vertices[3] - arrow.vertices[[0, 6]].mean(axis=0)


@pytest.mark.parametrize(("action", "xy"), list(enumerate([(-1, 0), (0, 1), (1, 0), (0, -1)])))
def test_arrows_point_the_way_of_the_move_and_skip_the_goal(ax, action, xy):
    plot_policy(envs.from_map("SG").grid, np.eye(4)[[action, action]], ax=ax)
    np.testing.assert_array_equal(np.sign(tip(ax).round(9)), xy)
    assert ax.yaxis_inverted()


@pytest.mark.parametrize(("action", "xy"), list(enumerate([(1, 0), (-1, 0), (0, 1)])))
def test_an_agent_facing_down_turns_left_towards_the_page_s_right(ax, action, xy):
    grid = Grid(["."], [(0, 0)], headings=[1], action_names=("left", "right", "forward"))
    plot_policy(grid, np.eye(3)[[action]], ax=ax)
    np.testing.assert_array_equal(np.sign(tip(ax).round(9)), xy)


def test_states_in_one_cell_are_averaged_by_weight_or_evenly_without_any(ax):
    grid, weights = Grid([".."], [(0, 0), (0, 0), (0, 1), (0, 1)]), [3, 1, 0, 0]
    plot_values(grid, [0, 4, 2, 4], weights, ax=ax)
    np.testing.assert_allclose(ax.collections[-1].get_array(), [1, 3])
    plot_codes(grid, np.eye(2)[[0, 1, 0, 1]], ["red", "blue"], weights, ax=ax)
    fills = ax.collections[-1].get_facecolor()
    np.testing.assert_allclose(fills[:, :3], [(0.75, 0, 0.25), (0.5, 0, 0.5)])
    assert fills[1, 3] < fills[0, 3]


@pytest.mark.parametrize("env_id", ["Taxi-v4", "CliffWalking-v1", "MiniGrid-DoorKey-5x5-v0"])
def test_real_environments_draw_with_few_artists(ax, env_id):
    if env_id.startswith("MiniGrid"):
        pytest.importorskip("minigrid")
    task = envs.from_gymnasium(env_id)
    solution = solve(task)
    weights = evaluate(task, solution.policy).occupancy
    plot_policy(task.grid, solution.policy, weights, ax=ax)
    assert len(ax.collections) < 10
    plot_codes(task.grid, solution.policy, COLOURS, weights, ax=ax)
    plot_values(task.grid, solution.values, weights, ax=ax)
    ax.figure.savefig(io.BytesIO(), format="svg")


def test_bad_input(ax):
    grid = envs.from_map("SG").grid
    with pytest.raises(InputError, match="has a map"):
        plot_map(None, ax)
    with pytest.raises(InputError, match="values has 3 rows"):
        plot_values(grid, [1, 2, 3], ax=ax)
    with pytest.raises(InputError, match="policy has 2 actions"):
        plot_policy(grid, np.eye(2), ax=ax)
    with pytest.raises(InputError, match="colours has 1"):
        plot_codes(grid, np.eye(2), ["red"], ax=ax)
