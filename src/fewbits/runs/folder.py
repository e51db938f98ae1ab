"""Run folders: what they hold, how they are written, and how they are opened."""

import json
import shutil
import tomllib
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewbits.errors import InputError
from fewbits.files import write_atomically
from fewbits.report.findings import Findings
from fewbits.runs import storage

FORMAT_VERSION = 1
UNFINISHED = ".unfinished"
"""The subfolder that holds a run's saved cells, under its fingerprint, until the run ends."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Run(Findings):
    """A finished run: its `results`, other `tables`, `arrays` and `facts`, and how it was made.

    Attributes:
        path: The run folder.
        command: The command that wrote it.
        version: The release of fewbits that computed it.
        config: Its settings, defaults included.
        summary: The sentences that open its report.
    """

    path: Path
    command: str
    version: str
    config: Mapping[str, Any]
    summary: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Run({self.command!r}, path={str(self.path)!r}, tables={list(self.tables)})"


def load(path: Path | str) -> Run:
    """Open the run folder that any command wrote, in this release or an earlier one."""
    folder = Path(path)
    record = read_record(folder)
    if not record:
        if (folder / UNFINISHED).is_dir():
            raise InputError(f"{folder} holds an unfinished run; repeat its command to continue")
        raise InputError(f"{folder} is not a run folder: it has no run.json from fewbits")
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} has format {record['format_version']}; upgrade fewbits")
    try:
        findings = storage.decode(lambda name: (folder / name).read_bytes())
        return Run(
            findings.tables,
            findings.arrays,
            findings.facts,
            path=folder,
            command=record["command"],
            version=record["package_version"],
            config=tomllib.loads((folder / "config.toml").read_text(encoding="utf-8")),
            summary=tuple(record["summary"]),
        )
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder} is damaged ({error}); run it again with --force") from None


def read_record(folder: Path) -> dict[str, Any]:
    """The contents of ``run.json``, or nothing if fewbits wrote none there."""
    try:
        record = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError):
        return {}
    ours = isinstance(record, dict) and isinstance(record.get("format_version"), int)
    return record if ours else {}


def publish(
    folder: Path, files: Mapping[str, bytes], record: Mapping[str, Any], work: Path
) -> None:
    """Put a finished run in `folder`, in place of an earlier run's files and no others.

    Everything is first written under `work`, so a full disk cannot harm the earlier run.
    ``run.json`` goes first and comes back last, so a mixture of two runs never opens.
    """
    full_record = {"format_version": FORMAT_VERSION, **record, "files": sorted(files)}
    ordered = {**files, "run.json": json.dumps(full_record, indent=1).encode()}
    staged = work / ".staged"
    for name, data in ordered.items():
        write_atomically(staged / name, data)
    outdated = set(read_record(folder).get("files", ()))
    (folder / "run.json").unlink(missing_ok=True)
    for path in [*folder.glob("*"), *folder.glob("*/*")]:
        if path.relative_to(folder).as_posix() in outdated:
            path.unlink()
    for name in ordered:
        (folder / name).parent.mkdir(exist_ok=True)
        (staged / name).replace(folder / name)
    shutil.rmtree(folder / UNFINISHED)
