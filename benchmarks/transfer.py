"""Studies on the default ladder of 7 x 7 rooms, with 100 sources and 16 levels unless stated.

The plain loop takes the solved levels as given, evaluates each policy with SciPy's sparse LU, and
computes 13 main columns with vectorised NumPy; fewbits solves the levels too, and computes every
column. The loop runs on one target in ten, and its time on those is multiplied by ten.
"""

import resource

import numpy as np
import pandas as pd

import fewbits as fb
from benchmarks.baselines import plain_study
from benchmarks.harness import Row, timed


def measure():
    fb.transfer.study(*fb.envs.ladder(sources=4, targets=4, rng=0), levels=3)
    yield _against_a_loop("1,000 targets x 16 levels", 10, targets=1000, rng=11)
    yield _against_a_loop(
        "200 targets of 20 x 20, 20 sources", None, sources=20, targets=200, size=20, rng=12
    )
    for count in (100, 10_000):
        tasks = fb.envs.ladder(targets=count, rng=13)
        seconds, _ = timed(lambda tasks=tasks: fb.transfer.study(*tasks), warm_up=False)
        yield Row(f"{count:,} targets x 16 levels", seconds)
    tasks = fb.envs.ladder(sources=500, targets=500, rng=14)
    seconds, _ = timed(lambda: fb.transfer.screen(*tasks), warm_up=False)
    yield Row("Screening 500 targets against 500 pooled sources", seconds, within=60)


def _against_a_loop(problem, speedup, **ladder):
    sources, targets = fb.envs.ladder(**ladder)
    ours, study = timed(lambda: fb.transfer.study(sources, targets), warm_up=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    levels = study.levels
    setup, source = timed(
        lambda: plain_study.prepare(sources, study.observations, levels), warm_up=False
    )
    tenth, rows = timed(
        lambda: [plain_study.measure(source, task, levels) for task in targets[::10]], warm_up=False
    )
    plain = pd.DataFrame([row for target in rows for row in target])
    table = study.table.loc[study.table["target"] % 10 == 0, plain.columns]
    np.testing.assert_allclose(plain, table, atol=1e-7)
    note = f"agree to 1e-7; {peak:.0f} MB at most"
    return Row(problem, ours, "plain loop", setup + 10 * tenth, speedup, note=note)
