import zipfile

import numpy as np
import pytest

from fewbits import envs
from fewbits.errors import InputError
from tests.envs.support import assert_same_model, dense

TASK = envs.random_mdp(4, 2, rng=0)
ARRAYS = {"transitions": dense(TASK), "rewards": TASK.rewards, "start": TASK.start, "discount": 0.9}


@pytest.mark.parametrize(
    "task",
    [
        envs.random_mdp(4, 2, ends=0.5, rng=0).replace(available=[[1, 0], [1, 1], [0, 1], [1, 1]]),
        TASK.replace(observations=[b"a\0", "é", (1, ("x", 2.5)), None]),
        envs.block(envs.rooms(1)[0], blank=0.1),
    ],
)
def test_round_trip(tmp_path, task):
    expert = task.available / task.available.sum(axis=1, keepdims=True)
    envs.save(tmp_path / "mine.npz", task, expert)
    loaded = envs.load(tmp_path / "mine.npz")
    assert_same_model(loaded, task)
    np.testing.assert_array_equal(envs.load_expert(tmp_path / "mine.npz"), expert)
    assert (loaded.name, loaded.family) == (task.name or "mine", task.family)
    assert getattr(loaded.grid, "cells", None) == getattr(task.grid, "cells", None)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.npz"]


def test_a_file_written_with_numpy_alone(tmp_path):
    path = tmp_path / "mine.npz"
    np.savez(path, **ARRAYS, observations=[[0, 1], [0, 1], [1, 0], [1, 1]])
    assert_same_model(envs.load(path), TASK.replace(observations=[(0, 1), (0, 1), (1, 0), (1, 1)]))
    assert envs.load(path, discount=0.5).discount == 0.5
    assert envs.load_expert(path) is None
    np.savez(path, **ARRAYS, observations=["dark", "light"], emission=np.full((4, 2), 0.5))
    assert envs.load(path).emission.labels == ("dark", "light")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": None}, "no array 'start'"),
        ({"end": np.zeros((4, 2))}, "unknown array 'end'"),
        ({"transitions": dense(TASK) / 2}, "sum to 0.5"),
        ({"rewards": np.zeros(4)}, "rewards has shape"),
        ({"discount": [0.9, 0.9]}, "single value"),
        ({"observations": np.array([{}, 1, 2, 3])}, "pickled"),
        ({"observations": 3}, "sequence of labels"),
        ({"emission": np.eye(4)}, "needs observations"),
        (
            {"transitions_data": [1.0], "transitions_indices": [9], "transitions_indptr": [0, 1]},
            "not a valid CSR",
        ),
    ],
)
def test_bad_arrays(tmp_path, changes, message):
    np.savez(tmp_path / "bad.npz", **{k: v for k, v in (ARRAYS | changes).items() if v is not None})
    with pytest.raises(InputError, match=f"bad.npz: .*{message}"):
        envs.load(tmp_path / "bad.npz")


def test_size_is_judged_from_the_header(tmp_path):
    header = {"descr": "|u1", "fortran_order": False, "shape": (10**4, 4, 10**4)}
    with (
        zipfile.ZipFile(tmp_path / "big.npz", "w") as zipped,
        zipped.open("transitions.npy", "w") as file,
    ):
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="over the limit"):
        envs.load(tmp_path / "big.npz")


def test_other_files_and_unstorable_input(tmp_path):
    path = tmp_path / "file.npz"
    with pytest.raises(InputError, match="cannot read"):
        envs.load(path)
    path.write_text("transitions")
    with pytest.raises(InputError, match="not a readable"):
        envs.load(path)
    with pytest.raises(InputError, match="cannot be stored"):
        envs.save(path, TASK.replace(observations=[object()] * 4))
    with pytest.raises(InputError, match="expert has shape"):
        envs.save(path, TASK, expert=[0, 1, 0, 1])
    assert path.read_text() == "transitions"
