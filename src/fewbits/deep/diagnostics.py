"""Diagnose Gaussian encoders with the metrics of the tabular transfer study."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fewbits import transfer
from fewbits.arrays import Floats, Seed, as_count, conditional
from fewbits.compression import bottleneck, bottleneck_curve
from fewbits.deep.gaussian import as_gaussians, at_quantiles, gaussian_information
from fewbits.deep.quantise import MAX_CODES, quantise
from fewbits.deep.tabular import Policy, expert_joint
from fewbits.errors import InputError
from fewbits.information import measures
from fewbits.mdp import MDP
from fewbits.progress import Progress, silent
from fewbits.transfer.experts import checked_tasks

Encode = Callable[[list[Hashable]], tuple[ArrayLike, ArrayLike]]
"""From a list of n observations to the code's means and scales, each (n, d)."""

DRAWN_POINTS = 400
_INFORMATION = ["rate", "relevance", "excess"]


@dataclass(frozen=True, eq=False, repr=False)
class GaussianEncoder:
    """Any network with a Gaussian code.

    Attributes:
        encode: From a list of observations to means and scales. A scale of 0 is deterministic.
        policy: From the list to action probabilities. The default is the source experts' action,
            given the quantised code.
        beta: A label for the tables' `beta` column.
    """

    encode: Encode
    policy: Policy | None = None
    beta: float = np.nan

    def __repr__(self) -> str:
        return f"GaussianEncoder(beta={self.beta:g})"


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """The result of `diagnose`. In each table, `level` is the encoder's position.

    Attributes:
        table: The transfer study's table, with a row for each target and encoder.
        information: A row for each encoder: the fields of `GaussianInformation`, the least rate
            that has its relevance (`optimal_rate`), and what the quantised code keeps.
        curve: The exact bottleneck curve of the sources.
        latent: A sample of the sources' codes on their two principal axes.
    """

    table: pd.DataFrame
    information: pd.DataFrame
    curve: pd.DataFrame
    latent: pd.DataFrame

    def envelope(self) -> pd.DataFrame:
        """The paper's envelope for each encoder, judged on held-out targets."""
        return transfer.envelope(self.table)

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self.table

    def __repr__(self) -> str:
        return (
            f"Diagnosis({len(self.information)} encoders, {self.table['target'].nunique()} targets)"
        )


def diagnose(
    encoders: GaussianEncoder | Encode | Sequence[GaussianEncoder | Encode],
    sources: MDP | Sequence[MDP],
    targets: MDP | Sequence[MDP],
    *,
    control: Policy | None = None,
    codes: int = 64,
    rng: Seed = 0,
    progress: Progress = silent,
) -> Diagnosis:
    """Find what each network's code keeps on the sources, and how the network transfers.

    Rate and relevance are those of the Gaussian code, under the source experts' p(o, a). The other
    metrics come from `transfer.study`, which reads the code through its nearest k-means centre.

    Args:
        encoders: One or more networks.
        sources: The tasks that they were trained on.
        targets: The tasks to deploy them on.
        control: The policy of a network with no bottleneck. Without it there is no noise control.
        codes: The number of centres.
        rng: The seed of the sampling, and of the split of the targets.
        progress: Told of each encoder, then of each batch of targets.
    """
    given = encoders if isinstance(encoders, Sequence) else [encoders]
    networks = [one if isinstance(one, GaussianEncoder) else GaussianEncoder(one) for one in given]
    if not networks or not all(callable(network.encode) for network in networks):
        raise InputError("encoders must be functions from observations to (means, scales)")
    codes = as_count(codes, "codes", high=MAX_CODES)
    sources, targets = checked_tasks(sources, "sources"), checked_tasks(targets, "targets")
    known, joint = expert_joint(sources)
    shown = (label for task in (*sources, *targets) for label in task.emission.labels)
    observations = list(dict.fromkeys([*known, *shown]))
    split_seed, seed = map(int, np.random.default_rng(rng).integers(2**32, size=2))
    channels, rows, points = [], [], []
    for level, network in enumerate(networks):
        means, scales = _codes(network, observations, f"encoders[{level}]")
        channel = quantise(means, scales, joint.sum(axis=1), codes, np.random.default_rng(seed))
        lookup = dict(zip(observations, channel, strict=True))
        channels.append(transfer.Encoder(lookup, policy=network.policy, beta=network.beta))
        on_sources = means[: len(known)], scales[: len(known)], joint
        rows.append(_information(*on_sources, seed))
        points.append(_projection(*on_sources).assign(level=level))
        progress("Measuring the codes", level + 1, len(networks))
    study = transfer.study(
        sources, targets, encoders=channels, control=control, rng=split_seed, progress=progress
    )
    table, information = _combine(study, pd.DataFrame(rows))
    if control is None:  # The study's own control is a table, which knows no new observation.
        table[["noise", "noise_score", "uncompressed_score"]] = information["noise"] = np.nan
    curve = bottleneck_curve(joint).to_frame()[["beta", "rate", "relevance"]]
    return Diagnosis(table, information, curve, pd.concat(points, ignore_index=True))


def _codes(
    network: GaussianEncoder, observations: list[Hashable], name: str
) -> tuple[Floats, Floats]:
    result = network.encode(list(observations))
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputError(f"{name} must return a pair, (means, scales)")
    means, scales = as_gaussians(*result, of=f"{name}'s ")
    if len(means) != len(observations):
        raise InputError(f"{name} returned {len(means)} rows for {len(observations)} observations")
    return means, scales


def _information(means: Floats, scales: Floats, joint: Floats, seed: int) -> dict[str, float]:
    measured = gaussian_information(means, scales, joint, rng=seed)
    lost = max(float(measures.mutual_information(joint)) - measured.relevance, 0.0)
    return asdict(measured) | {"optimal_rate": bottleneck(joint, distortion=lost).rate}


def _projection(means: Floats, scales: Floats, joint: Floats) -> pd.DataFrame:
    """Codes at evenly spaced quantiles of p(o), with their noise and the expert's best action."""
    weights = joint.sum(axis=1)
    centred = np.pad(means - weights @ means, ((0, 0), (0, 1)))  # So that there are two axes.
    axes = np.linalg.eigh((centred.T * weights) @ centred)[1][:, :-3:-1]
    drawn = np.unique(at_quantiles(weights, DRAWN_POINTS, 0.5))
    place, noise = centred[drawn] @ axes, np.sqrt(scales[drawn] ** 2 @ axes[:-1] ** 2)
    frame = pd.DataFrame(np.hstack([place, noise]), columns=["x", "y", "x_scale", "y_scale"])
    return frame.assign(action=conditional(joint[drawn]).round(9).argmax(axis=1))


def _combine(study: transfer.Study, measured: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Put the Gaussian code's information in place of the quantised code's."""
    table, curve = study.table.copy(), study.curve
    table[_INFORMATION] = measured[_INFORMATION].to_numpy()[table["level"]]
    quantised = curve[["rate", "relevance"]].add_prefix("quantised_")
    parts = [curve[["level", "beta"]], measured, quantised, curve[["source_score", "noise"]]]
    return table, pd.concat(parts, axis=1)
