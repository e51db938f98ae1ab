"""The life of a run, the same for every command: claim a folder, compute, draw, publish."""

import shutil
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

import fewbits
from fewbits import report
from fewbits.errors import InputError
from fewbits.files import write_atomically
from fewbits.report.findings import Findings
from fewbits.runs import storage
from fewbits.runs.config import Settings, fingerprint, to_toml
from fewbits.runs.folder import UNFINISHED, Run, load, publish, read_record
from fewbits.runs.sweep import Execution, Sweep


def execute(
    command: str,
    config: Settings,
    compute: Callable[[Settings, Sweep], Findings],
    out: Path | str,
    execution: Execution | None = None,
) -> Run:
    """Run `compute` and write its run folder, or continue an interrupted run of the same config.

    The report comes from ``fewbits.report.COMMAND.build``. A folder that already holds this very
    run is opened as it is, unless `execution.force` is set.
    """
    folder, execution = Path(out), execution or Execution()
    key = fingerprint(command, config)
    work = folder / UNFINISHED / key
    if not execution.force and not work.is_dir():
        if read_record(folder).get("fingerprint") == key:
            shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
            return load(folder)
        _refuse_if_occupied(folder)
    created = next((path for path in [*work.parents[::-1], work] if not path.exists()), None)
    work.mkdir(parents=True, exist_ok=True)
    try:
        with threadpool_limits(limits=1):
            files = storage.encode(compute(config, Sweep(work, execution)))
    except BaseException as error:
        # Saved cells are worth keeping, unless the input itself has to change.
        if created and (isinstance(error, InputError) or not any(work.iterdir())):
            _remove_up_to(work, created)
        raise
    execution.progress("Drawing the report", 0, 1)
    findings = storage.decode(files.__getitem__)
    summary, drawn = _draw(command, findings, fewbits.__version__)
    texts = {**findings.facts.get("files", {}), "config.toml": to_toml(config)}
    record = {
        "package_version": fewbits.__version__,
        "command": command,
        "seed": getattr(config, "seed", None),
        "fingerprint": key,
        "summary": summary,
    }
    publish(
        folder, files | drawn | {name: text.encode() for name, text in texts.items()}, record, work
    )
    execution.progress("Drawing the report", 1, 1)
    return load(folder)


def redraw(path: Path | str) -> Run:
    """Draw a run's report and figures again from its stored results."""
    run = load(path)
    if run.command not in dir(report):
        raise InputError(f"{path} comes from an unknown command, {run.command!r}; upgrade fewbits")
    for name, data in _draw(run.command, run, run.version)[1].items():
        write_atomically(run.path / name, data)
    return run


def _draw(command: str, findings: Findings, version: str) -> tuple[list[str], dict[str, bytes]]:
    from fewbits.report.render import render  # Workers never draw, so they skip these imports.
    from fewbits.report.style import house_style

    with house_style():
        page = getattr(report, command).build(findings)
    footer = f"Computed by fewbits {command}, version {version}. Information is in bits."
    return list(page.answer), render(page, footer)


def _refuse_if_occupied(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give --out a folder")
    if read_record(folder) or any(folder.glob(f"{UNFINISHED}/*")):
        contents = "a run with other settings or input"
    elif any(path.name != UNFINISHED for path in folder.glob("*")):
        contents = "other files"
    else:
        return
    raise InputError(f"{folder} holds {contents}; choose another --out, or add --force")


def _remove_up_to(work: Path, outermost: Path) -> None:
    """Remove `work` and the parents made for it, but none that another run has since filled."""
    shutil.rmtree(work)
    for parent in work.parents:
        if not parent.is_relative_to(outermost) or any(parent.iterdir()):
            return
        parent.rmdir()
