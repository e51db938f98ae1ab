"""Capacity-limited planning: what a policy of so many bits can earn in a task."""

from fewbits.policies.planning import compress_policy, information_to_go, policy_frontier
from fewbits.policies.results import CompressedPolicy, Frontier

__all__ = [
    "CompressedPolicy",
    "Frontier",
    "compress_policy",
    "information_to_go",
    "policy_frontier",
]
