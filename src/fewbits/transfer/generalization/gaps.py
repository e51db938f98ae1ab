"""The measured gap between training and true loss, beside the heuristic and the bound."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewbits.information.measures import LN2
from fewbits.transfer.generalization.bound import bound_of
from fewbits.transfer.generalization.learning import learn
from fewbits.transfer.generalization.population import Setting


@dataclass(frozen=True)
class Samples:
    """Some repeats of a sample of one size. Each has its own stream, whatever else is run."""

    key: tuple[int, ...]
    draws: int
    repeats: range

    def rng(self, repeat: int) -> np.random.Generator:
        """The stream of one repeat."""
        return np.random.default_rng([*self.key, self.draws, repeat])


def paper_heuristic(rate: float, draws: int) -> float:
    """The paper's Proposition 2, sqrt(2 I / n), for a rate in bits. It is not a bound."""
    return math.sqrt(2 * rate * LN2 / draws)


def measure_gaps(setting: Setting, levels: int, delta: float, samples: Samples) -> pd.DataFrame:
    """A row for each repeat and level."""
    source, target, draws = setting.source, setting.target, samples.draws
    rows = []
    for repeat in samples.repeats:
        counts, regrets = source.draw(draws, samples.rng(repeat))
        seen = counts.any(axis=1)
        for level, learned in enumerate(learn(counts, levels, setting.prior)):
            policy, fit = learned.policy, learned.fit
            empirical = setting.loss(policy, regrets)
            bound = bound_of(empirical, policy[seen], setting.prior, draws, delta)
            loss, target_loss = (setting.loss(policy, side.regrets) for side in (source, target))
            source_rate, source_excess = learned.information(source.joint)
            target_rate, target_excess = learned.information(target.joint)
            heuristic = paper_heuristic(source_rate, draws)
            rows.append(
                {
                    "draws": draws,
                    "repeat": repeat,
                    "level": level,
                    "beta": fit.beta,
                    "rate": fit.rate,
                    "excess": fit.excess,
                    "source_rate": source_rate,
                    "source_excess": source_excess,
                    "target_rate": target_rate,
                    "target_excess": target_excess,
                    "unseen_mass": source.joint[~seen].sum(),
                    "empirical_loss": empirical,
                    "source_loss": loss,
                    "target_loss": target_loss,
                    "gap": abs(loss - empirical),
                    "target_gap": abs(target_loss - empirical),
                    "heuristic": heuristic,
                    "heuristic_holds": abs(loss - empirical) <= heuristic,
                    "divergence": bound.divergence,
                    "loss_low": bound.low,
                    "loss_high": bound.high,
                    "gap_bound": bound.gap,
                    "bound_holds": bound.low <= loss <= bound.high,
                    "vacuous": bound.high >= setting.worst_loss,
                    "beats_prior": bound.high < setting.prior_loss,
                }
            )
    return pd.DataFrame(rows)
