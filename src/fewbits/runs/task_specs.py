"""The kinds of task that a config can name, and how each is built."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pydantic
from pydantic import Field

from fewbits import envs
from fewbits.arrays import Floats, Seed
from fewbits.envs.cells import Cells
from fewbits.envs.floorplans import Floorplan
from fewbits.envs.gym import MAX_STATES
from fewbits.envs.procedural import LAKE_RULES, layouts
from fewbits.mdp import MDP, solve
from fewbits.runs.config import Config

Chance = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Layouts = frozenset[Cells]


@dataclass(frozen=True)
class Entry:
    """A task, with the user's expert for it if there is one, and any tasks it was joined from."""

    task: MDP
    expert: Floats | None = None
    parts: tuple[MDP, ...] = ()


class Emissions(Config):
    """The keys that turn tasks into block MDPs; see `envs.block`."""

    distractors: Count | None = None
    blank: Chance | None = None

    def emit(self, task: MDP) -> MDP:
        """Return the task with the stochastic observations asked for, if any."""
        if self.distractors is None and not self.blank:
            return task
        return envs.block(task, self.distractors or 1, blank=self.blank or 0.0)


class GridRules(Config):
    """The keys of `envs.Rules`. Without a colour, each generated task draws its own."""

    slip: Chance = envs.Rules.slip
    discount: Chance = envs.Rules.discount
    observation: str = envs.Rules.observation
    radius: Count = envs.Rules.radius
    colour: str | None = None

    def keywords(self, *names: str) -> dict[str, Any]:
        """Return the rules and the other keys named, as `envs` takes them."""
        return self.model_dump(include={*GridRules.model_fields, *names}, exclude_none=True)


class Furniture(GridRules):
    """The keys that generated rooms share."""

    size: Count = Floorplan.size
    pillars: int = Field(default=Floorplan.pillars, ge=0)
    hazards: int = Field(default=Floorplan.hazards, ge=0)


class Spec(Emissions):
    """One `[[sources]]` or `[[targets]]` table, which gives one task or many."""

    generated: ClassVar[bool] = False
    """Whether it draws layouts, and so can avoid those in use."""

    kind: str
    family: str | None = None
    name: str | None = None

    def build(self, rng: Seed = 0) -> list[MDP]:
        """Return the tasks."""
        return [entry.task for entry in self.entries(np.random.default_rng(rng), frozenset())]

    def entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        """Return the tasks with their experts. Generated layouts are not in `avoid`."""
        entries = self._entries(rng, avoid)
        for number, entry in enumerate(entries):
            name = self.name or entry.task.name
            task = self.emit(entry.task).replace(
                name=f"{name} {number}" if self.name and len(entries) > 1 else name,
                family=self.family or entry.task.family or self.kind,
            )
            entries[number] = replace(entry, task=task)
        return entries

    @abstractmethod
    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]: ...


class Rooms(Furniture, Spec):
    """Generated rooms; see `envs.rooms`."""

    generated = True
    kind: Literal["rooms"] = "rooms"
    count: Count = 1
    rooms: int = Field(default=1, ge=1, le=3)
    goals: Literal["anywhere", "east", "west"] = "anywhere"

    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        keywords = self.keywords("count", "size", "rooms", "pillars", "hazards", "goals", "family")
        return [Entry(task) for task in envs.rooms(**keywords, avoid=avoid, rng=rng)]


class FrozenLake(GridRules, Spec):
    """Generated FrozenLake maps; see `envs.lakes`."""

    generated = True
    kind: Literal["frozenlake"] = "frozenlake"
    count: Count = 1
    size: int = Field(default=8, ge=2)
    frozen: Chance = 0.8
    slip: Chance = LAKE_RULES.slip
    discount: Chance = LAKE_RULES.discount

    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        keywords = self.keywords("count", "size", "frozen", "family")
        return [Entry(task) for task in envs.lakes(**keywords, avoid=avoid, rng=rng)]


