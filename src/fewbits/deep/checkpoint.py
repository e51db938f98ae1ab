"""A training run's state on disk, in one npz file that is replaced atomically."""

import hashlib
import io
import time
import zipfile
from pathlib import Path

import jax
import numpy as np

from fewbits.deep.iteration import State
from fewbits.errors import InputError
from fewbits.files import write_atomically

SECONDS_BETWEEN_SAVES = 10.0

History = list[dict[str, float]]


class Checkpoint:
    """The file of one run. `identity` is a tree of all that decides the run, bar its length."""

    def __init__(self, path: Path | str, identity: object) -> None:
        self.path = Path(path)
        digest = hashlib.sha256()
        for leaf in jax.tree.leaves(identity):
            digest.update(np.asarray(leaf).tobytes())
        self._digest = digest.hexdigest()
        self._saved_at = time.monotonic()

    def restore(self, initial: State) -> tuple[State, History]:
        """The saved state and history, or a fresh start if nothing is saved."""
        if not self.path.exists():
            return initial, []
        leaves, layout = jax.tree.flatten(initial)
        try:
            with np.load(self.path, allow_pickle=False) as saved:
                ours = saved["digest"] == self._digest
                leaves = [saved[f"arr_{index}"] for index in range(len(leaves))]
                columns, rows = saved["columns"].tolist(), saved["history"].tolist()
        except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            raise InputError(f"{self.path} is not a checkpoint; choose another path") from None
        if not ours:
            raise InputError(
                f"{self.path} is the checkpoint of a run with other levels, settings or seeds; "
                "choose another path"
            )
        history = [dict(zip(columns, row, strict=True)) for row in rows]
        return jax.device_put(jax.tree.unflatten(layout, leaves)), history

    def save(self, state: State, history: History, *, now: bool) -> None:
        """Save, unless it was done a moment ago and `now` is false."""
        if not now and time.monotonic() - self._saved_at < SECONDS_BETWEEN_SAVES:
            return
        data = io.BytesIO()
        rows = [list(row.values()) for row in history]
        leaves = jax.tree.leaves(state)
        np.savez(data, *leaves, digest=self._digest, columns=list(history[0]), history=rows)
        write_atomically(self.path, data.getvalue())
        self._saved_at = time.monotonic()
