"""Where tasks come from: generated rooms, typed maps, Gymnasium, MiniGrid and users' arrays."""

from fewbits.envs.cells import layout_of
from fewbits.envs.maps import Rules, from_map, read_map
from fewbits.envs.procedural import LADDER_FAMILIES, ladder, lakes, rooms

__all__ = [
    "LADDER_FAMILIES",
    "Rules",
    "from_map",
    "ladder",
    "lakes",
    "layout_of",
    "read_map",
    "rooms",
]
