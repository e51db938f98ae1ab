"""How well a policy learned from n demonstrations generalises, and what its information tells."""

from fewbits.transfer.generalization.bound import Bound, pac_bayes
from fewbits.transfer.generalization.claim import excess_claim
from fewbits.transfer.generalization.experiment import Generalization, generalize
from fewbits.transfer.generalization.selection import Selection, select_policy

__all__ = [
    "Bound",
    "Generalization",
    "Selection",
    "excess_claim",
    "generalize",
    "pac_bayes",
    "select_policy",
]
