"""The source and target tasks of a config, and single tasks named on the command line."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from fewbits import envs
from fewbits.arrays import Floats
from fewbits.envs.maps import MapGrid
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.runs.config import Config
from fewbits.runs.task_specs import (
    Count,
    Emissions,
    Entry,
    File,
    Furniture,
    Gymnasium,
    Layouts,
    Map,
    TaskSpec,
    experts_of,
    layouts_in,
)

__all__ = ["Ladder", "TaskSets", "TaskSpec", "Tasks", "spec_of", "task_from_argument"]


class Ladder(Emissions, Furniture):
    """The `[ladder]` table: one-room sources and four families of targets; see `envs.ladder`."""

    sources: Count = 100
    targets: Count = 120

    def build(self, rng: np.random.Generator, avoid: Layouts) -> tuple[list[MDP], list[MDP]]:
        """Return the sources and the targets."""
        keywords = self.keywords("sources", "targets", "size", "pillars", "hazards")
        sources, targets = envs.ladder(**keywords, avoid=avoid, rng=rng)
        return [self.emit(task) for task in sources], [self.emit(task) for task in targets]


@dataclass(frozen=True, repr=False)
class Tasks:
    """The tasks of a config.

    `experts` is None unless some file holds an expert. Then it has a policy for every source and
    every target, as `transfer.study` takes them; tasks without their own get the optimal one.
    """

    sources: list[MDP]
    targets: list[MDP]
    experts: tuple[list[Floats], list[Floats]] | None

    def __repr__(self) -> str:
        return f"Tasks({len(self.sources)} sources, {len(self.targets)} targets)"


class TaskSets(Config):
    """The keys that say which tasks to study. With none of them, the default ladder."""

    seed: int = Field(default=0, ge=0)
    ladder: Ladder | None = None
    sources: tuple[TaskSpec, ...] = ()
    targets: tuple[TaskSpec, ...] = ()

    def build(self) -> tuple[list[MDP], list[MDP]]:
        """Return the sources and the targets."""
        tasks = self.collect()
        return tasks.sources, tasks.targets

    def collect(self, *, need_both: bool = True) -> Tasks:
        """Return the tasks with users' experts: the ladder's first, then in the order written.

        A generated layout repeats no other task's, except on the ladder's rungs that reuse one.
        """
        ladder = self.ladder or (None if self.sources or self.targets else Ladder())
        for side in ("sources", "targets"):
            if need_both and ladder is None and not getattr(self, side):
                raise InputError(f"the config has no {side}; add a [[{side}]] table or a [ladder]")
        built, used = self._build_specs(frozenset(), generated=False)
        rungs = ladder.build(np.random.default_rng(self.seed), used) if ladder else ([], [])
        sources, targets = sides = [[Entry(task) for task in tasks] for tasks in rungs]
        built |= self._build_specs(used | layouts_in(sources + targets), generated=True)[0]
        for place in sorted(built):
            sides[place[0]] += built[place]
        own = any(entry.expert is not None for entry in sources + targets)
        experts = (experts_of(sources), experts_of(targets)) if own else None
        return Tasks([e.task for e in sources], [e.task for e in targets], experts)

    def _build_specs(
        self, used: Layouts, generated: bool
    ) -> tuple[dict[tuple[int, int], list[Entry]], Layouts]:
        """The fixed or generated specs' tasks by side and position, and the layouts now used."""
        built = {}
        for side, key in enumerate(("sources", "targets")):
            for number, spec in enumerate(getattr(self, key)):
                if spec.generated != generated:
                    continue
                rng = np.random.default_rng([self.seed, side + 1, number])
                try:
                    built[side, number] = entries = spec.entries(rng, used)
                except InputError as error:
                    raise InputError(f"{key}[{number}]: {error}") from None
                used |= layouts_in(entries)
        return built, used


def task_from_argument(text: str) -> File | Map | Gymnasium:
    """Return the spec for an `.npz` file, a text file with a map, or a Gymnasium id."""
    path = Path(text).expanduser()
    if path.is_file():
        return File(path=path) if path.suffix.lower() == ".npz" else Map(path=path)
    if path.is_dir() or path.suffix.lower() in (".npz", ".txt", ".map"):
        raise InputError(f"there is no file {text}")
    return Gymnasium(id=text)


def spec_of(task: MDP) -> Map:
    """Return the spec that rebuilds a room, a lake or a typed map exactly."""
    if isinstance(task.grid, MapGrid):
        keys = {"rows": task.grid.cells, "name": task.name, "family": task.family}
        spec = Map.with_rules(task.grid.rules, **keys)
        if _same(spec.build()[0], task):
            return spec
    raise InputError(
        f"{task!r} is not an unchanged room, lake or typed map; write it with fewbits.envs.save"
    )


def _same(one: MDP, other: MDP) -> bool:
    arrays = [(*t.rows, t.rewards, t.start, t.ends, t.available, t.discount) for t in (one, other)]
    return one.observations == other.observations and all(map(np.array_equal, *arrays))
