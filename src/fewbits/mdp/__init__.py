"""Tabular tasks: the model, planning, policy evaluation, aggregation and metrics."""

from fewbits.mdp.grid import Grid
from fewbits.mdp.model import MDP
from fewbits.mdp.observations import Emission

__all__ = ["MDP", "Emission", "Grid"]
