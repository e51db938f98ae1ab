"""The target side of a study: deploy every frozen policy on one task, and measure everything."""

from typing import Any

import numpy as np

from fewbits.arrays import conditional
from fewbits.information.measures import entropy, js_divergence
from fewbits.mdp import evaluate_unchecked, worst_return
from fewbits.mdp.planning import TIE, best_values
from fewbits.transfer import bounds
from fewbits.transfer.experts import Expert, play
from fewbits.transfer.footprint import Pool, locate
from fewbits.transfer.frozen import Frozen
from fewbits.transfer.noise import with_noise
from fewbits.transfer.task_metrics import Overlap

Columns = dict[str, Any]
"""Each value is one number for the target, or an array with one for each level."""


class Deployment:
    """The frozen policies, and their noise controls, evaluated exactly on one target."""

    def __init__(self, frozen: Frozen, expert: Expert) -> None:
        self.frozen, self.expert, self.task = frozen, expert, expert.task
        self.footprint = Pool([expert]).footprint
        self.overlap = Overlap.of(frozen.footprint, self.footprint)
        self.rows = locate(self.footprint.labels, frozen.rows)
        self.policies = frozen.policies.take(self.rows, axis=1)
        amounts = np.append(frozen.noise[~np.isnan(frozen.noise)], 0.0)
        noisy = with_noise(frozen.control[self.rows], amounts)
        self.played = play(expert.task, np.concatenate([self.policies, noisy]))
        self.outcomes = evaluate_unchecked(self.task, self.played, visits=len(self.policies))
        states, observations, mass = expert.sights
        visited = mass > 0
        self.mass, self.seen = mass[visited], observations[visited]
        self.wanted = expert.policy[states[visited]]
        self.source_policy = frozen.footprint.uncompressed[self.overlap.rows]
        self.source_regrets = expert.sight_costs(self.source_policy[None], expert.regrets)[0]

    def columns(self) -> Columns:
        """Every column that depends on the target."""
        columns = self._outcomes() | self._losses() | self._forecasts()
        columns |= self._distances() | self._through_codes()
        return columns | self._distortion_bounds(columns) | self._return_bounds(columns)

    def _outcomes(self) -> Columns:
        returns, controls = np.split(self.outcomes.expected_returns, [len(self.policies)])
        noise_score = np.full(len(returns), np.nan)
        noise_score[~np.isnan(self.frozen.noise)] = self.expert.score(controls[:-1])
        return {
            "target_return": returns,
            "target_score": self.expert.score(returns),
            "noise_score": noise_score,
            "uncompressed_score": self.expert.score(controls[-1]),
            "expert_return": self.expert.expected_return,
            "optimal_return": self.expert.optimal_return,
            "blind_return": self.expert.blind_return,
            "worst_return": worst_return(self.task),
        }

    def _losses(self) -> Columns:
        """Split 1 - score exactly, by the performance difference lemma, into three causes."""
        states, observations, _ = self.expert.sights
        known = self.overlap.source_mass[observations] > 0
        visits = self.outcomes.visits[:, states] / self.expert.headroom
        lost = visits * self.expert.sight_costs(self.policies, self.expert.regrets)
        conflict = visits @ (self.source_regrets * known)
        return {
            "lost_to_unseen": lost @ ~known,
            "lost_to_conflict": conflict,
            "lost_to_compression": lost @ known - conflict,
        }

    def _forecasts(self) -> Columns:
        """The score that the sources' actions would lose along the expert's own path."""
        expert, states = self.expert, self.expert.sights[0]
        costly = expert.regrets > TIE * np.abs(best_values(expert.q))[:, None]
        mistakes = np.bincount(
            states, expert.sight_costs(self.source_policy[None], costly.astype(np.float64))[0]
        )
        lost = expert.length * expert.occupancy[states] * self.source_regrets / expert.headroom
        return {
            "expected_regret": lost.sum(),
            # A mistake often leads back to the same choice, where a frozen policy makes it again.
            "repeated_regret": lost @ (1 / (1 - self.task.discount * mistakes[states])),
        }

    def _distances(self) -> Columns:
        divergence = self.mass @ js_divergence(self.wanted, self.source_policy[self.seen])
        return self.overlap.columns(self.frozen.ruler) | {"policy_divergence": divergence}

    def _through_codes(self) -> Columns:
        deployed = conditional(self.expert.actions_taken(self.policies))
        parts = [
            bank.latent_columns(self.footprint, self.rows, deployed[levels])
            | bank.distortion_columns(self.mass, self.wanted, self.rows[self.seen])
            for levels, bank in self.frozen.banks
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _distortion_bounds(self, known: Columns) -> Columns:
        distortion = self.frozen.columns["source_distortion"]
        shifted = bounds.shifted_distortion(self.overlap, distortion)
        expert_entropy = float(self.mass @ entropy(self.wanted))
        return {
            "shifted_distortion": shifted,
            "js_bound": bounds.js_bound(known["policy_divergence"], shifted),
            "kl_bound": bounds.kl_bound(self.overlap, distortion, expert_entropy),
            "paper_bound": bounds.paper_bound(self.overlap, distortion),
        }

    def _return_bounds(self, known: Columns) -> Columns:
        frozen, n_levels = self.frozen, len(self.policies)
        distortion = known["js_distortion"]
        if any(level.own_policy for level in frozen.levels):
            # A user's policy may stray further from the expert than its decoder does.
            strayed = js_divergence(self.wanted, self.policies[:, self.seen]) @ self.mass
            distortion = np.maximum(distortion, strayed)
        q = self.outcomes.q[:n_levels]
        twin = frozen.nearest_twin(self.expert)
        drift = twin_return = np.full(n_levels, np.nan)
        if twin is not None:
            source = frozen.experts[twin].task
            flows = self.outcomes.visits[..., None] * self.played[:n_levels]
            drift = bounds.drift_bound(source, self.task, frozen.values[twin], flows)
            twin_return = frozen.returns[twin]
        return {
            "regret_bound": bounds.regret_bound(self.task, self.expert.length, q, distortion),
            "drift_bound": drift,
            "drift_source": -1 if twin is None else twin,
            "drift_source_return": twin_return,
            "paper_return_bound": known["dynamics_distance"] / (1 - self.task.discount),
        }
