"""How often the intervals of `fewbits.transfer.estimate` hold the exact study's values.

    python examples/estimate_coverage.py SETTING [--episodes N] [--repeats N]

Each repeat logs fresh episodes of known tasks, estimates every metric, and runs the exact study on
the same frozen levels. The table gives the share of intervals that held the exact value, apart for
exact values of 0, and the mean error before and after the correction for small samples.
"""

import argparse
import sys

import numpy as np
import pandas as pd

from fewbits import envs, solve, transfer
from fewbits.transfer.rollouts.example import example_tasks


def covered():
    """Random tasks that never end, with random experts. Episodes are cut at 20 steps."""
    rng = np.random.default_rng(1)
    tasks = [envs.random_mdp(6, 3, successors=6, discount=0.9, rng=rng) for _ in range(4)]
    return [(task, rng.dirichlet(np.full(3, 3.0), 6)) for task in tasks], 2, 20


def rooms():
    """The built-in example: one target is the source itself, so its distances are 0."""
    return list(example_tasks().values()), 1, 40


def lakes():
    """Optimal experts on slippery lakes, which leave most actions and some cells untried."""
    tasks = envs.lakes(5, size=5, observation="position", slip=0.2, rng=1)
    return [(task, solve(task).policy) for task in tasks], 2, None


SETTINGS = {setting.__name__: setting for setting in (covered, rooms, lakes)}


def compare(setting, episodes, rng, **options):
    """One estimate's table, with a column of the exact values."""
    pairs, n_sources, max_steps = setting
    logs = [
        transfer.collect_episodes(*pair, episodes, task=str(number), max_steps=max_steps, rng=rng)
        for number, pair in enumerate(pairs)
    ]
    tasks, experts = zip(*pairs, strict=True)
    # Rooms and lakes pay 1 once, at the goal.
    ranges = {"reward_range": (0, 1), "value_range": (0, 1) if tasks[0].grid else None}
    options = {"discount": tasks[0].discount, "rng": rng} | ranges | options
    found = transfer.estimate(pd.concat(logs), range(n_sources), **options)
    exact = transfer.study(
        tasks[:n_sources],
        tasks[n_sources:],
        experts=(experts[:n_sources], experts[n_sources:]),
        encoders=found.encoders,
        ground=options.get("ground", "value"),
    ).table.set_index(["target", "level"])
    exact["target_relevance"] = exact["target_rate"] - exact["target_excess"]
    table = found.table
    targets = table["target"].fillna(str(n_sources)).astype(int) - n_sources
    places = zip(targets, table["level"].fillna(0), table["metric"], strict=True)
    table["exact"] = [exact.at[(target, level), metric] for target, level, metric in places]
    table["held"] = table["exact"].between(table["low"] - 1e-9, table["high"] + 1e-9)
    return table


def summary(table):
    """Coverage and mean errors, by metric."""
    finite = np.isfinite(table["exact"]) & np.isfinite(table["estimate"])
    zero, kept = table["exact"].abs() < 1e-9, table[finite]
    columns = {
        "held": table["held"][~zero],
        "held_at_0": table["held"][zero],
        "bracketed": table["uncovered"] > 0,
        "exact": kept["exact"],
        "raw_error": kept["uncorrected"] - kept["exact"],
        "error": kept["estimate"] - kept["exact"],
        "width": kept["high"] - kept["low"],
    }
    return pd.DataFrame(columns, dtype=float).groupby(table["metric"]).mean()


def main():
    """Run the setting named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("setting", choices=SETTINGS)
    parser.add_argument("--episodes", type=int, default=200, help="of each task")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--resamples", type=int, default=40)
    given = parser.parse_args()
    setting, options = (
        SETTINGS[given.setting](),
        {"rates": [0.5, 1.5], "resamples": given.resamples},
    )
    streams = np.random.default_rng(0).spawn(given.repeats)
    tables = [compare(setting, given.episodes, rng, **options) for rng in streams]
    sys.stdout.write(summary(pd.concat(tables, ignore_index=True)).round(4).to_string() + "\n")


if __name__ == "__main__":
    main()
