"""The methods, and the trainer's settings. The defaults are those of Igl et al."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from fewbits.arrays import as_count, as_number
from fewbits.errors import InputError

Method = Literal["none", "ibac", "ibac-sni", "ceb", "q-learning", "distill"]
METHODS: tuple[Method, ...] = get_args(Method)

POLICY_GRADIENT = ("none", "ibac", "ibac-sni", "ceb")
ACTS_THROUGH_NOISE = ("ibac", "distill")
"""The methods that act on a sampled code. The others act on its mean."""

DEFAULT_BETA = 1e6
DEFAULT_FRAMES = 3_000_000
MAX_FRAMES = 10**11
EXPLORATION = 0.05
"""How often a trained Q-learning agent takes a random action."""

MAX_ROLLOUT = 2**18


@dataclass(frozen=True)
class Settings:
    """How to train. One iteration collects `envs * steps` frames and learns from them."""

    envs: int = 16
    steps: int = 128
    epochs: int = 4
    batch: int = 256
    learning_rate: float = 7e-4
    discount: float = 0.99
    trace_decay: float = 0.95
    """The lambda of generalised advantage estimation."""
    clip: float = 0.2
    entropy_weight: float = 0.01
    value_weight: float = 0.5
    gradient_norm: float = 0.5
    code_size: int = 64
    q_discount: float = 0.9
    q_trace_decay: float = 0.65
    exploration_frames: int = 1_000_000
    """Q-learning's chance of a random action falls from 1 to 0.05 over these frames."""
    target_bits: float | None = None
    """If set, beta tunes itself until the penalised quantity is this many bits."""

    def __post_init__(self) -> None:
        for name in ("envs", "steps", "batch", "exploration_frames"):
            as_count(getattr(self, name), name)
        as_count(self.epochs, "epochs", high=256)
        as_count(self.code_size, "code_size", high=1024)
        as_count(self.rollout, "envs * steps", high=MAX_ROLLOUT)
        for name in ("discount", "trace_decay", "q_trace_decay", "clip"):
            as_number(getattr(self, name), name, low=0, high=1)
        as_number(self.q_discount, "q_discount", low=0, high=0.9999)
        for name in ("learning_rate", "entropy_weight", "value_weight", "gradient_norm"):
            as_number(getattr(self, name), name, low=0)
        if self.target_bits is not None:
            as_number(self.target_bits, "target_bits", low=1e-3, high=1e4)
        if self.rollout % self.batch:
            raise InputError(f"batch ({self.batch}) must divide envs * steps ({self.rollout})")

    @property
    def rollout(self) -> int:
        """The frames of one iteration."""
        return self.envs * self.steps


def penalty_weight(method: Method, beta: float) -> float:
    """The loss's weight on the code's information in nats; 0 stands for no bottleneck.

    The rate costs 1 / beta. Excess information is rate minus relevance, so the conditional entropy
    bottleneck reaches the same trade-off with 1 / (beta - 1).
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    offset = 1 if method == "ceb" else 0
    if as_number(beta, "beta", low=0) <= offset:
        raise InputError(f"beta must be above {offset} for {method}, not {beta:g}")
    return 0.0 if method == "none" else 1 / (beta - offset)


def beta_of(method: Method, weight: float) -> float:
    """The inverse of `penalty_weight`."""
    return 1 / weight + (method == "ceb") if weight > 0 else math.inf
