"""Zero-shot transfer through an information bottleneck."""

from fewbits.transfer.envelopes import calibrated_envelope, envelope
from fewbits.transfer.intervals import Estimate
from fewbits.transfer.levels import Encoder, Level
from fewbits.transfer.ranking import rank_metrics
from fewbits.transfer.recommendation import Recommendation, recommend
from fewbits.transfer.screening import Screening, screen
from fewbits.transfer.studies import Study, study

__all__ = [
    "Encoder",
    "Estimate",
    "Level",
    "Recommendation",
    "Screening",
    "Study",
    "calibrated_envelope",
    "envelope",
    "rank_metrics",
    "recommend",
    "screen",
    "study",
]
