from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fewbits as fb
from fewbits.runs import load_config
from fewbits.runs.explore import ExploreConfig

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("explore*.toml"))

EXPERIMENT = """
agents = [
    {kind = "thompson"},
    {kind = "blasts", name = "<b>mine</b> $x"},
    {kind = "thompson", name = "twin"},
]

[[problems]]
kind = "counts"
path = "ads.csv"
successes = ["clicks", "sales"]
trials = "views"
arms = 3
runs = 7
steps = 50
spectrum = [0.01]
spectrum_runs = 6

[[problems]]
kind = "task"
task = {kind = "map", rows = "S.G"}
horizon = 4
runs = 2
steps = 5
"""


@pytest.fixture
def experiment(tmp_path):
    (tmp_path / "ads.csv").write_text("clicks,sales,views\n1,0,9\n4,1,9\n8,0,9\n2,0,20\n")
    (tmp_path / "experiment.toml").write_text(EXPERIMENT)
    return tmp_path / "experiment.toml"


def test_an_experiment_runs_to_a_report(cli, experiment, tmp_path):
    done = cli("explore", experiment, "--out", tmp_path / "run")
    assert done.code == 0
    assert "had the least regret" in " ".join(done.out.split())
    run = fb.load(tmp_path / "run")
    results = run.results.set_index("agent")
    assert len(results) == 4 + 2 + 4
    assert results.at["twin", "regret"] == results.at["Thompson", "regret"]
    regret = run.arrays["regret_0"]
    interval = stats.ttest_1samp(regret, 0).confidence_interval()
    assert tuple(results.loc["Thompson", ["low", "high"]]) == pytest.approx(tuple(interval))
    level = results.loc["BLASTS, distortion 0.01"]
    assert level["ratio"] == pytest.approx(level["regret"] / regret[:6].mean())
    assert results.at["Thompson", "bound"] == pytest.approx(np.sqrt(3 * np.log(3) * 25))
    assert "not drawn from the prior" in results.at["Thompson", "bound_basis"]
    page = (tmp_path / "run" / "report.html").read_text()
    assert "<b>mine" not in page
    assert "&lt;b&gt;mine" in page
    assert load_config(ExploreConfig, run.path / "config.toml").agents[1].kind == "blasts"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{kind = "thompson"}', '{kind = "thompson", beta = 1}', "has no 'beta'"),
        ('{kind = "thompson"}', '{kind = "tomson"}', "kind must be one of"),
        ('{kind = "thompson"}', '{kind = "blasts", beta = 1, rate = 1}', "beta and rate"),
        ('{kind = "thompson"}', '{kind = "vsrl"}', "needs one of"),
        ('"twin"', '"Thompson"', "two agents"),
        ('"views"', '"view"', "did you mean 'views'"),
        ('"views"', '"sales"', "row 2"),
        ("arms = 3", "arms = 5", "has 4 rows"),
        ("steps = 50", "steps = 10_000_000_000", "limit"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(cli, experiment, tmp_path, old, new, message):
    experiment.write_text(EXPERIMENT.replace(old, new))
    done = cli("explore", experiment, "--out", tmp_path / "run")
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_build(path, tmp_path):
    copy = tmp_path / path.name
    copy.write_text(path.read_text())
    rows = "".join(f"{row % 5},{row % 7},50\n" for row in range(300))
    (tmp_path / "contest_651.csv").write_text("funny,somewhat_funny,unfunny\n" + rows)
    for problem in load_config(ExploreConfig, copy).problems:
        assert len(problem.build(np.random.default_rng(0)).truths) == problem.runs
