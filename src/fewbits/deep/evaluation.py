"""The paper's test of networks trained on multi-room levels: five families, computed exactly."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fewbits.arrays import Floats, Seed
from fewbits.deep.diagnostics import Diagnosis, GaussianEncoder, diagnose
from fewbits.deep.levels import distinct, held_out_levels
from fewbits.deep.rooms import ACTIONS, Levels
from fewbits.deep.tabular import Policy, States, enumerate_states, tasks
from fewbits.transfer.intervals import mean_of
from fewbits.transfer.noise import with_noise


def evaluate(
    networks: Sequence[GaussianEncoder],
    control: Policy | None,
    training: Levels,
    *,
    test_levels: int,
    sources: int,
    targets: int,
    codes: int,
    rng: Seed,
) -> tuple[Diagnosis, pd.DataFrame]:
    """Diagnose networks that have policies, and give a row of success for each network and family.

    The diagnosis uses `sources` training levels and `targets` levels of each family. Success is
    measured on `test_levels` of each.
    """
    generator = np.random.default_rng(rng)
    shuffled = training.take(generator.permutation(training.size))
    known = distinct(shuffled, sources)
    families = held_out_levels(known, targets, generator)
    unknown = [task for name, levels in families.items() for task in tasks(levels, family=name)]
    diagnosis = diagnose(
        networks, tasks(known), unknown, control=control, codes=codes, rng=generator
    )
    policies = [network.policy for network in networks if network.policy is not None]
    noise = diagnosis.information["noise"].to_numpy()
    results = [
        _success(enumerate_states(levels), policies, control, noise).assign(family=family)
        for family, levels in held_out_levels(shuffled, test_levels, generator).items()
    ]
    seen = _success(enumerate_states(distinct(shuffled, test_levels)), policies, None, noise)
    shared = diagnosis.information[["level", "rate", "relevance", "excess"]]
    table = pd.concat(results).merge(shared.assign(training_success=seen["success"]), on="level")
    return diagnosis, table[["family", *table.columns.drop("family")]]


def _success(
    states: States, policies: Sequence[Policy], control: Policy | None, noise: Floats
) -> pd.DataFrame:
    uniform = states.play(np.full(states.successors.shape, 1 / ACTIONS))["success"].mean()
    plain = None if control is None else np.asarray(control(states.observations))
    rows = []
    for level, policy in enumerate(policies):
        played = states.play(np.asarray(policy(states.observations)))
        mean, noisy = mean_of(played["success"]), np.nan
        if plain is not None and not np.isnan(noise[level]):
            noisy = states.play(with_noise(plain, noise[[level]])[0])["success"].mean()
        interval = np.clip([mean.low, mean.high], 0, 1)
        rows.append((level, mean.value, *interval, played["mean_return"].mean(), noisy, mean.count))
    columns = "level success success_low success_high mean_return noise_success test_levels"
    return pd.DataFrame(rows, columns=columns.split()).assign(uniform_success=uniform)
