"""Optional dependencies, and the command that installs a missing one."""

import json
import shlex
import sys
from importlib import metadata, util

from fewbits.errors import MissingExtraError

MODULES_OF_EXTRA = {
    "cluster": ("distributed",),
    "deep": ("jax", "optax", "equinox"),
    "excel": ("python_calamine",),
    "minigrid": ("minigrid",),
    "parquet": ("pyarrow",),
}


def require(extra: str, purpose: str) -> None:
    """Raise unless the extra is installed. `purpose` opens the message: "Reading Excel"."""
    if all(util.find_spec(module) for module in MODULES_OF_EXTRA[extra]):
        return
    requirement = shlex.quote(f"fewbits[{extra}]{_origin()}")
    raise MissingExtraError(
        f"{purpose} needs the '{extra}' extra. Install it with: "
        f"{shlex.quote(sys.executable)} -m pip install {requirement}"
    )


def _origin() -> str:
    """Where this copy came from, since the bare name could fetch someone else's package."""
    record = json.loads(metadata.distribution("fewbits").read_text("direct_url.json") or "{}")
    if "vcs_info" in record:
        vcs = record["vcs_info"]
        return f" @ {vcs['vcs']}+{record['url']}@{vcs['commit_id']}"
    return f" @ {record['url']}" if record else ""
