"""How time and memory grow with the rows of a problem."""

import time
import tracemalloc

from benchmarks.harness import Row


def growth(problem, make, solve, rows=100_000):
    """Solve at a quarter of the rows, then at all of them."""
    solve(make(2000))
    (quarter, light), (seconds, heavy) = (_cost(solve, make(n)) for n in (rows // 4, rows))
    note = (
        f"{heavy / 1e6:,.0f} MB; 4x the rows take {seconds / quarter:.1f}x the time "
        f"and {heavy / light:.1f}x the memory"
    )
    return Row(problem, seconds, note=note)


def _cost(solve, inputs):
    tracemalloc.start()
    start = time.perf_counter()
    solve(inputs)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak
