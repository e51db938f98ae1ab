"""Why the default shortfall differs from the published one, step by step.

    python examples/behavior_published.py FOLDER [FIGURE.png]

FOLDER holds collins2018.csv and steyvers2019.csv.xz, and the stored values of Gershman (2020) as
collins2018_points.csv and steyvers2019_points.csv.
"""

import sys
from pathlib import Path

import pandas as pd

from fewbits.behavior import analyze, read_trials
from fewbits.behavior.frontier import best_at
from fewbits.report.style import GREY, colour, house_style, panels

STEPS = ["Published", "Exact frontier", "Block by block", "Misses dropped", "Less sampling"]


def steps(path: Path, stored: Path, by: list[str], within: list[str]) -> pd.DataFrame:
    """Each subject's shortfall after each change to the published recipe."""
    trials = read_trials(path, by, misses="keep")
    kept, dropped = analyze(trials, resamples=0), analyze(path, by).average(within)
    # The published recipe reads the frontier at a subject's mean complexity over blocks.
    rates = kept.table.groupby(within)["complexity"].transform("mean").to_numpy()
    frontier = best_at(trials.counts().sum(axis=2), trials.reward_tables, rates).rewards
    at_mean = kept.table.assign(gap=frontier - kept.table["reward"]).groupby(within)["gap"].mean()
    values = [
        pd.read_csv(stored)["bias"],
        at_mean.to_numpy(),
        kept.average(within)["shortfall"],
        dropped["shortfall"],
        dropped["excess_shortfall"],
    ]
    return dropped[within].assign(**dict(zip(STEPS, values, strict=True)))


def main(folder: Path, figure_path: str | None = None) -> None:
    """Print the mean after each step, and draw the means with their 95% intervals."""
    within = ["subject", "set_size"]
    collins = steps(
        folder / "collins2018.csv", folder / "collins2018_points.csv", [*within, "block"], within
    )
    studies = {f"Collins, set size {size}": part for size, part in collins.groupby("set_size")}
    studies["Steyvers"] = steps(
        folder / "steyvers2019.csv.xz", folder / "steyvers2019_points.csv", within[:1], within[:1]
    )
    means = pd.DataFrame({name: part[STEPS].mean() for name, part in studies.items()})
    sys.stdout.write(f"{means.round(4).to_string()}\n")
    if figure_path is None:
        return
    with house_style():
        figure, grid = panels(len(studies), share_x=True, share_y=True, size=(2.9, 2.4))
        for ax, (name, part) in zip(grid, studies.items(), strict=True):
            errors, shades = 1.96 * part[STEPS].sem(), [GREY, GREY, GREY, colour(0), colour(2)]
            ax.barh(STEPS, means[name], 0.6, xerr=errors, color=shades)
            ax.set(title=name, xlabel="Mean shortfall", ylim=(len(STEPS) - 0.5, -0.5))
            ax.set_xticks([0, 0.05, 0.1])
        figure.savefig(figure_path, dpi=110)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
