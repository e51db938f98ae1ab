"""One row of the results of ``fewbits explore``: an agent's regret, target and bound."""

from typing import Any

import numpy as np

from fewbits import explore as agents
from fewbits.arrays import Floats
from fewbits.explore.simulation import mean_and_margin
from fewbits.runs.explore_agents import Learner
from fewbits.runs.explore_problems import Episodic, Problem, Setting


def summarise(
    agent: Learner,
    problem: Problem,
    setting: Setting,
    outcome: agents.Learning,
    reference: agents.Learning,
) -> dict[str, Any]:
    """The row for one agent on one problem. Its runs are the first of `reference`'s."""
    runs, target = len(outcome.regret), _target(agent, outcome)
    comparison = _compare(outcome.regret[:, -1], reference.regret[:runs, -1])
    size = {"runs": runs, "steps": problem.steps}
    return size | comparison | target | _bound(agent, problem, setting, target)


def _compare(regret: Floats, reference: Floats) -> dict[str, float]:
    """Means with 95% intervals. Runs are paired, so the ratio's is by the delta method."""
    mean, margin = map(float, mean_and_margin(regret))
    base = float(reference.mean())
    ratio = mean / base if base > 0 else np.nan
    spread = float(mean_and_margin(regret - ratio * reference)[1]) / base if base > 0 else np.nan
    own = {"regret": mean, "low": mean - margin, "high": mean + margin}
    return own | {"ratio": ratio, "ratio_low": ratio - spread, "ratio_high": ratio + spread}


def _target(agent: Learner, outcome: agents.Learning) -> dict[str, float]:
    allowed = agent.settings().get("distortion")
    row = {"allowed_distortion": np.nan if allowed is None else allowed}
    if outcome.rate is None or outcome.distortion is None:
        return row | dict.fromkeys(("first_rate", "first_distortion", "last_rate"), np.nan)
    first = {"first_rate": outcome.rate[:, 0], "first_distortion": outcome.distortion[:, 0]}
    return row | {
        key: at.mean() for key, at in (first | {"last_rate": outcome.rate[:, -1]}).items()
    }


def _bound(
    agent: Learner, problem: Problem, setting: Setting, target: dict[str, float]
) -> dict[str, Any]:
    """The agent's regret bound, if it has one here, and how far it can be trusted."""
    prior, steps, fixed = setting.prior, problem.steps, not np.isnan(target["allowed_distortion"])
    point = target["first_rate"], target["allowed_distortion" if fixed else "first_distortion"]
    doubts = [] if setting.from_prior else ["the problem is not drawn from the prior"]
    if agent.compresses and not fixed:
        doubts.append("the agent's D changes, and the first step's is used")
    if isinstance(prior, agents.BetaBernoulli) and type(agent) is agents.Thompson:
        bound, worst, basis = agents.thompson_bound(prior.arms, steps), steps, "theorem"
    elif isinstance(prior, agents.BetaBernoulli) and type(agent) is agents.Blasts:
        bound, worst = agents.blasts_bound(prior.arms, steps, *point), steps
        basis = f"estimate from {agent.samples} samples"
    elif isinstance(agent, agents.Vsrl) and isinstance(problem, Episodic) and agent.measure == "q":
        ratio = problem.information_ratio
        ratio = agent.q.size * agent.horizon**2 / 2 if ratio is None else ratio
        bound = agents.vsrl_bound(steps, agent.horizon, *point, ratio)
        worst = steps * agent.horizon
        basis = (
            f"estimate from {agent.samples} samples, assuming an information ratio of {ratio:,g}"
        )
    else:
        return {"bound": np.nan, "bound_vacuous": False, "bound_basis": ""}
    basis = f"guide only: {'; '.join(doubts)}" if doubts else basis
    return {"bound": bound, "bound_vacuous": bound >= worst, "bound_basis": basis}
