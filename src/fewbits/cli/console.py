"""What the terminal shows of a run: progress, then the answer."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fewbits.runs import Execution, Run
    from fewbits.runs.config import Settings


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
    logged: set[tuple[str, int]] = set()

    def show(stage: str, done: int, total: int) -> None:
        if stage not in stages:
            stages[stage] = bars.add_task(stage)
        bars.update(stages[stage], completed=done, total=total)
        # A log file gets a line for each quarter of a stage.
        quarter = (stage, 4 * done // max(total, 1))
        if bars.disable and done > 0 and quarter not in logged:
            logged.add(quarter)
            console.print(f"{stage}: {done:,}/{total:,}", markup=False, highlight=False)

    with bars:
        run = command(config, out, Execution(workers, scheduler, force, show))
    print_summary(run)


def print_summary(run: "Run") -> None:
    """Print a run's answer, and where its report is."""
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    for sentence in run.summary:
        console.print(sentence, end="\n\n", width=min(console.width, 100))
    console.print(f"Report: {run.path / 'report.html'}", style="bold", soft_wrap=True)
