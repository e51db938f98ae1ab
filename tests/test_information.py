import numpy as np
import pytest
from scipy import stats
from scipy.spatial import distance

import fewbits as fb


def test_measures_match_scipy_with_zeros():
    rng = np.random.default_rng(0)
    p, q = rng.integers(0, 4, (2, 200, 5)) + np.eye(5)[0]
    np.testing.assert_allclose(fb.entropy(p), stats.entropy(p, base=2, axis=1), atol=1e-14)
    np.testing.assert_allclose(fb.kl_divergence(p, q), stats.entropy(p, q, 2, axis=1), atol=1e-14)
    np.testing.assert_allclose(
        fb.js_divergence(p, q), distance.jensenshannon(p, q, 2, axis=1) ** 2, atol=1e-14
    )
    parts = fb.entropy(p.sum(0)) + fb.entropy(p.sum(1)) - fb.entropy(p.ravel())
    assert fb.mutual_information(p) == pytest.approx(parts)


def test_closed_forms_at_the_edges():
    assert fb.entropy([1, -3e-17]) == 0
    assert fb.kl_divergence([1, 1], [1, 0]) == np.inf
    assert fb.js_divergence([1, 0], [0, 1]) == 1
    assert fb.js_divergence([1, 5e-324], [1, 0]) < 1e-300
    assert fb.mutual_information([[1, 0], [0, 1e-200]]) < 1e-190
    assert fb.mutual_information([[2, 0, 0], [0, 2, 0], [0, 0, 0]]) == 1


@pytest.mark.parametrize(
    ("p", "message"),
    [
        ([1, np.nan], r"p\[1\] is nan"),
        ([1, -1], "negative"),
        ([0, 0], "no mass"),
        ([1, 1, 1], "must match"),
        ("ab", "numbers"),
    ],
)
def test_bad_input_names_its_cause(p, message):
    with pytest.raises(fb.InputError, match=message):
        fb.kl_divergence(p, [1, 1])
