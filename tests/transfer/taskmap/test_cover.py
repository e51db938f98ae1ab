import itertools

import numpy as np
import pytest

from fewbits.errors import InputError
from fewbits.transfer import best_sources
from fewbits.transfer.taskmap import cover


def problems(count):
    rng = np.random.default_rng(0)
    for index in range(count):
        shape = (rng.integers(6, 14), rng.integers(1, 40))
        scores = 100 * rng.normal(size=shape) if index % 2 else rng.random(shape) < 0.3
        k = int(rng.integers(1, 6))
        sets = itertools.combinations(scores, k)
        yield scores, k, max(np.max(rows, axis=0).mean() for rows in sets)


def test_a_small_cover_is_the_best_of_all():
    for scores, k, best in problems(16):
        found = best_sources(scores, k)
        assert (found.method, len(set(found.sources))) == ("exact", k)
        assert scores[list(found.sources)].max(axis=0).mean() == pytest.approx(best)
        assert found.score == found.ceiling == pytest.approx(best)


def test_the_program_alone_finds_the_best():
    for scores, k, best in problems(6):
        assert scores[cover._solve_program(1.0 * scores, k)].max(0).mean() == pytest.approx(best)


def test_a_greedy_cover_says_so_and_its_ceiling_holds(monkeypatch):
    monkeypatch.setattr(cover, "MAX_PROGRAM_PAIRS", 0)
    methods = set()
    for scores, k, best in problems(16):
        found = best_sources(scores, k)
        assert found.score - 1e-6 <= best <= found.ceiling + 1e-6
        methods.add(found.method)
    assert methods == {"exact", "greedy"}


def test_the_best_single_source_need_not_be_in_the_best_pair():
    scores = [[0.6, 0.6], [1, 0], [0, 1]]
    assert best_sources(scores, 1).sources == (0,)
    assert best_sources(scores, 2).sources == (1, 2)
    assert best_sources(np.ones((3, 2)), 3).sources == (0, 1, 2)
    with pytest.raises(InputError, match="k must be a whole number from 1 to 3"):
        best_sources(scores, 4)
