import numpy as np


def dense(task):
    return task.transitions.toarray().reshape(task.n_states, task.n_actions, task.n_states)


def assert_same_model(one, other):
    np.testing.assert_allclose(dense(one), dense(other), atol=1e-15)
    for name in ("rewards", "start", "ends", "available", "discount"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-15)
    assert one.emission.labels == other.emission.labels
    np.testing.assert_allclose(one.emission.matrix.toarray(), other.emission.matrix.toarray())
