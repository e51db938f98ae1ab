"""Where tasks come from: generated rooms, typed maps, Gymnasium, MiniGrid and users' arrays."""

from fewbits.envs.archives import load, load_expert, save
from fewbits.envs.cells import layout_of
from fewbits.envs.gym import from_gymnasium, minigrids, state_of
from fewbits.envs.maps import Rules, from_map, read_map
from fewbits.envs.minigrid import Snapshot, snapshot
from fewbits.envs.procedural import LADDER_FAMILIES, ladder, lakes, rooms
from fewbits.envs.structured import block, contextual, random_mdp

__all__ = [
    "LADDER_FAMILIES",
    "Rules",
    "Snapshot",
    "block",
    "contextual",
    "from_gymnasium",
    "from_map",
    "ladder",
    "lakes",
    "layout_of",
    "load",
    "load_expert",
    "minigrids",
    "random_mdp",
    "read_map",
    "rooms",
    "save",
    "snapshot",
    "state_of",
]
