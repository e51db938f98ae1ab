"""Zero-shot transfer through an information bottleneck."""

from fewbits.transfer.envelopes import calibrated_envelope, envelope
from fewbits.transfer.generalization import (
    Generalization,
    excess_claim,
    generalize,
    pac_bayes,
    select_policy,
)
from fewbits.transfer.intervals import Estimate
from fewbits.transfer.levels import Encoder, Level
from fewbits.transfer.ranking import rank_metrics
from fewbits.transfer.recommendation import Recommendation, recommend
from fewbits.transfer.rollouts import collect_episodes, estimate, read_episodes
from fewbits.transfer.screening import Screening, screen
from fewbits.transfer.studies import Study, study
from fewbits.transfer.taskmap import TaskMap, best_sources, map_tasks

__all__ = [
    "Encoder",
    "Estimate",
    "Generalization",
    "Level",
    "Recommendation",
    "Screening",
    "Study",
    "TaskMap",
    "best_sources",
    "calibrated_envelope",
    "collect_episodes",
    "envelope",
    "estimate",
    "excess_claim",
    "generalize",
    "map_tasks",
    "pac_bayes",
    "rank_metrics",
    "read_episodes",
    "recommend",
    "screen",
    "select_policy",
    "study",
]
