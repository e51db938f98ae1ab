import numpy as np
import pytest

from fewbits import envs
from fewbits.errors import InputError
from fewbits.mdp import solve
from tests.envs.support import assert_same_model, dense


def shown(task, state):
    row = task.emission.matrix.toarray()[state]
    return {label: p for label, p in zip(task.emission.labels, row, strict=True) if p}


def test_a_block_mdp_keeps_the_dynamics_and_reveals_the_state():
    latent = envs.random_mdp(5, 2, rng=0)
    task = envs.block(latent, 3, weights=[2, 1, 1])
    np.testing.assert_array_equal(dense(task), dense(latent))
    assert shown(task, 4) == {(4, 0): 0.5, (4, 1): 0.25, (4, 2): 0.25}
    assert ((task.emission.matrix.toarray() > 0).sum(axis=0) == 1).all()


def test_distractors_tied_to_the_state_blanks_and_blocks_of_blocks():
    task = envs.block(envs.random_mdp(2, 2, rng=0), 2, weights=[[1, 0], [1, 3]], blank=0.2)
    assert shown(task, 0) == pytest.approx({(0, 0): 0.8, "blank": 0.2})
    assert shown(task, 1) == pytest.approx({(1, 0): 0.2, (1, 1): 0.6, "blank": 0.2})
    assert shown(envs.block(task, 2), 0)[(0, 0), 1] == pytest.approx(0.4)


def test_a_contextual_return_is_the_mean_over_contexts():
    parts = [envs.random_mdp(n, 3, ends=0.3, rng=n) for n in (4, 7)]
    returns = [solve(part).expected_return for part in parts]
    joined = solve(envs.contextual(parts, [1, 3])).expected_return
    assert joined == pytest.approx(np.average(returns, weights=[1, 3]))


def test_the_context_is_seen_or_hidden():
    parts = [envs.random_mdp(2, 2, rng=seed) for seed in (0, 1)]
    assert envs.contextual(parts, observed=False).observations == (0, 1, 0, 1)
    assert envs.contextual(parts, contexts="ab").observations[1:3] == (("a", 1), ("b", 0))
    hidden = envs.contextual([envs.block(part, 2) for part in parts], observed=False)
    assert shown(hidden, 1) == shown(hidden, 3) == {(1, 0): 0.5, (1, 1): 0.5}


def test_contexts_are_drawn_side_by_side():
    grid = envs.contextual([envs.from_map("SG"), envs.from_map("G\nS")]).grid
    assert grid.cells == ("SG G", "   S")
    assert [grid.cells[row][column] for row, column in grid.positions] == list("SGGS")


def test_random_mdps_are_seeded_and_sparse():
    options = {"successors": 2, "ends": 0.5, "observations": 3, "rng": 1}
    task = envs.random_mdp(30, 4, **options)
    assert_same_model(task, envs.random_mdp(30, 4, **options))
    assert (dense(task) > 0).sum(axis=2).max() == 2
    assert set(task.observations) == {0, 1, 2}
    assert 0.3 < (task.ends > 0).mean() < 0.7


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda task: envs.block(task, 0), "distractors"),
        (lambda task: envs.block(task, 10**9), "distractors"),
        (lambda task: envs.block(task, 2, weights=[1, 2, 3]), "weights has shape"),
        (lambda task: envs.block(task, 2, weights=[0, 0]), "all 0"),
        (lambda task: envs.contextual([]), "empty"),
        (lambda task: envs.contextual([task], [1, 1]), "weights has 2 entries"),
        (lambda task: envs.contextual([task, task.replace(discount=0.5)]), "must share"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(InputError, match=message):
        build(envs.random_mdp(3, 2, rng=0))
