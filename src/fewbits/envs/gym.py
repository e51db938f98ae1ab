"""Exact models of Gymnasium's toy-text environments and of MiniGrid."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from fewbits.arrays import Seed, as_count, as_number
from fewbits.envs import minigrid, toy_text
from fewbits.envs.cells import Cells, without_endpoints
from fewbits.envs.distinct import distinct
from fewbits.envs.procedural import Avoid, layouts
from fewbits.errors import InputError
from fewbits.extras import require
from fewbits.mdp import MDP

MAX_STATES = 100_000

_BYSTANDERS = frozenset(
    {
        "HumanRendering",
        "OrderEnforcing",
        "PassiveEnvChecker",
        "RecordEpisodeStatistics",
        "RecordVideo",
        "RenderCollection",
        "TimeLimit",
    }
)
"""Gymnasium's wrappers that leave the model alone. A time limit is not part of the model."""

_LENSES = frozenset(
    {
        "FullyObsWrapper",
        "ImgObsWrapper",
        "OneHotPartialObsWrapper",
        "SymbolicObsWrapper",
        "ViewSizeWrapper",
    }
)
"""MiniGrid's wrappers that change only the image, as a function of the state."""


def from_gymnasium(
    env: Any,
    discount: float = 0.99,
    *,
    seed: int | None = None,
    observation: str | Callable[[Any], Any] | None = None,
    radius: int = 1,
    max_states: int = MAX_STATES,
    **make_kwargs: Any,
) -> MDP:
    """Return the exact model of an environment, without its time limit. `env` is left as it was.

    A toy-text environment keeps its state numbers. A MiniGrid layout is enumerated, and its
    reward becomes 1 for success, whenever that comes; `snapshot` and `state_of` translate its
    state numbers.

    Args:
        env: An environment, or an id to pass to `gymnasium.make` with `make_kwargs`.
        discount: The discount.
        seed: Picks a MiniGrid layout. By default an environment that has been reset keeps the
            layout and start of its current episode, and any other gets seed 0.
        observation: For toy text: the state number by default, features such as "view" or
            "direction+view" (see `Rules`), or a function of the state number. For MiniGrid:
            "view" (the default: the bytes of the agent's image), "pose" (row, column and
            heading), or a function of the unwrapped environment.
        radius: How far a toy-text view reaches.
        max_states: Where the enumeration of a MiniGrid layout gives up.
    """
    as_number(discount, "discount", low=0, high=1)
    seed = None if seed is None else as_count(seed, "seed", low=0)
    if make_kwargs.get("map_name", "") is None and make_kwargs.get("desc") is None:
        from gymnasium.envs.toy_text.frozen_lake import generate_random_map

        make_kwargs["desc"] = generate_random_map(seed=seed or 0)
    env = _environment(env, make_kwargs)
    inner, lenses = env.unwrapped, _lenses(env)
    name = inner.spec.id if inner.spec else type(inner).__name__
    if not _is_minigrid(inner):
        return toy_text.read_model(inner, discount, observation, radius).replace(name=name)
    task = minigrid.enumerate_layout(inner, lenses, discount, seed, observation, max_states)
    return task.replace(name=name if seed is None else f"{name} seed {seed}")


def minigrids(
    env_id: str,
    count: int,
    discount: float = 0.99,
    *,
    observation: str | Callable[[Any], Any] | None = None,
    max_states: int = MAX_STATES,
    family: str | None = None,
    avoid: Avoid = (),
    rng: Seed = 0,
    **make_kwargs: Any,
) -> list[MDP]:
    """Return `count` tasks of a MiniGrid environment with layouts unlike each other and `avoid`'s.

    Many seeds give the same layout, so a split by seed leaks sources into the targets. Each
    task's name ends with its seed. The other arguments are those of `from_gymnasium`.
    """
    env, generator = _environment(env_id, make_kwargs), np.random.default_rng(rng)
    if not isinstance(env_id, str) or not _is_minigrid(env.unwrapped):
        raise InputError(f"{env_id!r} is not the id of a MiniGrid environment")

    def draw() -> tuple[int, Cells]:
        seed = int(generator.integers(10**6))
        env.unwrapped.reset(seed=seed)
        return seed, without_endpoints(minigrid.cells_of(env.unwrapped))

    what, remedy = f"layouts of {env_id}", "ask for fewer, or use an environment with more"
    drawn = distinct(draw, lambda pair: pair[1], count, layouts(avoid), what, remedy)
    tasks = (
        from_gymnasium(env, discount, seed=seed, observation=observation, max_states=max_states)
        for seed, _ in drawn
    )
    return [task.replace(family=env_id if family is None else family) for task in tasks]


def state_of(task: MDP, env: Any) -> int:
    """Return the number of the state of `task` that a running environment is in."""
    inner = env.unwrapped
    if isinstance(task.grid, minigrid.EnumeratedGrid):
        if getattr(inner, "agent_pos", None) is not None:
            return minigrid.number_of(task.grid, inner)
    elif hasattr(inner, "s"):
        return as_count(inner.s, "the environment's state", low=0, high=task.n_states - 1)
    raise InputError(f"the environment has not been reset, or {task!r} was not built from it")


def _environment(env: Any, make_kwargs: dict[str, Any]) -> Any:
    import gymnasium

    if isinstance(env, gymnasium.Env):
        if make_kwargs:
            raise InputError(f"{', '.join(make_kwargs)} can only be given with an environment id")
        return env
    if not isinstance(env, str):
        raise InputError(f"env must be a Gymnasium environment or id, not {type(env).__name__}")
    if env.startswith(("MiniGrid", "BabyAI")):
        require("minigrid", f"The environment {env}")
        import_module("minigrid")  # This registers its ids.
    try:
        return gymnasium.make(env, **make_kwargs)
    except (
        gymnasium.error.Error,
        AssertionError,
        ImportError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"Gymnasium cannot make {env}: {' '.join(str(error).split())}") from None


def _is_minigrid(env: Any) -> bool:
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(env, module.MiniGridEnv)


def _lenses(env: Any) -> list[Any]:
    """The wrappers that change the image, innermost first. Any that changes more is refused."""
    lenses: list[Any] = []
    while env is not env.unwrapped:
        package, name = type(env).__module__.partition(".")[0], type(env).__name__
        if package == "minigrid" and name in _LENSES:
            lenses.insert(0, env)
        elif package != "gymnasium" or name not in _BYSTANDERS:
            raise InputError(
                f"the wrapper {name} may change the model, and cannot be read as a table; pass "
                "env.unwrapped, then make the change with observation= or MDP.replace"
            )
        env = env.env
    return lenses
