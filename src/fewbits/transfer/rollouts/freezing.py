"""Fitting levels to logs. What is fitted on one half of the episodes is measured on the other."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fewbits.arrays import Floats, Ints, conditional
from fewbits.errors import InputError
from fewbits.transfer.footprint import ABSENT, Footprint, locate
from fewbits.transfer.levels import Encoder, Level, OnObservations, level_of, own_level
from fewbits.transfer.objectives import Spacing
from fewbits.transfer.rollouts.episodes import Episodes
from fewbits.transfer.rollouts.sample import Sample
from fewbits.transfer.rollouts.tally import Tally

TOP_BITS = 3.0
"""Where the default levels end. Beyond it the codes multiply, and each has few steps behind it."""
SPARE_STEPS = 0.5
"""Added to each code of a fitted decoder, since no log proves that an action never occurs."""


def freeze(
    log: Episodes,
    sample: Sample,
    whole: Tally,
    discount: float,
    spacing: Spacing | None,
    encoders: Sequence[Encoder | OnObservations] | None,
) -> tuple[list[Level], Tally]:
    """Levels with a row for each observation of the log, and the counts to measure them on."""
    if encoders is None and spacing is None:
        return [], whole
    if encoders is not None and (not isinstance(encoders, Sequence) or not encoders):
        raise InputError("encoders must be a list with an encoder for each level")
    own = [each if isinstance(each, Encoder) else Encoder(each) for each in encoders or ()]
    fitted = held_out = whole
    if not own or any(encoder.decoder is None for encoder in own):
        fitted, held_out = (Tally(log, sample.half(parity), discount) for parity in (0, 1))
    source = fitted.footprint(sample.weights(None))
    order = list(dict.fromkeys([*source.labels, *(log.observations if own else ())]))
    doubt = SPARE_STEPS / fitted.n_steps
    if spacing is None or own:
        levels = [_own(source, order, each, f"encoders[{i}]", doubt) for i, each in enumerate(own)]
    else:
        points = spacing.up_to(TOP_BITS, source.joint).solve(source.joint)
        levels = [_decoded(source, point.encoder, point.beta, doubt) for point in points]
    rows = np.append(locate(log.observations, {o: row for row, o in enumerate(order)}), ABSENT)
    return [level_on(level, rows) for level in levels], held_out


def _decoded(source: Footprint, encoder: Floats, beta: float, doubt: float) -> Level:
    """Fit a decoder, with `doubt` more mass at each code, spread over all the actions."""
    joint = encoder[: len(source.mass)].T @ source.joint
    return level_of(source, encoder, conditional(joint + doubt / joint.shape[1]), beta=beta)


def _own(
    source: Footprint, order: list[Hashable], given: Encoder, name: str, doubt: float
) -> Level:
    level = own_level(source, order, given, name)
    if given.decoder is not None:
        return level
    fitted = _decoded(source, level.encoder[:-1], level.beta, doubt)
    return fitted if given.policy is None else replace(fitted, policy=level.policy)


def as_encoder(level: Level, positions: dict[Hashable, int]) -> Encoder:
    """A frozen level in the form that a study takes, given the row of each observation."""
    encode, policy = (partial(_look_up, t, positions) for t in (level.encoder, level.policy))
    return Encoder(encode, level.decoder, policy, level.beta)


def _look_up(table: Floats, positions: dict[Hashable, int], labels: list[Hashable]) -> Floats:
    return table[locate(labels, positions)]


def level_on(level: Level, rows: Ints) -> Level:
    """The same level, with these rows of its tables."""
    return Level(level.encoder[rows], level.decoder, level.policy[rows], level.beta)
