import itertools
import math

import numpy as np
import pytest
from scipy import stats

import fewbits as fb
from fewbits.errors import InputError
from fewbits.transfer import generalize, pac_bayes


def binary_kl(p, q):
    return stats.entropy([p, 1 - p], [q, 1 - q])


def test_no_loss_has_a_closed_form():
    bound = pac_bayes([[30, 0, 0, 0], [0, 70, 0, 0], [0, 0, 0, 0]])
    assert (bound.empirical, bound.low, bound.draws) == (0, 0, 100)
    assert bound.divergence == pytest.approx(4)  # Two certain rows; the empty one plays the prior.
    assert bound.high == pytest.approx(1 - (16 * 2 * 10 / 0.05) ** (-1 / 100))


def test_the_ends_solve_the_inequality_with_the_divergence_over_whole_policies():
    rng = np.random.default_rng(0)
    counts, prior = rng.integers(50, size=(3, 2)), np.array([0.3, 0.7])
    policy, losses = rng.dirichlet([1, 1], 3), rng.random((3, 2))
    bound = pac_bayes(counts, policy, losses=losses, prior=prior, delta=0.1)
    tables = np.array(list(itertools.product(range(2), repeat=3)))
    posterior, n = policy[range(3), tables].prod(axis=1), counts.sum()
    divergence = stats.entropy(posterior, prior[tables].prod(axis=1))
    assert bound.empirical == pytest.approx(
        posterior @ losses[range(3), tables] @ counts.sum(1) / n
    )
    assert bound.low < bound.empirical < bound.high
    for end in (bound.low, bound.high):
        budget = (divergence + math.log(2 * math.sqrt(n) / 0.1)) / n
        assert binary_kl(bound.empirical, end) == pytest.approx(budget)


@pytest.mark.parametrize("n", range(1, 12))
def test_maurers_moment_bound_holds_for_few_draws_too(n):
    hits = np.arange(n + 1)
    assert stats.binom.pmf(hits, n, hits / n).sum() <= 2 * math.sqrt(n)


def test_the_bound_fails_at_most_delta_of_the_time_for_policies_fitted_to_the_sample():
    rng, trials, delta, failures, naive_failures = np.random.default_rng(1), 1000, 0.2, 0, 0
    for _ in range(trials):
        shape = (rng.choice([1, 3, 40]), rng.integers(2, 5))
        joint = rng.dirichlet(np.full(np.prod(shape), rng.choice([0.3, 10]))).reshape(shape)
        counts = rng.multinomial(rng.choice([1, 5, 40, 400]), joint.ravel()).reshape(shape)
        prior = rng.dirichlet(np.full(shape[1], 5))
        policy = prior * np.exp(rng.choice([0.3, 30]) * (counts - counts.max(1, keepdims=True)))
        policy /= policy.sum(axis=1, keepdims=True)
        truth = 1 - (joint * policy).sum()
        bound = pac_bayes(counts, policy, prior=prior, delta=delta)
        failures += not bound.low <= truth <= bound.high
        budget = math.log(2 * math.sqrt(bound.draws) / delta) / bound.draws
        naive_failures += binary_kl(bound.empirical, truth) > budget
    # Without its divergence the bound does fail here, so these trials can tell.
    assert failures <= delta * trials
    assert failures < naive_failures - 50


@pytest.mark.parametrize("delta", [0.05, 0.5, 0.95])
def test_the_exact_chance_of_failure_on_a_coin_is_within_delta(delta):
    bounds = [pac_bayes([[hits, 12 - hits]], [[1, 0]], delta=delta) for hits in range(13)]
    for chance in np.linspace(0.01, 0.99, 50):
        missed = [not bound.low <= 1 - chance <= bound.high for bound in bounds]
        assert stats.binom.pmf(range(13), 12, chance) @ missed <= delta


def test_proposition_two_is_false():
    """Two states look alike, so I(S;Z) = 0 and the paper allows no gap. Yet their losses differ."""
    ends = np.ones((2, 2))
    task = fb.MDP(np.zeros((2, 2, 2)), [[1, 0], [0, 0.5]], [0.5, 0.5], 0.9, ["o", "o"], ends)
    table = generalize(task, task, draws=[25], few_draws=[2], repeats=20, levels=2).table
    assert (table["heuristic"] == 0).all()
    assert (table["gap"] > 1e-4).mean() > 0.9
    assert table["bound_holds"].all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"counts": [[0.25, 0.75]]}, r"counts\[0, 0\] is 0.25; give whole numbers"),
        ({"counts": [[0, 0]]}, "at least one draw"),
        ({"policy": [[1, 0, 0]]}, "policy has shape"),
        ({"losses": [[0, 3]]}, r"losses\[0, 1\] is 3"),
        ({"prior": [1, 0]}, r"prior\[1\] is 0"),
        ({"prior": [1]}, "prior has 1 actions"),
        ({"delta": 0}, "strictly between"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        pac_bayes(**{"counts": [[1, 2]]} | arguments)
