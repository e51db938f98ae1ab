"""The all-pairs transfer matrix of a task set, and the questions that it answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fewbits.arrays import Floats, Ints, Seed, as_count, as_number
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.progress import Progress, silent
from fewbits.transfer.experts import checked_policies, checked_tasks, expert_of
from fewbits.transfer.ground import Ground
from fewbits.transfer.studies import Policies
from fewbits.transfer.taskmap.cover import Cover, best_sources
from fewbits.transfer.taskmap.grades import Benchmark, graded
from fewbits.transfer.taskmap.pairs import METRICS, Sources, Trained, batches_of, trained_on

Batch = Sequence[Trained]
Mapper = Callable[[Callable[[Batch], Floats], list[Batch]], Iterable[Floats]]

MAX_TASKS = 3000
MAX_ORDERED_EXACTLY = 500
"""Up to this many tasks, the tree's branches are also flipped so that neighbours are most alike."""
RANDOM_SETS = 50


@dataclass(frozen=True)
class PooledCover(Cover):
    """A cover, checked as one policy trained on all its sources, which cannot tell them apart.

    Attributes:
        pooled: That policy's mean score over the task set.
        random_pooled: The same, averaged over random sets of this size.
        random_better: The share of those sets that do better pooled.
    """

    pooled: float
    random_pooled: float
    random_better: float


@dataclass(frozen=True, eq=False, repr=False)
class TaskMap:
    """The result of `map_tasks`.

    Attributes:
        matrices: By name, (N, N) with a row for each source and a column for each target: "score",
            "action_js", "density_ratio", "dynamics_distance", "unseen_mass" and "shared_mass".
        tasks: A row for each task: `task`, `name`, `family`, and its mean score on the others
            (`as_source`) and from the others (`as_target`).
        rate: The bits that each policy keeps, or None if it is not compressed.
        ground: The ground metric of `dynamics_distance`.
    """

    matrices: Mapping[str, Floats]
    tasks: pd.DataFrame
    rate: float | None
    ground: Ground
    _trained: Sequence[Trained]

    @property
    def scores(self) -> Floats:
        """(N, N): the score of each source's policy on each target; NaN if that has no score."""
        return self.matrices["score"]

    @cached_property
    def order(self) -> Ints:
        """An order that puts together tasks that teach and are taught alike (Ward's clustering)."""
        from scipy.cluster import hierarchy  # Slow to import, and only needed to draw.

        # Far below 0, scores say more about a task's penalties than about what transfers.
        kept = np.nan_to_num(self.scores).clip(0, 1)
        exactly = len(kept) <= MAX_ORDERED_EXACTLY
        tree = hierarchy.linkage(np.hstack([kept, kept.T]), "ward", optimal_ordering=exactly)
        return hierarchy.leaves_list(tree).astype(np.int64)

    def cover(self, k: int, rng: Seed = 0) -> PooledCover:
        """The k tasks to train on, if each task will use the best of their k policies.

        They are also pooled into one policy, beside `RANDOM_SETS` random sets drawn with `rng`.
        """
        scored = ~np.isnan(self.scores[0])
        if not scored.any():
            raise InputError("no task has a score, since a blind policy is optimal on each")
        best, generator = best_sources(self.scores[:, scored], k), np.random.default_rng(rng)
        drawn = [generator.choice(len(scored), k, replace=False) for _ in range(RANDOM_SETS)]
        pooled, *others = self.pooled_scores([best.sources, *drawn])[:, scored].mean(axis=1)
        better = float(np.mean(np.array(others) > pooled + 1e-12))
        return PooledCover(
            **asdict(best),
            pooled=float(pooled),
            random_pooled=float(np.mean(others)),
            random_better=better,
        )

    def pooled_scores(self, sets: Iterable[Iterable[int]]) -> Floats:
        """(len(sets), N): the score on each task of one policy trained on each set of tasks."""
        pools = [[self._trained[i].experts[0] for i in self._positions(each)] for each in sets]
        if not pools:
            raise InputError("sets is empty; give at least one list of tasks")
        scores = np.empty((len(pools), len(self._trained)))
        with threadpool_limits(limits=1):
            sources = Sources([trained_on(pool, self.rate) for pool in pools])
            for batch in batches_of(self._trained):
                scores[:, batch] = sources.scores([self._trained[i] for i in batch])
        return scores

    def benchmark(
        self, sources: Iterable[int], grades: int = 4, by: str = "expected_regret", rng: Seed = 0
    ) -> Benchmark:
        """Sort the other tasks into `grades` of equal size, by a metric known before training.

        A transfer study from the pooled `sources` then checks the grades; `rng` is that study's.
        """
        experts = [each.experts[0] for each in self._trained]
        return graded(experts, self._positions(sources), grades, by, self.ground, rng)

    def to_frame(self) -> pd.DataFrame:
        """A row for each source and target."""
        source, target = np.indices(self.scores.shape).reshape(2, -1)
        columns = {name: matrix.ravel() for name, matrix in self.matrices.items()}
        return pd.DataFrame({"source": source, "target": target, **columns})

    def _positions(self, tasks: Iterable[int]) -> tuple[int, ...]:
        last = len(self._trained) - 1
        positions = {as_count(task, "a source's position", low=0, high=last) for task in tasks}
        if not positions:
            raise InputError("a set of sources is empty; give at least one task's position")
        return tuple(sorted(positions))

    def __repr__(self) -> str:
        mean = self.tasks["as_target"].mean()
        return f"TaskMap({len(self.tasks):,} tasks, mean score {mean:.3f} from one to another)"


