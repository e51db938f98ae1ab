import numpy as np
import pytest

from fewbits.errors import InputError
from fewbits.information import measures
from fewbits.information.estimators import (
    corrected_information,
    hutter_information,
    plugin_information,
)

ESTIMATORS = [plugin_information, corrected_information, hutter_information]
STACK = np.random.default_rng(0).poisson(1.5, (40, 5, 4, 3))


def test_the_plug_in_is_the_information_of_the_frequencies():
    joints = STACK / STACK.sum(axis=(-2, -1), keepdims=True)
    expected = measures.mutual_information(joints)
    np.testing.assert_allclose(plugin_information(STACK), expected, atol=1e-12)


def test_hutter_is_the_mean_over_the_dirichlet_posterior():
    counts = np.array([[5, 0, 1], [2, 7, 0]])
    draws = np.random.default_rng(0).dirichlet(counts.ravel() + 0.1, 200_000).reshape(-1, 2, 3)
    sampled = measures.mutual_information(draws).mean()
    assert hutter_information(counts) == pytest.approx(sampled, abs=2e-3)


def test_the_correction_removes_the_bias_under_independence():
    tables = np.random.default_rng(0).multinomial(150, np.full(9, 1 / 9), 4000).reshape(-1, 3, 3)
    assert plugin_information(tables).mean() == pytest.approx(4 / 300 / np.log(2), rel=0.08)
    assert abs(corrected_information(tables).mean()) < 1e-3


@pytest.mark.parametrize("estimate", ESTIMATORS)
def test_padding_stacking_and_number_type_change_nothing(estimate):
    padded = np.pad(STACK, [(0, 0), (0, 0), (1, 2), (0, 1)])
    np.testing.assert_allclose(estimate(padded), estimate(STACK.astype(float)), atol=1e-12)
    assert estimate(STACK)[3, 2] == pytest.approx(estimate(STACK[3, 2].tolist()))
    assert estimate(np.zeros((2, 2))) == 0


@pytest.mark.parametrize("counts", [[1, 2], [[1, -1]], np.array([[1, -1]]), [[np.nan]]])
def test_bad_counts(counts):
    with pytest.raises(InputError, match="counts"):
        hutter_information(counts)
