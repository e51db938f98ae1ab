"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import integrate, special

from fewbits.arrays import Floats, as_floats
from fewbits.errors import ConvergenceError

TOLERANCE = 1e-10
MAX_STEPS = 1_000_000


@dataclass(frozen=True, repr=False)
class Selection:
    """How common each model is in the population.

    Attributes:
        counts: The Dirichlet posterior over model frequencies, from a prior of 1 each.
        exceedance: The probability that each model is the most common.
        omnibus_risk: The probability that all models are equally common.
        protected_exceedance: `exceedance`, allowing for that risk.
        assignments: (subjects, models), the probability that each subject follows each model.
    """

    models: tuple[str, ...]
    bic: Floats
    counts: Floats
    exceedance: Floats
    omnibus_risk: float
    protected_exceedance: Floats
    assignments: Floats

    def to_frame(self) -> pd.DataFrame:
        """One row for each model."""
        totals = self.bic.sum(axis=0)
        return pd.DataFrame(
            {
                "model": self.models,
                "bic_above_best": totals - totals.min(),
                "best_for": np.bincount(self.bic.argmin(axis=1), minlength=len(self.models)),
                "count": self.counts,
                "frequency": self.counts / self.counts.sum(),
                "exceedance": self.exceedance,
                "protected_exceedance": self.protected_exceedance,
            }
        )

    def __repr__(self) -> str:
        best = self.protected_exceedance.argmax()
        return (
            f"Selection({self.models[best]} of {len(self.models)} models, "
            f"protected exceedance {self.protected_exceedance[best]:.3f})"
        )


def select_models(bic: pd.DataFrame | ArrayLike) -> Selection:
    """Infer model frequencies from BIC (subjects, models), taking -BIC / 2 as the log evidence.

    A DataFrame's columns name the models, and a column called subject is ignored.
    """
    if isinstance(bic, pd.DataFrame):
        bic = bic[[column for column in bic if str(column).casefold() != "subject"]]
    scores = as_floats(bic, "bic", ndim=2)
    names = bic.columns if isinstance(bic, pd.DataFrame) else range(1, scores.shape[1] + 1)
    evidence = (scores.min(axis=1, keepdims=True) - scores) / 2
    counts, assignments = _posterior(evidence)
    exceedance, risk = _exceedance(counts), _omnibus_risk(evidence, counts, assignments)
    protected = (1 - risk) * exceedance + risk / len(counts)
    return Selection(
        tuple(map(str, names)), scores, counts, exceedance, risk, protected, assignments
    )


def _posterior(evidence: Floats) -> tuple[Floats, Floats]:
    counts = np.ones(evidence.shape[1])
    for _ in range(MAX_STEPS):
        assignments = special.softmax(evidence + special.digamma(counts), axis=1)
        previous, counts = counts, 1 + assignments.sum(axis=0)
        if (change := np.abs(counts - previous).max()) < TOLERANCE * len(evidence):
            return counts, assignments
    raise ConvergenceError(f"model counts still move by {change:.1e}; drop near-identical models")


def _exceedance(counts: Floats) -> Floats:
    """A Dirichlet draw is normalised gamma draws, so the largest is a one-dimensional integral."""
    others = ~np.eye(len(counts), dtype=bool)

    def beats_the_rest(quantile: float) -> Floats:
        draws = special.gammaincinv(counts, quantile)
        return np.asarray(special.gammainc(counts, draws[:, None]).prod(axis=1, where=others))

    return np.asarray(integrate.quad_vec(beats_the_rest, 0.0, 1.0, epsabs=1e-9)[0])


def _omnibus_risk(evidence: Floats, counts: Floats, assignments: Floats) -> float:
    """Compare the free energy of unequal frequencies with the evidence for equal ones."""
    models = len(counts)
    equal = (special.logsumexp(evidence, axis=1) - np.log(models)).sum()
    unequal = (
        (assignments * evidence + special.entr(assignments)).sum()
        + special.gammaln(counts).sum()
        - special.gammaln(counts.sum())
        + special.gammaln(models)
    )
    return float(special.expit(equal - unequal))
