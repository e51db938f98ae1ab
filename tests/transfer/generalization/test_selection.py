import numpy as np
import pytest

from fewbits.errors import InputError
from fewbits.information import mutual_information
from fewbits.transfer import select_policy
from fewbits.transfer.generalization.regrets import parts_of


def test_likelihood_finds_the_true_feature_while_excess_rewards_memorising():
    """Each row is seen once, so a code that names the action seen there has no excess at all."""
    rng = np.random.default_rng(0)
    cue = np.arange(200) % 2
    counts = np.eye(2)[cue ^ (rng.random(200) < 0.15)]
    counts[150:] = 0
    found = select_policy(counts, {"cue": cue, "nuisance": np.arange(200) // 20})
    by_excess, by_likelihood = (found.table.loc[i] for i in (found.by_excess, found.by_likelihood))
    assert by_likelihood["reads"] == "cue"
    assert (found.policies[found.by_likelihood][range(200), cue] > 0.6).all()
    assert by_excess["reads"] == "whole observation"
    assert by_excess["excess"] == pytest.approx(0, abs=1e-9)
    assert by_excess["relevance"] == pytest.approx(mutual_information(counts))
    assert (found.policies[found.by_excess][150:] == 0.5).all()


@pytest.mark.parametrize("keep", [0, 0.5, 0.9, 1])
def test_the_papers_rule_takes_the_least_excess_that_keeps_enough(keep):
    counts = np.random.default_rng(1).integers(20, size=(12, 3))
    found = select_policy(counts, keep=keep, folds=2)
    enough = found.table[found.table["relevance"] >= keep * mutual_information(counts) - 1e-9]
    assert found.by_excess == enough["excess"].idxmin()


def test_leaving_one_out_has_a_closed_form():
    counts, prior = np.array([[3, 1], [0, 0], [1, 2]]), np.array([0.25, 0.75])
    found = select_policy(counts, {"nothing": "aaa"}, levels=2, folds=100, prior=prior)
    totals = counts.sum(axis=0)
    expected = totals @ np.log2((totals - 1 + prior) / 7) / 7
    assert found.table["log_likelihood"].tolist()[2:] == pytest.approx([expected] * 2)
    assert found.policies[3] == pytest.approx(np.tile((totals + prior) / 8, (3, 1)))


def test_tuples_are_read_by_parts():
    parts = parts_of([("a", 1, "x"), ("a", 2, "y"), "blank"])
    assert parts["part 0"] == [("a",), ("a",), "blank"]
    assert parts["all but part 0"] == [(1, "x"), (2, "y"), "blank"]
    assert parts_of([b"image", b"other"]) == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"counts": [[1, 0]]}, "sum of counts"),
        ({"features": {"cue": [1]}}, "has 1 labels, but counts has 2 rows"),
        ({"features": {"cue": [[1], [2]]}}, "must list numbers"),
        ({"features": np.array([0, 1])}, "must be a dict"),
        ({"keep": 2}, "keep must be"),
        ({"folds": 1}, "folds must be"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        select_policy(**{"counts": [[1, 2], [3, 0]]} | arguments)
