"""Every source against every target, with the targets laid end to end so that NumPy does the work.

Each number equals what `study` gives for that one source and that one target.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fewbits.arrays import Floats, Ints
from fewbits.mdp import evaluate_unchecked
from fewbits.mdp.aggregation import Dynamics
from fewbits.transfer.bank import MAX_STACKED
from fewbits.transfer.experts import Expert, play
from fewbits.transfer.footprint import ABSENT, Footprint, Pool, locate
from fewbits.transfer.ground import Ground, Ruler
from fewbits.transfer.objectives import Spacing, train
from fewbits.transfer.studies import BATCH_STATES
from fewbits.transfer.task_metrics import Overlap

DISTANCES = ("action_js", "density_ratio", "dynamics_distance", "unseen_mass", "shared_mass")
METRICS = ("score", *DISTANCES)


@dataclass(frozen=True, eq=False, repr=False)
class Trained:
    """One or more pooled tasks, and the policy (O + 1, A) that they teach."""

    experts: Sequence[Expert]
    footprint: Footprint
    policy: Floats


def trained_on(experts: Sequence[Expert], rate: float | None) -> Trained:
    """Pool the experts, and compress them to `rate` bits if it is given."""
    pool = Pool(experts)
    if rate is None:
        return Trained(experts, pool.footprint, pool.footprint.uncompressed)
    (level,) = train(pool, "action", 0.0, Spacing(None, [rate], 2, certify=False))
    return Trained(experts, pool.footprint, level.policy)


class Sources:
    """N policies in one table, ready to be measured on any batch of targets."""

    def __init__(self, sources: Sequence[Trained], ground: Ground = "value") -> None:
        self._footprints = [source.footprint for source in sources]
        self._rulers = [Ruler(f.dynamics, f.values, f.discount, ground) for f in self._footprints]
        self._policies = np.concatenate([source.policy for source in sources])
        self._lengths = np.array([len(source.policy) for source in sources])[:, None]
        self._starts = self._lengths.cumsum(axis=0) - self._lengths
        self._numbers: dict[Hashable, int] = {}
        self._shown = [
            np.array([self._numbers.setdefault(label, len(self._numbers)) for label in f.labels])
            for f in self._footprints
        ]

    def measure(self, batch: Sequence[Trained]) -> Floats:
        """(len(METRICS), N, T), for T single tasks with the same discount."""
        footprints = [target.footprint for target in batch]
        joined = _end_to_end(footprints)
        firsts = np.cumsum([0, *(len(footprint.labels) for footprint in footprints[:-1])])
        rows = self._rows(joined.labels)
        distances = [
            _distances(Overlap(source, joined, own), ruler, firsts)
            for source, ruler, own in zip(self._footprints, self._rulers, rows, strict=True)
        ]
        return np.concatenate([self._scores(batch, rows)[None], np.stack(distances, axis=1)])

    def scores(self, batch: Sequence[Trained]) -> Floats:
        """(N, T): the first layer of `measure`."""
        return self._scores(batch, self._rows([o for t in batch for o in t.footprint.labels]))

    def _rows(self, labels: Sequence[Hashable]) -> Ints:
        """(N, len(labels)): each source's row for each observation, or `ABSENT`."""
        wanted = locate(labels, self._numbers)
        rows = np.empty((len(self._shown), len(wanted)), dtype=np.int64)
        row_of = np.full(len(self._numbers) + 1, ABSENT)
        for own, shown in zip(rows, self._shown, strict=True):
            row_of[shown] = np.arange(len(shown))
            own[:] = row_of[wanted]
            row_of[shown] = ABSENT
        return rows

    def _scores(self, batch: Sequence[Trained], rows: Ints) -> Floats:
        places = self._starts + rows % self._lengths  # ABSENT wraps to the source's default row.
        scores, first = np.empty((len(rows), len(batch))), 0
        for column, target in enumerate(batch):
            (expert,) = target.experts
            own = places[:, first : (first := first + len(target.footprint.labels))]
            step = max(MAX_STACKED // (len(expert.sights[0]) * expert.task.n_actions), 1)
            for at in range(0, len(rows), step):
                played = play(expert.task, self._policies.take(own[at : at + step], axis=0))
                returns = evaluate_unchecked(expert.task, played).expected_returns
                scores[at : at + step, column] = expert.score(returns)
        return scores


def batches_of(targets: Sequence[Trained]) -> list[list[int]]:
    """The targets' positions, in batches of one discount and about `BATCH_STATES` states."""
    batches: dict[tuple[float, int], list[int]] = {}
    states: dict[float, int] = {}
    for position, target in enumerate(targets):
        task = target.experts[0].task
        before = states.get(task.discount, 0)
        states[task.discount] = before + task.n_states
        batches.setdefault((task.discount, before // BATCH_STATES), []).append(position)
    return list(batches.values())


def _end_to_end(footprints: Sequence[Footprint]) -> Footprint:
    """Footprints side by side, each keeping its own rows and its own mass of 1."""
    dynamics = Dynamics(
        np.concatenate([each.dynamics.available for each in footprints]),
        np.concatenate([each.dynamics.rewards for each in footprints]),
        sparse.block_diag([each.dynamics.transitions for each in footprints], format="csr"),
    )
    return Footprint(
        tuple(label for each in footprints for label in each.labels),
        np.concatenate([each.mass for each in footprints]),
        np.concatenate([each.policy for each in footprints]),
        np.concatenate([each.values for each in footprints]),
        dynamics,
        footprints[0].discount,
    )


def _distances(overlap: Overlap, ruler: Ruler, firsts: Ints) -> Floats:
    """(len(DISTANCES), T): `Overlap.columns` for each target, whose rows begin at `firsts`."""
    target, mixed = overlap.target, overlap.mixed_mass
    gaps = ruler.gaps(target.dynamics, overlap.rows, target.discount)
    shared_mass = np.add.reduceat(mixed * overlap.shared, firsts)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratios = np.where(target.mass > 0, target.mass / overlap.source_mass, 0.0)
        dynamics = np.add.reduceat(mixed[:, None] * gaps, firsts).max(axis=1) / shared_mass
    return np.array(
        [
            np.add.reduceat(overlap.action_js_terms, firsts),
            np.maximum.reduceat(ratios, firsts),
            dynamics,
            np.add.reduceat(target.mass * (overlap.source_mass == 0), firsts),
            shared_mass,
        ]
    )
