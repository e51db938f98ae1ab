"""Agents that draw one plan for each episode: PSRL, and VSRL."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, Ints, Seed, as_count, as_floats
from fewbits.errors import InputError
from fewbits.explore.checks import as_index, as_mask, as_rows, check_size
from fewbits.explore.distortions import q_distortion, value_distortion
from fewbits.explore.models import DirichletNormalGamma, ModelBelief, draw_models, observe_step
from fewbits.explore.saving import Saved, write
from fewbits.explore.streams import Stream, categorical, spawn
from fewbits.explore.target import MAX_SAMPLES, Budget, Target
from fewbits.jit import kernel
from fewbits.mdp.horizon import backward_induction


class EpisodicAgent(Saved):
    """Follows the optimal policy of one sampled MDP for a whole episode of `horizon` steps."""

    state: ClassVar[tuple[str, ...]] = ("stream", "q", "steps_left")
    compresses: ClassVar[bool] = False

    def __init__(
        self, posterior: DirichletNormalGamma, horizon: int, samples: int, rng: Seed
    ) -> None:
        if not isinstance(posterior, DirichletNormalGamma):
            raise InputError(f"posterior must be a DirichletNormalGamma, not {posterior!r}")
        self.posterior, self.horizon = posterior, as_count(horizon, "horizon")
        pairs = posterior.available.shape
        check_size("samples x states x actions x states", samples, *pairs, pairs[0])
        check_size("samples x horizon x states x actions", samples, self.horizon, *pairs)
        self.samples = samples
        self.stream = spawn(rng)
        self.q = np.zeros((self.horizon, *pairs))
        self.steps_left = 0
        self._allocate()

    def begin(self) -> Ints:
        """Start an episode with a new plan, and return its actions (horizon, states).

        `act` does this by itself every `horizon` steps. Call it after an episode that ended early.
        """
        self.q[...] = self.plan()
        self.steps_left = self.horizon
        return np.asarray(self.q.argmax(axis=2))

    def act(self, state: int, available: ArrayLike | None = None) -> int:
        """The plan's action for this step. `available` is True for each one that may be taken."""
        state = as_index(state, "state", self.posterior.states)
        allowed = self.posterior.available[state]
        if available is not None:
            allowed = as_mask(as_mask(available, len(allowed)) & allowed, len(allowed))
        if self.steps_left <= 0:
            self.begin()
        values = self.q[self.horizon - self.steps_left, state]
        self.steps_left -= 1
        return int(np.where(allowed, values, -np.inf).argmax())

    def update(self, state: Any, action: Any, reward: Any, next_state: Any) -> None:
        """Learn from one step or from a batch, in any order and after any delay.

        `next_state` is None where the episode ended early. If any step is invalid, nothing changes.
        """
        if not np.iterable(state):
            self.posterior.update(state, action, reward, next_state)
            return
        rows = as_rows(state=state, action=action, reward=reward, next_state=next_state)
        for step in [self.posterior.checked(*row, at=at) for at, row in rows]:  # type: ignore[misc]
            observe_step(self.posterior.belief, *step)

    def save(self, path: Path | str) -> None:
        """Write the agent to a .json or .npz file, from which `load` continues identically."""
        write(path, self, self.posterior)

    def fork(self, stream: Stream) -> Self:
        """An independent copy with its own stream."""
        clone = self.twin()
        clone.posterior, clone.stream = self.posterior.twin(), stream
        clone._allocate()
        return clone

    def plan(self) -> Floats:
        """The action values (horizon, states, actions) of the next MDP to act on."""
        _draw_and_plan(self.posterior.belief, self.stream, *self._models)
        return self._models[2][self._select()]  # type: ignore[no-any-return]

    def _select(self) -> int:
        return 0

    def _allocate(self) -> None:
        """Room for the sampled MDPs: their moves, rewards, action values and state values."""
        counts = self.posterior.counts
        shapes = counts.shape, counts.shape[:2], self.q.shape, (self.horizon + 1, len(counts))
        self._models = [np.empty((self.samples, *shape)) for shape in shapes]

    def __repr__(self) -> str:
        return self.describe(repr(self.posterior))


class Psrl(EpisodicAgent):
    """Posterior sampling: in each episode, act optimally in one MDP drawn from the posterior.

    Args:
        posterior: Updated in place.
        horizon: The steps in an episode. Rewards are summed, not discounted.
        rng: The seed of the agent's choices.
    """

    def __init__(self, posterior: DirichletNormalGamma, horizon: int, *, rng: Seed = None) -> None:
        super().__init__(posterior, horizon, 1, rng)

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"horizon": self.horizon}


class Vsrl(EpisodicAgent):
    """Value-equivalent sampling: PSRL on a lossy compression of the MDP.

    Each episode draws `samples` MDPs, finds the channel from them to themselves that minimises
    I(M; M') + beta * E d(M, M'), sends a random one through it, and acts optimally in the result.
    Give one of `beta`, `distortion` and `rate`. At `distortion=0` this is PSRL.

    Args:
        beta: The price of distortion. A larger beta keeps more bits.
        distortion: The most expected distortion to accept, in squared units of return.
        rate: The most bits to keep.
        measure: "q" compares optimal action values; "value" compares Bellman backups.
        values: (n, S), the value functions that "value" backs up. The default is the samples'
            optimal ones, at every step.
        samples: How many MDPs to draw. The rate cannot exceed its base-2 logarithm.
    """

    state = (*EpisodicAgent.state, "guess")
    compresses = True

    def __init__(
        self,
        posterior: DirichletNormalGamma,
        horizon: int,
        *,
        beta: float | None = None,
        distortion: float | None = None,
        rate: float | None = None,
        measure: str = "q",
        values: ArrayLike | None = None,
        samples: int = 32,
        rng: Seed = None,
    ) -> None:
        super().__init__(posterior, horizon, as_count(samples, "samples", high=MAX_SAMPLES), rng)
        self.budget = Budget.checked(beta, distortion, rate)
        if self.budget == Budget():
            raise InputError("Vsrl needs one of beta, distortion and rate; distortion=0 is PSRL")
        if measure not in ("q", "value"):
            raise InputError(f"measure must be 'q' or 'value', not {measure!r}")
        self.measure = measure
        self.values = None if values is None else as_floats(values, "values", ndim=2).copy()
        if self.values is not None and (measure, self.values.shape[1]) != (
            "value",
            posterior.states,
        ):
            raise InputError(f"values needs measure='value' and shape (n, {posterior.states})")
        self.target: Target | None = None
        self.guess = 0.0

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        own = {"measure": self.measure, "values": self.values, "samples": self.samples}
        return {"horizon": self.horizon} | self.budget._asdict() | own

    def _select(self) -> int:
        moves, rewards, q, values = self._models
        if self.measure == "q":
            distortions = q_distortion(q)
        else:
            backed_up = values[:, 1:] if self.values is None else self.values[None]
            distortions = value_distortion(moves, rewards, backed_up)
        self.target = self.budget.solve(distortions, np.zeros(self.samples), self.guess)
        self.guess = self.target.guess
        # The samples are exchangeable, so the first is as random as any.
        return categorical(self.stream, self.target.channel[0])


@kernel
def _draw_and_plan(
    belief: ModelBelief, stream: Stream, moves: Floats, rewards: Floats, q: Floats, values: Floats
) -> None:
    draw_models(belief, stream, moves, rewards)
    for sample in range(len(moves)):
        backward_induction(moves[sample], rewards[sample], q[sample], values[sample])
