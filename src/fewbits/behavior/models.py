"""The cognitive models: which parameters each one frees, and their ranges."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fewbits.arrays import Floats, as_number
from fewbits.behavior import dynamics
from fewbits.errors import InputError


@dataclass(frozen=True)
class Parameter:
    """A parameter's bounds, and the `usual` range that recovery draws from.

    It is fitted on a scale from 0 to 1. A positive `bend` gives more of that scale to small values.
    """

    name: str
    low: float
    high: float
    usual: tuple[float, float]
    bend: float = 1e-9


@dataclass(frozen=True, repr=False)
class Model:
    """A learning rule and its free parameters; every other parameter is 0.

    `parent` names the simpler model that this one contains.
    """

    name: str
    rule: int
    parameters: tuple[Parameter, ...]
    parent: str | None = None

    def __repr__(self) -> str:
        return f"Model({self.name}: {', '.join(self.names)})"

    @property
    def names(self) -> list[str]:
        """The free parameters, in order."""
        return [parameter.name for parameter in self.parameters]

    @property
    def slots(self) -> list[int]:
        """Where each free parameter goes in the vector that the dynamics read."""
        return [dynamics.PARAMETERS.index(name) for name in self.names]

    @property
    def scales(self) -> Floats:
        """(3, parameters): the lows, highs and bends."""
        return np.array([(each.low, each.high, each.bend) for each in self.parameters]).T.copy()

    def values(self, units: Floats) -> Floats:
        """Parameter values from their places on the fitting scale."""
        low, high, bend = self.scales
        return np.asarray(low + (high - low) * np.expm1(bend * units) / np.expm1(bend))

    def units(self, values: Floats) -> Floats:
        """The inverse of `values`."""
        low, high, bend = self.scales
        return np.asarray(np.log1p((values - low) / (high - low) * np.expm1(bend)) / bend)

    def checked(self, values: Mapping[str, float]) -> Floats:
        """The values of exactly this model's parameters, each within its bounds."""
        if set(values) != set(self.names):
            raise InputError(f"{self.name} needs {', '.join(self.names)}; got {', '.join(values)}")
        return np.array(
            [as_number(values[p.name], p.name, low=p.low, high=p.high) for p in self.parameters]
        )


def _rate(name: str, usual: tuple[float, float]) -> Parameter:
    return Parameter(name, 0.0, 1.0, usual, bend=5.0)


_STATIC = (Parameter("beta", 0.0, 50.0, (1.0, 8.0), bend=4.0),)
_DELTA = (*_STATIC, _rate("learning_rate", (0.05, 0.6)))
_PERSEVERATION = Parameter("perseveration", -5.0, 5.0, (0.0, 1.5))
_ACTOR_CRITIC = (
    Parameter("beta", *dynamics.BETA_RANGE, (1.0, 4.0), bend=5.0),
    _rate("actor_rate", (0.01, 0.2)),
    _rate("critic_rate", (0.02, 0.5)),
    _rate("prior_rate", (0.0, 0.1)),
)
_BETA_RATE = _rate("beta_rate", (0.01, 0.2))
_CAPACITY = (_BETA_RATE, Parameter("capacity", 0.0, 5.0, (0.1, 1.5), bend=2.0))
_ASPIRATION = (_BETA_RATE, Parameter("aspiration", -1.0, 1.0, (0.3, 1.0)))

MODELS = {
    model.name: model
    for model in [
        Model("static", dynamics.STATIC, _STATIC),
        Model("static_perseveration", dynamics.STATIC, (*_STATIC, _PERSEVERATION), "static"),
        Model("delta", dynamics.DELTA, _DELTA),
        Model("delta_perseveration", dynamics.DELTA, (*_DELTA, _PERSEVERATION), "delta"),
        Model("actor_critic", dynamics.FIXED, _ACTOR_CRITIC),
        Model(
            "actor_critic_capacity", dynamics.CAPACITY, _ACTOR_CRITIC + _CAPACITY, "actor_critic"
        ),
        Model(
            "actor_critic_aspiration",
            dynamics.ASPIRATION,
            _ACTOR_CRITIC + _ASPIRATION,
            "actor_critic",
        ),
    ]
}


def get_model(name: str, time_unit: float | None = None) -> Model:
    """Look a model up. Given `time_unit`, a typical response time, it predicts times too."""
    if name not in MODELS:
        raise InputError(f"there is no model {name!r}; use {', '.join(MODELS)}")
    model = MODELS[name]
    if time_unit is None:
        return model

    def duration(name: str, low: float, usual: tuple[float, float]) -> Parameter:
        scaled = (usual[0] * time_unit, usual[1] * time_unit)
        return Parameter(name, low * time_unit, 50 * time_unit, scaled, bend=6.0)

    timing = (
        duration("rt_base", 1e-3, (0.3, 0.9)),
        duration("rt_cost", 0.0, (0.0, 0.5)),
        duration("rt_entropy", 0.0, (0.0, 0.5)),
        Parameter("rt_noise", 0.02, 5.0, (0.2, 0.7), bend=3.0),
    )
    return replace(model, parameters=model.parameters + timing)
