"""What the terminal shows of a run: progress, then the answer."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fewbits.runs import Execution, Run
    from fewbits.runs.config import Settings

LOG_SECONDS = 10
"""Without a terminal, progress is a line this often, and one when a stage ends."""


def launch(
    command: "Callable[[Settings, Path, Execution], Run]",
    config: "Settings",
    out: Path,
    force: bool,
    workers: int,
    scheduler: str | None,
) -> None:
    """Run a command with a progress bar for each stage, and print what it found."""
    from rich import progress
    from rich.console import Console

    from fewbits.runs import Execution

    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )
    stages: dict[str, progress.TaskID] = {}
    next_line = time.monotonic() + LOG_SECONDS

    def show(stage: str, done: int, total: int) -> None:
        nonlocal next_line
        if stage not in stages:
            stages[stage] = bars.add_task(stage)
        bars.update(stages[stage], completed=done, total=total)
        if bars.disable and (0 < done == total or time.monotonic() > next_line):
            next_line = time.monotonic() + LOG_SECONDS
            console.print(f"{stage}: {done:,}/{total:,}", markup=False, highlight=False)

    try:
        with bars:
            run = command(config, out, Execution(workers, scheduler, force, show))
    except (KeyboardInterrupt, SystemError) as error:
        if not _interrupted(error):
            raise
        console.print("Interrupted. Finished work is kept: repeat the command to continue.")
        raise SystemExit(130) from None
    print_summary(run)


def print_summary(run: "Run") -> None:
    """Print a run's answer, and where its report is."""
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    for sentence in run.summary:
        console.print(sentence, end="\n\n", width=min(console.width, 100))
    console.print(f"Report: {run.path / 'report.html'}", style="bold", soft_wrap=True)


def _interrupted(error: BaseException | None) -> bool:
    """Whether Ctrl-C was pressed. In a kernel, numba reports it as a SystemError's cause."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)
