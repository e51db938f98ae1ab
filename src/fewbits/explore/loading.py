"""Turning a saved file back into an agent."""

from pathlib import Path
from typing import Any

from fewbits.errors import InputError
from fewbits.explore import saving
from fewbits.explore.agent import Agent
from fewbits.explore.blasts import Blasts
from fewbits.explore.classic import Greedy, SatisficingThompson, SubsampledThompson, Thompson, Ucb
from fewbits.explore.directed import Blaids, Ids
from fewbits.explore.episodic import EpisodicAgent, Psrl, Vsrl
from fewbits.explore.models import DirichletNormalGamma
from fewbits.explore.posteriors import BetaBernoulli, Gaussian, LinearGaussian, Posterior

_KINDS = {
    "posterior": (BetaBernoulli, Gaussian, LinearGaussian, DirichletNormalGamma),
    "agent": (
        *(Thompson, SatisficingThompson, SubsampledThompson, Greedy, Ucb),
        *(Blasts, Ids, Blaids, Psrl, Vsrl),
    ),
}


def load(path: Path | str, posterior: Posterior | None = None) -> Agent | EpisodicAgent:
    """Open an agent that `save` wrote. It continues exactly as the saved one would have.

    A posterior of your own is not in the file: restore it yourself, and pass it as `posterior`.
    """
    record = saving.read(path)
    if ("posterior" in record) != (posterior is None):
        fix = "pass it as posterior=" if posterior is None else "leave out posterior="
        raise InputError(f"{path} {'lacks' if posterior is None else 'holds'} its posterior; {fix}")
    try:
        beliefs = _build(record, "posterior") if posterior is None else posterior
        agent: Agent | EpisodicAgent = _build(record, "agent", beliefs)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return agent


def _build(record: saving.Record, part: str, *arguments: Any) -> Any:
    for kind in _KINDS[part]:
        if kind.__name__ == record[part]:
            built = kind(*arguments, **saving.settings_in(record, part))
            built.restore(record, part)
            return built
    raise InputError(f"there is no {part} called {record[part]!r}")
