"""The agents that a config for ``fewbits explore`` can name."""

import inspect
from typing import Any, Self

import pydantic

from fewbits import explore
from fewbits.runs.config import Config
from fewbits.runs.explore_problems import Amount, Setting
from fewbits.runs.task_specs import Count

Learner = explore.Agent | explore.EpisodicAgent

AGENTS: dict[str, tuple[str, type[Learner]]] = {
    "thompson": ("Thompson", explore.Thompson),
    "satisficing": ("Satisficing Thompson", explore.SatisficingThompson),
    "subsampled": ("Subsampled Thompson", explore.SubsampledThompson),
    "greedy": ("Greedy", explore.Greedy),
    "ucb": ("UCB", explore.Ucb),
    "blasts": ("BLASTS", explore.Blasts),
    "ids": ("IDS", explore.Ids),
    "blaids": ("BLAIDS", explore.Blaids),
    "psrl": ("PSRL", explore.Psrl),
    "vsrl": ("VSRL", explore.Vsrl),
}


class AgentSpec(Config):
    """One `[[agents]]` table. Its keys, apart from `kind` and `name`, go to the agent's class."""

    kind: str
    name: str | None = None
    beta: Amount | None = None
    distortion: Amount | None = None
    rate: Amount | None = None
    measure: str | None = None
    samples: Count | None = None
    reuse: bool | None = None
    horizon: Count | None = None
    tolerance: Amount | None = None
    choice: str | None = None
    size: Count | None = None
    width: Amount | None = None

    @pydantic.model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind not in AGENTS:
            raise ValueError(f"kind must be one of {', '.join(AGENTS)}, not {self.kind!r}")
        accepted = set(inspect.signature(AGENTS[self.kind][1]).parameters)
        for key in self._options().keys() - (accepted - {"horizon"} if self.episodic else accepted):
            raise ValueError(f"a {self.kind} agent has no '{key}'; remove it")
        return self

    @property
    def episodic(self) -> bool:
        """Whether it plays MDPs, not bandits."""
        return issubclass(AGENTS[self.kind][1], explore.EpisodicAgent)

    @property
    def label(self) -> str:
        """What tables and figures call it."""
        options = self._options().items()
        keys = [f"{k} {v:g}" if isinstance(v, float) else f"{k} {v}" for k, v in options]
        return self.name or ", ".join([AGENTS[self.kind][0], *keys])

    def build(self, setting: Setting) -> Learner:
        """Return the agent."""
        kind: Any = AGENTS[self.kind][1]
        horizon = {"horizon": setting.horizon} if self.episodic else {}
        agent: Learner = kind(setting.prior, **horizon, **self._options(), rng=0)
        return agent

    def _options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"kind", "name"}, exclude_none=True)
