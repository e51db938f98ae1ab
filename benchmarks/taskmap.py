"""All pairs of 500 room tasks: the exact score, action_js, density_ratio and dynamics_distance.

The baseline measures one pair at a time with the library's own policy evaluation and metrics, given
solved experts for free. It is timed on 10 of the 500 rows and scaled up, and the run checks that
those rows agree. The cover is compared with the whole integer program in `scipy.optimize.milp`.
"""

import numpy as np

from benchmarks.harness import Row, timed, timed_command
from fewbits import envs
from fewbits.mdp import evaluate
from fewbits.transfer import best_sources, map_tasks
from fewbits.transfer.experts import expert_of
from fewbits.transfer.ground import Ruler
from fewbits.transfer.task_metrics import Overlap
from fewbits.transfer.taskmap.cover import _solve_program
from fewbits.transfer.taskmap.pairs import trained_on

TASKS, ROWS = 500, 10


def measure():
    tasks = envs.rooms(TASKS)
    map_tasks(tasks[:2])
    ours, found = timed(lambda: map_tasks(tasks), warm_up=False)
    trained = [trained_on([expert_of(task)], None) for task in tasks]
    theirs, rows = timed(lambda: [_one_by_one(t, trained) for t in trained[:ROWS]], warm_up=False)
    for name, matrix in found.matrices.items():
        expected = [[pair[name] for pair in row] for row in rows]
        assert np.allclose(matrix[:ROWS], expected, equal_nan=True)
    theirs *= TASKS / ROWS
    yield Row("All pairs of 500 rooms", ours, "pair by pair", theirs, within=60, note="equal rows")
    scores = found.scores[:, ~np.isnan(found.scores[0])]
    yield _exact_cover(scores[:100, :100], 4)
    seconds, cover = timed(lambda: best_sources(scores, 8), warm_up=False)
    note = f"{cover.method}, within {cover.ceiling - cover.score:.3f} of the best"
    yield Row("Best 8 of 500 sources", seconds, note=note)
    for command in ("taskmap", "generalize"):
        seconds, megabytes = timed_command(command)
        yield Row(f"`fewbits {command}`", seconds, note=f"{megabytes:.0f} MB")


def _one_by_one(source, targets):
    footprint, row = source.footprint, []
    ruler = Ruler(footprint.dynamics, footprint.values, footprint.discount)
    for target in targets:
        overlap, (expert,) = Overlap.of(footprint, target.footprint), target.experts
        policy = expert.play(source.policy[None, overlap.rows])[0]
        score = expert.score(evaluate(expert.task, policy).expected_return)
        row.append(overlap.columns(ruler) | {"score": score})
    return row


def _exact_cover(scores, k):
    ours, cover = timed(lambda: best_sources(scores, k))
    theirs, chosen = timed(lambda: _solve_program(scores, k), warm_up=False)
    assert np.isclose(scores[chosen].max(axis=0).mean(), cover.score)
    return Row(f"Best {k} of {len(scores)} sources", ours, "milp", theirs, note=cover.method)
