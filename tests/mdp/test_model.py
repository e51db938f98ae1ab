import pickle

import numpy as np
import pytest
from scipy import sparse

from fewbits import InputError
from fewbits.mdp import MDP, Emission, Grid, solve
from tests.mdp.tasks import dense, random_task

SWAP = np.array([[[0.0, 1.0]], [[1.0, 0.0]]])
GOOD = {"transitions": SWAP, "rewards": [[1.0], [0.0]], "start": [1, 0], "discount": 0.5}


def test_dense_and_sparse_inputs_give_one_model():
    m = random_task(0)
    again = MDP(dense(m), m.rewards, m.start, m.discount, ends=m.ends)
    assert isinstance(again.transitions, sparse.csr_array)
    assert (again.transitions != m.transitions).nnz == 0


def test_repeated_entries_add_and_single_precision_is_rescaled():
    thirds = sparse.coo_array((np.full(3, 0.3333333, "f4"), ([0, 0, 0], [0, 0, 0])), shape=(1, 1))
    assert MDP(thirds, [[1]], [1], 0.99).transitions[0, 0] == 1


def test_the_model_is_private_and_read_only_even_after_pickling():
    matrix, rewards = sparse.csr_array(SWAP.reshape(2, 2)), np.ones((2, 1))
    m = MDP(matrix, rewards, [1, 0], 0.5)
    matrix.data[:], rewards[:] = 7, 7
    for model in (m, pickle.loads(pickle.dumps(m, protocol=4))):
        assert solve(model).expected_return == pytest.approx(2)
        for array in (model.rewards, model.start, model.transitions.data):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0
    with pytest.raises(AttributeError):
        m.discount = 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transitions": 0.9 * SWAP}, "state 0 under action 0 sum to 0.9"),
        ({"ends": [[0.0], [0.5]]}, "state 1 under action 0 sum to 1.5"),
        ({"transitions": np.eye(3)}, r"must be \(2, 1, 2\)"),
        ({"transitions": sparse.eye_array(3)}, r"must be \(2, 2\)"),
        ({"transitions": sparse.csr_array([[0, 1], [2, -1]])}, r"transitions\[1, 1\] is -1"),
        ({"transitions": sparse.csr_array([[0, 1], [np.nan, 0]])}, r"transitions\[1, 0\] is nan"),
        ({"rewards": [[0.0], [np.nan]]}, r"rewards\[1, 0\] is nan"),
        ({"rewards": [[1e308], [0.0]]}, "rewards"),
        ({"start": [0.5, 0.2]}, "start sums to 0.7"),
        ({"start": [1.0]}, "start has shape"),
        ({"discount": 1.5}, "discount must be"),
        ({"available": [[True], [False]]}, r"available\[1\] allows no action"),
        ({"observations": ["a"]}, "one for each of 2 states"),
        ({"observations": [{}, {}]}, r"observations\[0\]"),
        ({"observations": np.array([0.0, np.nan])}, r"observations\[1\] is NaN"),
        ({"grid": Grid(("..",), [[0, 0], [1, 0]])}, r"positions\[1\] lies outside"),
        ({"grid": ["S."]}, "grid must be a Grid"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        MDP(**GOOD | changes)


def test_observations_become_plain_labels_and_a_channel():
    m = random_task(0, states=3)
    assert m.observations == m.emission.labels == (0, 1, 2)
    seen = m.replace(observations=np.array([[1, 2], [3, 4], [1, 2]]))
    assert seen.emission.labels == ((1, 2), (3, 4))
    assert seen.emission.matrix.toarray().tolist() == [[1, 0], [0, 1], [1, 0]]
    assert type(m.replace(observations=[np.int8(1), "a", [np.int64(2)]]).observations[2][0]) is int
    assert seen.transitions is m.transitions


def test_an_emission_is_checked():
    noisy = Emission(["a", "b"], [[0.5, 0.5], [0, 1]])
    assert MDP(**GOOD, observations=noisy).emission is noisy
    with pytest.raises(InputError, match=r"emission\[0\] sums to 0.5"):
        Emission(["a", "b"], [[0.5, 0], [0, 1]])
    with pytest.raises(InputError, match="its own label"):
        Emission(["a", "a"], np.eye(2))


def test_replace_checks_what_changes():
    m = MDP(**GOOD)
    assert solve(m.replace(discount=0.0)).expected_return == 1
    assert solve(m.replace(rewards=[[3.0], [3.0]])).expected_return == pytest.approx(6)
    with pytest.raises(InputError, match="has shape"):
        m.replace(rewards=[[1.0]])
    with pytest.raises(InputError, match="no 'gamma'"):
        m.replace(gamma=0.3)
