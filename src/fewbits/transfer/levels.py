"""A compression level: a frozen encoder, its decoder, and the policy that they make."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_stochastic, conditional
from fewbits.errors import InputError
from fewbits.transfer.footprint import Footprint

OnObservations = Callable[[list[Hashable]], ArrayLike] | Mapping[Any, ArrayLike] | pd.DataFrame
"""Rows of probabilities: a function of a list of observations, a dict, or an indexed DataFrame."""


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """Your own encoder, for a study to measure in place of the bottleneck's.

    Attributes:
        encode: p(z | o). A function is called once, with every observation of the study, and
            returns (n, Z). A table may lack observations; they get the marginal code.
        decoder: (Z, A), q(a | z). The default is the source experts' action given the code.
        policy: The policy to deploy, in the form of `encode`, if it is not the decoder's mixture.
        beta: A label for the table's `beta` column.
    """

    encode: OnObservations
    decoder: ArrayLike | None = None
    policy: OnObservations | None = None
    beta: float = np.nan

    def __repr__(self) -> str:
        return f"Encoder(beta={self.beta:g})"


@dataclass(frozen=True, eq=False, repr=False)
class Level:
    """One frozen policy. Tables have a row for each known observation, then one for any other.

    Attributes:
        encoder: (O + 1, Z), p(z | o).
        decoder: (Z, A), q(a | z).
        policy: (O + 1, A), what is deployed.
        beta: The slope at which the level is optimal, or NaN.
        gap: A proved bound on its distance from the best encoder, in bits, or NaN.
        time_shared: Whether it mixes the two ends of a straight piece of the curve.
        own_policy: Whether the policy is a user's, and so not the decoder's mixture.
    """

    encoder: Floats
    decoder: Floats
    policy: Floats
    beta: float = np.nan
    gap: float = np.nan
    time_shared: bool = False
    own_policy: bool = False

    def __repr__(self) -> str:
        return f"Level({len(self.decoder)} codes, beta={self.beta:.4g})"


def level_of(
    source: Footprint, encoder: Floats, decoder: Floats | None = None, **facts: Any
) -> Level:
    """Complete an encoder whose first rows are the source's observations."""
    on_source = encoder[: len(source.labels)]
    if decoder is None:
        decoder = conditional(on_source.T @ source.joint, source.marginal_action)
    table = np.vstack([encoder, source.mass @ on_source])
    return Level(table, decoder, table @ decoder, **facts)


def own_level(source: Footprint, observations: list[Hashable], given: Encoder, name: str) -> Level:
    """Tabulate a user's encoder on `observations`, which begin with the source's."""
    encoder = tabulate(given.encode, observations, source, f"{name}.encode")
    n_actions = source.policy.shape[1]
    decoder = None
    if given.decoder is not None:
        decoder = as_stochastic(given.decoder, f"{name}.decoder", ndim=2)
        if decoder.shape != (wanted := (encoder.shape[1], n_actions)):
            raise InputError(f"{name}.decoder has shape {decoder.shape}; it must be {wanted}")
    level = level_of(source, encoder, decoder, beta=float(given.beta))
    if given.policy is None:
        return level
    policy = own_policy(given.policy, observations, source, f"{name}.policy")
    return Level(level.encoder, level.decoder, policy, level.beta, own_policy=True)


def own_policy(
    given: OnObservations, observations: list[Hashable], source: Footprint, name: str
) -> Floats:
    """Tabulate a user's policy as (O + 1, A), like `Level.policy`."""
    policy = tabulate(given, observations, source, name)
    if policy.shape[1] != (n_actions := source.policy.shape[1]):
        raise InputError(f"{name} gives {policy.shape[1]} actions, but the tasks have {n_actions}")
    return np.vstack([policy, source.mass @ policy[: len(source.mass)]])


def tabulate(
    given: OnObservations, observations: Sequence[Hashable], source: Footprint, name: str
) -> Floats:
    """A row of probabilities for each observation. Those a table lacks get the source's mean."""
    if isinstance(given, pd.DataFrame):
        if given.index.has_duplicates:
            raise InputError(
                f"{name} has two rows for {given.index[given.index.duplicated()][0]!r}"
            )
        given = dict(zip(given.index, given.to_numpy(), strict=True))
    if callable(given):
        rows = as_stochastic(given(list(observations)), name, ndim=2)
        if len(rows) != len(observations):
            raise InputError(
                f"{name} returned {len(rows)} rows for a list of {len(observations)} observations"
            )
        return rows
    if not isinstance(given, Mapping):
        raise InputError(f"{name} must be a function, or a dict or DataFrame keyed by observation")
    known = np.array([observation in given for observation in observations])
    mass = np.pad(source.mass, (0, len(observations) - len(source.mass)))[known]
    if not mass.any():
        raise InputError(f"{name} has none of the sources' observations, like {observations[0]!r}")
    listed: list[Any] = [given[observation] for observation in observations if observation in given]
    rows = as_stochastic(listed, name, ndim=2)
    table = np.tile(mass @ rows / mass.sum(), (len(observations), 1))
    table[known] = rows
    return table
