"""Maximum likelihood for one subject: screen many points, then climb from the best few."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import optimize, special

from fewbits.arrays import Floats
from fewbits.behavior import dynamics
from fewbits.behavior.dynamics import Blocks
from fewbits.behavior.models import Model
from fewbits.errors import ConvergenceError

Losses = Callable[[Floats], Floats]

SCREENED_PER_START = 5
"""Random points tried for each start and parameter."""
GRADIENT_STEP = 1e-7
CURVATURE_STEP = 1e-3
STRETCH = 30.0
"""L-BFGS-B first steps by the whole gradient; on a wider box, that step stays near the start."""
TOLERANCE = 1e-8
MAX_EVALUATIONS = 2000


@dataclass(frozen=True)
class Maximum:
    """The best point, on the fitting scale, and how many starts came within 0.1 nats of it."""

    units: Floats
    log_likelihood: float
    agreeing: int


def maximise_all(
    models: Sequence[Model], blocks: Blocks, starts: int, rng: np.random.Generator
) -> dict[str, Maximum]:
    """Fit each model. One that follows its parent also starts from the parent's maximum."""
    found: dict[str, Maximum] = {}
    known: dict[str | None, dict[str, float]] = {}
    for model in models:
        found[model.name] = _maximise(model, blocks, starts, known.get(model.parent), rng)
        known[model.name] = dict(
            zip(model.names, model.values(found[model.name].units), strict=True)
        )
    return found


def intervals(model: Model, blocks: Blocks, units: Floats, confidence: float) -> Floats:
    """(2, parameters): Wald intervals on the fitting scale, as values within the bounds."""
    steps = CURVATURE_STEP * np.eye(len(units))
    first, second = np.triu_indices(len(units))
    centre = np.clip(units, 2 * CURVATURE_STEP, 1 - 2 * CURVATURE_STEP)
    corners = [centre + a * steps[first] + b * steps[second] for a in (1, -1) for b in (1, -1)]
    values = _losses(model, blocks)(np.concatenate(corners)).reshape(4, -1)
    curvature = np.empty(steps.shape)
    curvature[first, second] = curvature[second, first] = [1, -1, -1, 1] @ values
    strengths, directions = np.linalg.eigh(curvature / (2 * CURVATURE_STEP) ** 2)
    # Along a flat direction the data say nothing, and the interval spans the whole range.
    variances = directions**2 @ (1 / np.maximum(strengths, 1.0))
    margins = special.ndtri((1 + confidence) / 2) * np.sqrt(variances)
    return model.values(np.clip([units - margins, units + margins], 0.0, 1.0))


def _maximise(
    model: Model,
    blocks: Blocks,
    starts: int,
    parent: dict[str, float] | None,
    rng: np.random.Generator,
) -> Maximum:
    losses = _losses(model, blocks)
    points = _candidates(model, SCREENED_PER_START * starts * len(model.parameters), rng)
    origins = list(points[np.argsort(losses(points))[:starts]])
    if parent is not None:
        # With its own rate or weight at 0, a model is its parent.
        shared = {"perseveration": 0.0, "beta_rate": 0.0} | parent
        best = zip(model.names, model.values(origins[0]), strict=True)
        origins.append(model.units(np.array([shared.get(name, value) for name, value in best])))
    climbs = [_climb(losses, origin) for origin in origins]
    if all(climb.status == 1 for climb in climbs):
        raise ConvergenceError(
            f"no start of {model.name} settled in {MAX_EVALUATIONS} steps; raise starts"
        )
    ends = np.array([climb.x for climb in climbs])
    reached = losses(ends)
    agreeing = int(np.sum(reached <= reached.min() + 0.1))
    return Maximum(ends[reached.argmin()], -float(reached.min()), agreeing)


def _candidates(model: Model, count: int, rng: np.random.Generator) -> Floats:
    """Half from the usual ranges and half from anywhere, though times always start as usual."""
    low, high = model.units(np.array([parameter.usual for parameter in model.parameters]).T)
    points = rng.uniform(low, high, (count, len(low)))
    free = np.array([not name.startswith("rt_") for name in model.names])
    points[::2, free] = rng.random(points[::2, free].shape)
    return points


def _losses(model: Model, blocks: Blocks) -> Losses:
    fixed = partial(dynamics.losses, model.rule, np.array(model.slots), model.scales)
    return lambda units: fixed(units, blocks, dynamics.NO_CHANCE)


def _climb(losses: Losses, origin: Floats) -> optimize.OptimizeResult:
    stencil = np.vstack([np.zeros(len(origin)), GRADIENT_STEP * np.eye(len(origin))])

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        values = losses(point / STRETCH + stencil)
        return values[0], (values[1:] - values[0]) / (GRADIENT_STEP * STRETCH)

    result = optimize.minimize(
        loss_and_gradient,
        np.clip(origin, 0.0, 1.0) * STRETCH,
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(0.0, STRETCH),
        options={"ftol": TOLERANCE, "maxfun": MAX_EVALUATIONS},
    )
    result.x /= STRETCH
    return result