def map_tasks(
    tasks: Sequence[MDP],
    *,
    experts: Policies = None,
    rate: float | None = None,
    ground: Ground = "value",
    progress: Progress = silent,
    mapper: Mapper | None = None,
) -> TaskMap:
    """Train a policy on each task alone, and evaluate it exactly on every task.

    Args:
        tasks: Two or more, with the same actions and comparable observations.
        experts: An (S, A) policy for each. None is the optimal expert.
        rate: Compress each policy to this many bits. By default nothing is compressed.
        ground: W1's ground metric: "value", "bisimulation", "total_variation" or "jsd".
        progress: Told of each batch of targets.
        mapper: Replaces the built-in `map` over batches of targets, to spread the work.
    """
    tasks = checked_tasks(tasks, "tasks")
    as_count(len(tasks), "the number of tasks", low=2, high=MAX_TASKS)
    rate = None if rate is None else as_number(rate, "rate", low=0)
    policies = checked_policies(tasks, experts, "experts")
    matrices = np.empty((len(METRICS), len(tasks), len(tasks)))
    with threadpool_limits(limits=1):
        trained = [trained_on([expert], rate) for expert in map(expert_of, tasks, policies)]
        batches = batches_of(trained)
        cells: list[Batch] = [[trained[position] for position in batch] for batch in batches]
        measured = (mapper or map)(Sources(trained, ground).measure, cells)
        for done, (batch, part) in enumerate(zip(batches, measured, strict=True), start=1):
            matrices[:, :, batch] = part
            progress("Measuring all pairs", done, len(batches))
    by_name = dict(zip(METRICS, matrices, strict=True))
    return TaskMap(by_name, _describe(tasks, by_name["score"]), rate, ground, trained)


def _describe(tasks: Sequence[MDP], scores: Floats) -> pd.DataFrame:
    across = pd.DataFrame(np.where(np.eye(len(tasks), dtype=bool), np.nan, scores))
    return pd.DataFrame(
        {
            "task": np.arange(len(tasks)),
            "name": [task.name or f"task {index}" for index, task in enumerate(tasks)],
            "family": [task.family or "tasks" for task in tasks],
            "as_source": across.mean(axis=1),
            "as_target": across.mean(axis=0),
        }
    )
