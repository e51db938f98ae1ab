"""PPO on one-room levels, on one core: 16 environments, 128 steps, 4 epochs of batches of 256.

The peer is stable-baselines3 on Farama's MiniGrid, with the same network and settings. It has no
bottleneck, so the first row compares like with like, and in the second only fewbits has one.
Each is timed on a few iterations after a warm-up, and scaled to 100,000 frames. The last row is the
whole command, with compiling, the exact tests and the report; the peer's time there is
scaled from the first row and counts only training.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import Row, timed, timed_command

SCALED_TO = 100_000
PEER = "stable-baselines3"


def measure():
    os.environ["JAX_PLATFORMS"] = "cpu"
    if hasattr(
        os, "sched_setaffinity"
    ):  # XLA sizes its thread pool from the cores that it may use.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    from benchmarks.baselines.sb3_ppo import learner
    from fewbits import deep

    settings, levels = deep.Settings(), deep.training_levels()
    peer, frames = learner(settings), 2 * settings.rollout
    theirs = timed(partial(peer.learn, frames, reset_num_timesteps=False), budget=6)[0] / frames
    for method in ("none", "ibac-sni"):
        frames = 32 * settings.rollout
        seconds, agent = timed(partial(deep.train, levels, method, frames=frames), budget=8)
        _check_same_size(agent.network, peer.policy)
        note = f"{frames / seconds:,.0f} frames a second against {1 / theirs:,.0f}"
        problem = f"{SCALED_TO:,} frames, method {method}"
        yield Row(
            problem, SCALED_TO * seconds / frames, PEER, SCALED_TO * theirs, speedup=8, note=note
        )
    yield _whole_command(1_000_000, theirs)


def _check_same_size(network, policy):
    layers = [*network.convolutions, network.to_mean, network.to_heads]
    ours = sum(layer.weights.size + layer.bias.size for layer in layers)
    assert ours == sum(weights.numel() for weights in policy.parameters())


def _whole_command(frames, theirs):
    with tempfile.TemporaryDirectory() as out:
        seconds, megabytes = timed_command("train", "--frames", frames, "--out", out)
        solved = pd.read_csv(Path(out) / "results.csv", index_col="family")["success"]["one-room"]
    note = f"solves {solved:.1%} of unseen one-room levels; {megabytes:,.0f} MB"
    return Row(f"`fewbits train --frames {frames}`", seconds, PEER, frames * theirs, note=note)
