"""Many runs of an episodic agent, on transitions and rewards that are the same for every agent."""

from collections.abc import Sequence

import numpy as np

from fewbits.arrays import Floats, Seed, as_count, as_number
from fewbits.errors import InputError
from fewbits.explore.checks import LARGEST, check_size
from fewbits.explore.episodic import EpisodicAgent, Vsrl
from fewbits.explore.models import DirichletNormalGamma, ModelBelief, observe_step
from fewbits.explore.simulation import Learning
from fewbits.explore.streams import Stream, categorical, normal, spawn, split
from fewbits.jit import kernel
from fewbits.mdp.horizon import solve_finite
from fewbits.mdp.model import MDP, as_mdp
from fewbits.progress import Progress, silent

World = tuple[Floats, Floats, Floats, float]
"""(moves (S, A, S + 1) whose last outcome is an early end, mean rewards, start, noise)."""


def simulate_episodes(
    agent: EpisodicAgent,
    tasks: MDP | Sequence[MDP],
    episodes: int,
    *,
    noise: float = 0.0,
    rng: Seed = None,
    progress: Progress = silent,
) -> Learning:
    """Run a copy of the agent on each task, and measure its regret. The agent is not changed.

    An episode's regret is the optimal return over the agent's horizon, less the exact expected
    return of the policy played. The tasks' discounts are ignored.

    Args:
        agent: Each run starts from what it now believes.
        tasks: One for each run; `[task] * 100` repeats one.
        episodes: The length of a run.
        noise: The standard deviation of a reward about the task's expected reward.
        rng: Seeds the agent's choices and the task's. With one seed, the n-th use of an action in
            a state has the same outcome for every agent.
        progress: Told of each finished run.
    """
    if not isinstance(agent, EpisodicAgent):
        raise InputError(f"agent must be Psrl(...) or Vsrl(...), not {agent!r}")
    tasks = tasks if isinstance(tasks, Sequence) else [tasks]
    shape = as_count(len(tasks), "the number of tasks"), as_count(episodes, "episodes")
    check_size("runs x episodes", *shape)
    noise = as_number(noise, "noise", low=0, high=LARGEST)
    regret, rewards, rate, distortion = np.empty((4, *shape))
    for run, (own, nature) in enumerate(spawn(rng, len(tasks), 2)):
        if run == 0 or tasks[run] is not tasks[run - 1]:
            world = _as_world(tasks[run], agent.posterior, noise, f"tasks[{run}]")
            best = solve_finite(tasks[run].replace(discount=1.0), agent.horizon).expected_return
        learner, streams = agent.fork(own), split(nature, world[1].size + 1)
        belief = learner.posterior.belief
        for episode in range(episodes):
            expected, rewards[run, episode] = _play(world, learner.plan(), belief, streams)
            regret[run, episode] = best - expected
            if isinstance(learner, Vsrl) and learner.target is not None:
                rate[run, episode] = learner.target.rate
                distortion[run, episode] = learner.target.distortion
        progress("Simulating", run + 1, len(tasks))
    # An optimal policy can come out a rounding error above the optimum.
    regret = np.cumsum(regret.clip(0), axis=1)
    if agent.compresses:
        return Learning(regret, rewards, rate, distortion)
    return Learning(regret, rewards, None, None)


def _as_world(task: MDP, posterior: DirichletNormalGamma, noise: float, name: str) -> World:
    if not np.array_equal(as_mdp(task, name).available, posterior.available):
        raise InputError(
            f"{name} is {task!r}, whose states or available actions are not those of "
            f"{posterior!r}; build the posterior with DirichletNormalGamma.for_task"
        )
    moves = np.column_stack([task.transitions.toarray(), task.ends.ravel()])
    moves = np.ascontiguousarray(moves).reshape(posterior.counts.shape)
    ruled_out = (moves > 0) & (posterior.counts == 0) & task.available[..., None]
    for state, action, outcome in np.argwhere(ruled_out)[:1]:
        event = "end" if outcome == task.n_states else f"reach state {outcome}"
        raise InputError(
            f"{name} can {event} after action {action} in state {state}, which the prior rules "
            "out; build the posterior with DirichletNormalGamma.for_task"
        )
    return moves, task.rewards.copy(), task.start.copy(), noise


@kernel
def _play(world: World, q: Floats, belief: ModelBelief, streams: Stream) -> tuple[float, float]:
    """Follow a plan for one episode and learn from it. Return its expected and actual returns."""
    moves, rewards, start, noise = world
    horizon, states, actions = q.shape
    state, earned = categorical(streams[-1], start), 0.0
    for step in range(horizon):
        action = _greedy(q, step, state)
        stream = streams[state * actions + action]
        reward = rewards[state, action] + (noise * normal(stream) if noise > 0 else 0.0)
        outcome = categorical(stream, moves[state, action])
        observe_step(belief, state, action, reward, outcome)
        state, earned = outcome, earned + reward
        if state == states:
            break
    return _expected_return(world, q), earned


@kernel
def _expected_return(world: World, q: Floats) -> float:
    moves, rewards, start, _ = world
    horizon, states, _ = q.shape
    chances, total = np.zeros((horizon + 1, states)), 0.0
    for step in range(horizon):
        for state in range(states):
            chance = start[state] if step == 0 else chances[step, state]
            if chance > 0:
                action = _greedy(q, step, state)
                total += chance * rewards[state, action]
                for other in range(states):
                    chances[step + 1, other] += chance * moves[state, action, other]
    return total


@kernel
def _greedy(q: Floats, step: int, state: int) -> int:
    best = 0
    for action in range(1, q.shape[2]):
        if q[step, state, action] > q[step, state, best]:
            best = action
    return best
