"""Frames a second of IBAC-SNI on JAX's default device, with many seeds in one program.

Run it with `python -m benchmarks.accelerator`. The rate leaves out compilation.
"""

import time

import jax
import numpy as np

from fewbits import deep

FRAMES = 1_000_000


def report(seeds, levels):
    marks = []

    def note_time(stage, done, total):
        if done:
            marks.append((time.perf_counter(), done / total))

    agents = deep.train_together(
        levels, "ibac-sni", [1e6] * seeds, range(seeds), FRAMES, progress=note_time
    )
    seconds, share = np.subtract(marks[-1], marks[0])
    unseen = deep.held_out_levels(levels)["one-room"]
    solved = [deep.success(unseen, agent.policy)["success"].mean() for agent in agents[:8]]
    print(
        f"{seeds} seeds: {seeds * FRAMES * share / seconds:,.0f} frames a second; the first "
        f"{len(solved)} solve {min(solved):.1%} to {max(solved):.1%} of unseen one-room levels",
        flush=True,
    )


if __name__ == "__main__":
    print(jax.devices()[0].device_kind, "with JAX", jax.__version__, flush=True)
    for count in (1, 16, 64):
        report(count, deep.training_levels())