class Map(GridRules, Spec):
    """A map typed in the config as `rows`, or in the text file at `path`."""

    kind: Literal["map"] = "map"
    rows: str | tuple[str, ...] | None = None
    path: Path | None = None

    @pydantic.model_validator(mode="after")
    def _needs_one_map(self) -> Self:
        if (self.rows is None) == (self.path is None):
            raise ValueError("give either rows or path")
        return self

    @classmethod
    def with_rules(cls, rules: envs.Rules, **keys: Any) -> Self:
        """Return the spec with these rules and other keys."""
        return cls(**asdict(rules), **keys)

    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        if self.path is not None:
            return [Entry(envs.read_map(self.path, **self.keywords()))]
        return [Entry(envs.from_map(self.rows or "", **self.keywords()))]


class Environment(Spec):
    """The keys for anything that `gymnasium.make(id, **options)` makes."""

    id: str
    discount: Chance = 0.99
    observation: str | None = None
    max_states: Count = MAX_STATES
    options: dict[str, Any] = Field(default_factory=dict)

    @pydantic.field_validator("options")
    @classmethod
    def _options_are_for_make(cls, options: dict[str, Any]) -> dict[str, Any]:
        for key in options.keys() & {*cls.model_fields, "env", "env_id", "avoid", "rng"}:
            raise ValueError(f"'{key}' is not an argument of the environment; move it out")
        return options

    def _keywords(self) -> dict[str, Any]:
        return self.model_dump(include={"discount", "observation", "max_states"}) | self.options


class Gymnasium(Environment):
    """One toy-text environment, or one MiniGrid layout; see `envs.from_gymnasium`."""

    kind: Literal["gymnasium"] = "gymnasium"
    seed: int | None = Field(default=None, ge=0)
    radius: Count = 1

    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        task = envs.from_gymnasium(self.id, seed=self.seed, radius=self.radius, **self._keywords())
        return [Entry(task.replace(family=self.id))]


class MiniGrid(Environment):
    """Distinct layouts of a MiniGrid environment; see `envs.minigrids`."""

    generated = True
    kind: Literal["minigrid"] = "minigrid"
    count: Count = 1

    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        tasks = envs.minigrids(self.id, self.count, avoid=avoid, rng=rng, **self._keywords())
        return [Entry(task) for task in tasks]


class File(Spec):
    """A user's arrays, with their expert if the file holds one; see `envs.load`."""

    kind: Literal["file"] = "file"
    path: Path
    discount: Chance | None = None

    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        return [Entry(envs.load(self.path, self.discount), envs.load_expert(self.path))]


def _needs_kind(table: Any) -> Any:
    if isinstance(table, Mapping) and "kind" not in table:
        raise ValueError(
            "add a kind: rooms, frozenlake, map, gymnasium, minigrid, file or contextual"
        )
    return table


Plain = Rooms | FrozenLake | Map | Gymnasium | MiniGrid | File
_BY_KIND, _HAS_KIND = Field(discriminator="kind"), pydantic.BeforeValidator(_needs_kind)
Context = Annotated[Plain, _BY_KIND, _HAS_KIND]


class Contextual(Spec):
    """`count` tasks, each with a context for every task in `contexts`; see `envs.contextual`."""

    generated = True
    kind: Literal["contextual"] = "contextual"
    contexts: tuple[Context, ...] = Field(min_length=1)
    weights: tuple[float, ...] | None = None
    observed: bool = True
    count: int = Field(default=1, ge=1, le=10_000)

    def _entries(self, rng: np.random.Generator, avoid: Layouts) -> list[Entry]:
        entries = []
        for _ in range(self.count):
            parts: list[Entry] = []
            for spec in self.contexts:
                parts += (built := spec.entries(rng, avoid))
                avoid |= layouts_in(built)
            tasks = tuple(part.task for part in parts)
            joined = envs.contextual(tasks, self.weights, observed=self.observed)
            entries.append(Entry(joined, _joined_expert(parts), tasks))
        return entries


def _joined_expert(parts: list[Entry]) -> Floats | None:
    if all(part.expert is None for part in parts):
        return None
    return np.vstack(experts_of(parts))


def layouts_in(entries: Sequence[Entry]) -> Layouts:
    """Return the layouts that these tasks and their parts use."""
    return layouts(task for entry in entries for task in (entry.task, *entry.parts))


def experts_of(entries: Sequence[Entry]) -> list[Floats]:
    """Return each task's expert: the user's, or else the optimal policy."""
    return [solve(e.task).policy if e.expert is None else e.expert for e in entries]


TaskSpec = Annotated[Plain | Contextual, _BY_KIND, _HAS_KIND]
