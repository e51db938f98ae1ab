"""Participants against the reward-complexity frontier, and models of their choices."""

from fewbits.behavior.analysis import Analysis, analyze
from fewbits.behavior.example import example_trials
from fewbits.behavior.fitting import Fits, fit
from fewbits.behavior.models import MODELS
from fewbits.behavior.reading import Reading, read_trials
from fewbits.behavior.recovery import Recovery, recover
from fewbits.behavior.selection import Selection, select_models
from fewbits.behavior.subjects import log_likelihood, simulate
from fewbits.behavior.trials import Trials

__all__ = [
    "MODELS",
    "Analysis",
    "Fits",
    "Reading",
    "Recovery",
    "Selection",
    "Trials",
    "analyze",
    "example_trials",
    "fit",
    "log_likelihood",
    "read_trials",
    "recover",
    "select_models",
    "simulate",
]
