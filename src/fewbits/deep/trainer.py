"""The training loop: iterate, log, stop on a loss that is not finite, and checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from fewbits.arrays import Seed, as_count, conditional
from fewbits.deep.agent import Agent
from fewbits.deep.checkpoint import Checkpoint, History
from fewbits.deep.experience import Demonstrations
from fewbits.deep.iteration import Log, State, initial_state, iterate, stack
from fewbits.deep.levels import distinct
from fewbits.deep.pathologies import Probe
from fewbits.deep.rooms import Levels, as_tiles
from fewbits.deep.settings import (
    DEFAULT_BETA,
    DEFAULT_FRAMES,
    MAX_FRAMES,
    Method,
    Settings,
    beta_of,
    penalty_weight,
)
from fewbits.deep.tabular import expert_joint, tasks
from fewbits.errors import ConvergenceError, InputError
from fewbits.progress import Progress, silent

LOGGED_EVERY = 16
DEMONSTRATED_LEVELS = 4096


def train(
    levels: Levels,
    method: Method = "ibac-sni",
    beta: float = DEFAULT_BETA,
    frames: int = DEFAULT_FRAMES,
    *,
    rng: Seed = 0,
    settings: Settings | None = None,
    checkpoint: Path | str | None = None,
    progress: Progress = silent,
) -> Agent:
    """Minimise a learner's loss plus I(O;Z) / beta, where Z is the network's Gaussian code.

    Args:
        levels: What to train on, from `training_levels`.
        method: PPO with no bottleneck ("none"), with a noisy code ("ibac"), with selective noise
            injection ("ibac-sni"), or with a penalty on excess information ("ceb"); "q-learning";
            or "distill", which imitates the optimal expert.
        beta: A larger one keeps more bits. Infinity removes both the penalty and the noise.
        frames: How long to train, rounded down to whole iterations.
        rng: The seed of the weights and of all sampling.
        settings: The learner's other settings.
        checkpoint: A file to save to as training goes. If it exists, training continues from it,
            and gives the same weights as an unbroken run.
        progress: Told of the frames done.
    """
    return train_together(
        levels, method, [beta], [rng], frames,
        settings=settings, checkpoint=checkpoint, progress=progress,
    )[0]  # fmt: skip


def train_together(
    levels: Levels,
    method: Method,
    betas: Sequence[float],
    seeds: Sequence[Seed],
    frames: int = DEFAULT_FRAMES,
    *,
    settings: Settings | None = None,
    checkpoint: Path | str | None = None,
    progress: Progress = silent,
) -> list[Agent]:
    """`train` for each pair of a beta and a seed, in one vectorised program, as suits a GPU."""
    settings = settings or Settings()
    if not isinstance(levels, Levels) or levels.size == 0:
        raise InputError("levels must hold at least one level; draw them with deep.training_levels")
    if len(betas) != len(seeds) or len(betas) == 0:
        raise InputError(f"give one seed for each beta, not {len(seeds)} for {len(betas)}")
    total = as_count(frames, "frames", low=settings.rollout, high=MAX_FRAMES) // settings.rollout
    weights = [penalty_weight(method, beta) for beta in betas]
    runs = zip(weights, seeds, strict=True)
    states = stack([initial_state(weight, seed, levels, settings) for weight, seed in runs])
    history: History = []
    store = None
    if checkpoint is not None:
        store = Checkpoint(checkpoint, (states, levels, method, repr(settings)))
        states, history = store.restore(states)
    if (done := int(states.iteration[0])) > total:
        raise InputError(f"{checkpoint} is already at {done * settings.rollout:,} frames; ask more")
    source = jax.device_put(_demonstrations(levels) if method == "distill" else levels)
    probe = Probe(levels, settings.q_discount) if method == "q-learning" else None
    while done < total:
        progress("Training", done * settings.rollout, total * settings.rollout)
        count = min(LOGGED_EVERY - done % LOGGED_EVERY, total - done)
        states, rows = _advance(states, count, source, probe, method, settings)
        history, done = history + rows, done + count
        if store is not None:
            store.save(states, history, now=done == total)
    progress("Training", total * settings.rollout, total * settings.rollout)
    return _finished(_agents(states, method), betas, history, settings)


def _advance(
    states: State,
    count: int,
    source: Levels | Demonstrations,
    probe: Probe | None,
    method: Method,
    settings: Settings,
) -> tuple[State, History]:
    """Run some iterations, and sum them up in a row for each run."""
    logs = []
    for _ in range(count):
        before, (states, log) = states, iterate(states, source, method, settings)
        logs.append(log)
    means = Log(*np.mean(jax.device_get(logs), axis=0, dtype=float))
    frames = int(states.iteration[0]) * settings.rollout
    episodes = np.where(means.episodes > 0, means.episodes, np.nan)
    columns = {
        "frames": frames,
        "success": means.solved / episodes,
        "mean_return": means.reward / episodes,
        "loss": means.loss,
        "penalised_bits": np.where(np.asarray(states.weight) > 0, means.bits, np.nan),
        "beta": [beta_of(method, weight) for weight in states.weight.tolist()],
    }
    rows: History = pd.DataFrame(columns).to_dict("records")  # type: ignore[assignment]
    for run in np.flatnonzero(~(np.isfinite(means.loss + means.bits) & _finite(states)))[:1]:
        raise ConvergenceError(
            f"the loss of {method} at beta {rows[run]['beta']:g} stopped being finite within "
            f"{frames:,} frames; lower learning_rate (now {settings.learning_rate:g}) or raise beta"
        )
    if probe is not None:
        for row, *pair in zip(rows, _agents(before, method), _agents(states, method), strict=True):
            row |= probe.measure(*pair)
    return states, rows


def _finite(states: State) -> list[bool]:
    """The last update of an iteration shows in no loss, so the weights are checked too."""
    heads = np.asarray(states.network.to_heads.weights)
    return [bool(np.isfinite(run).all()) for run in heads]


def _agents(states: State, method: Method) -> list[Agent]:
    networks = jax.device_get(states.network)
    return [
        Agent(jax.tree.map(itemgetter(run), networks), method, beta_of(method, weight))
        for run, weight in enumerate(states.weight.tolist())
    ]


def _finished(
    agents: list[Agent], betas: Sequence[float], history: History, settings: Settings
) -> list[Agent]:
    """Give each agent its own rows, and its beta as asked for, not as single precision has it."""
    table = pd.DataFrame(history).astype({"frames": int})
    finished = []
    for run, (agent, asked) in enumerate(zip(agents, betas, strict=True)):
        own = table[run :: len(agents)].reset_index(drop=True)
        if settings.target_bits is None and math.isfinite(agent.beta):
            agent, own = replace(agent, beta=float(asked)), own.assign(beta=float(asked))
        finished.append(replace(agent, history=own))
    return finished


def _demonstrations(levels: Levels) -> Demonstrations:
    observations, joint = expert_joint(tasks(distinct(levels, DEMONSTRATED_LEVELS)))
    arrays = as_tiles(observations), conditional(joint), joint.sum(axis=1).cumsum()
    return Demonstrations(*jax.device_put(arrays))
