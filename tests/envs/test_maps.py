import numpy as np
import pytest

from fewbits import envs
from fewbits.errors import InputError
from fewbits.mdp import solve
from tests.envs.support import assert_same_model, dense

ROWS = ["#####", "#S.H#", "#.#.#", "#..G#", "#####"]
TEXT = "\n".join(ROWS)


def test_the_return_is_the_discounted_shortest_path():
    task = envs.from_map(ROWS, slip=0, discount=0.9)
    assert task.n_states == 8
    assert solve(task).expected_return == pytest.approx(0.9**3)


def test_slip_goes_to_both_sides_and_walls_hold_the_agent():
    task = envs.from_map(["SH", ".G"], slip=0.2)
    down, right = 1, 2
    np.testing.assert_allclose(dense(task)[0, down], [0.1, 0, 0.8, 0])
    assert task.ends[0, down] == pytest.approx(0.1)
    assert task.rewards[0, right] == 0
    assert task.rewards[2, right] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("observation", "label"),
    [
        ("state", 1),
        ("position", (1, 2)),
        ("offset", (2, 1)),
        ("direction", (1, 1)),
        ("view", "###/..H/.#."),
        ("colour + view+direction", ((1, 1), "###/..H/.#.", "red")),
    ],
)
def test_each_observation_of_one_cell(observation, label):
    assert envs.from_map(ROWS, observation=observation, colour="red").observations[1] == label


def test_a_wide_view_sees_wall_outside_and_offsets_use_the_nearest_goal():
    assert envs.from_map(["SG"], observation="view", radius=2).observations[0].split("/") == [
        *["#####"] * 2,
        "##.G#",
        *["#####"] * 2,
    ]
    task = envs.from_map(["GS.SG"], observation="offset")
    assert task.observations[1::2] == ((0, -1), (0, 1))
    np.testing.assert_allclose(task.start, [0, 0.5, 0, 0.5, 0])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n") + "\r\n\r\n",
        TEXT.replace("\n", "\r"),
        "\n" + "".join(f"\t {row}  \n" for row in ROWS),
        TEXT.lower(),
        TEXT.replace(".", " "),
        TEXT.replace(".", "F"),
        "\n".join(" ".join(row) for row in ROWS),
    ],
)
def test_maps_as_people_save_them(tmp_path, text):
    (tmp_path / "hall.txt").write_bytes(text.encode())
    task = envs.read_map(tmp_path / "hall.txt")
    assert task.name == "hall"
    assert_same_model(task, envs.from_map(ROWS))


@pytest.mark.parametrize(
    ("rows", "rules", "message"),
    [
        ("", {}, "empty"),
        ("S.\n.G.", {}, "line 2: the row has 3 cells"),
        ("\nS.\nxG", {}, "line 3: 'x' is not a cell"),
        ("S.\n\n.G", {}, "line 2: a blank line"),
        ("..G", {}, "no start"),
        ("S..", {}, "no goal"),
        ("S" * 4_000_001, {}, "too large"),
        (" S.\n..G", {}, "line 2: the row has 3 cells"),
        ("SG", {"slip": 2}, "slip"),
        ("SG", {"observation": "veiw"}, "'veiw' is unknown"),
    ],
    ids=range(10),
)
def test_bad_maps(rows, rules, message):
    with pytest.raises(InputError, match=message):
        envs.from_map(rows, **rules)


def test_unreadable_files(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        envs.read_map(tmp_path / "absent.txt")
    (tmp_path / "wide.txt").write_text(TEXT, encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        envs.read_map(tmp_path / "wide.txt")
