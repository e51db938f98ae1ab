"""Where demonstrations come from: the pooled experts, with the loss of each action."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from fewbits.arrays import Floats
from fewbits.errors import InputError
from fewbits.transfer.experts import Expert
from fewbits.transfer.footprint import locate


class Population:
    """A draw is a task, a state by its expert's occupancy, an observation, and the expert's action.

    Attributes:
        experts: The tasks, which have equal weight.
        rows: For each task, the row of each of its observations.
        span: The largest negative advantage V*(s) - Q*(s, a) that a draw can have.
        joint: (O, A), the chance of each observation and demonstrated action.
        regrets: (O, A), each action's negative advantage, times the observation's chance.
    """

    def __init__(self, experts: Sequence[Expert], rows: Mapping[Hashable, int]) -> None:
        self.experts = experts
        self.rows = [locate(expert.task.emission.labels, rows) for expert in experts]
        parts = []
        for expert, own_rows in zip(experts, self.rows, strict=True):
            states, shown, mass = expert.sights
            states, shown, mass = states[mass > 0], shown[mass > 0], mass[mass > 0]
            chances = mass[:, None] * expert.policy[states] / len(experts)
            parts.append((own_rows[shown], chances, expert.regrets[states]))
        self._shown, self._chances, self._regrets = map(np.concatenate, zip(*parts, strict=True))
        self._n_rows = len(rows)
        self.span = float(self._regrets.max())
        self.joint, self.regrets = self._by_observation(self._chances)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The counts (O, A) of independent draws, and their own estimate of `regrets`."""
        possible = self._chances > 0
        drawn = np.zeros(possible.shape)
        drawn[possible] = rng.multinomial(count, self._chances[possible] / self._chances.sum())
        counts, regrets = self._by_observation(drawn)
        return counts, regrets / count

    def _by_observation(self, weights: Floats) -> tuple[Floats, Floats]:
        joint, regrets = np.zeros((2, self._n_rows, weights.shape[1]))
        np.add.at(joint, self._shown, weights)
        np.add.at(regrets, self._shown, weights.sum(axis=1, keepdims=True) * self._regrets)
        return joint, regrets


class Setting:
    """Sources and targets on one list of observations, with the prior and the scale of the loss."""

    def __init__(self, sources: Sequence[Expert], targets: Sequence[Expert]) -> None:
        shown = (o for expert in (*sources, *targets) for o in expert.task.emission.labels)
        self.observations = list(dict.fromkeys(shown))
        rows = {observation: row for row, observation in enumerate(self.observations)}
        self.source, self.target = Population(sources, rows), Population(targets, rows)
        if self.source.span == 0:
            raise InputError("every action is optimal in the sources, so there is no loss to learn")
        n_actions = sources[0].task.n_actions
        self.prior = np.full(n_actions, 1 / n_actions)

    def loss(self, policy: Floats, regrets: Floats) -> float:
        """A policy's mean negative advantage, in units of the sources' span."""
        return float(np.vdot(policy, regrets)) / self.source.span

    @property
    def prior_loss(self) -> float:
        """The prior's loss on the sources."""
        regrets = self.source.regrets
        return self.loss(np.broadcast_to(self.prior, regrets.shape), regrets)

    @property
    def worst_loss(self) -> float:
        """The largest loss that any policy has on the sources."""
        return float(self.source.regrets.max(axis=1).sum()) / self.source.span
