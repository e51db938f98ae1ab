from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fewbits as fb
from fewbits.errors import InputError
from fewbits.runs import load, load_config
from fewbits.runs.generalize import GeneralizeConfig
from fewbits.transfer import excess_claim, generalize, study
from fewbits.transfer.experts import expert_of
from fewbits.transfer.generalization.learning import learn
from fewbits.transfer.generalization.population import Setting
from fewbits.transfer.intervals import rank_correlation
from tests.transfer.random_tasks import random_expert, random_task

SMALL = {"draws": [8, 10**8], "few_draws": [8], "repeats": 3, "levels": 3, "folds": 2}


@pytest.fixture(scope="module")
def ladder():
    return fb.envs.ladder(4, 8, size=5, pillars=1, hazards=1)


@pytest.fixture(scope="module")
def result(ladder):
    return generalize(*ladder, **SMALL)


def test_losses_and_information_match_sums_over_states():
    rng = np.random.default_rng(0)
    tasks = [random_task(rng, observe="emitted") for _ in range(3)]
    policies = [random_expert(rng, task) for task in tasks]
    experts = list(map(expert_of, tasks, policies))
    setting = Setting(experts[:2], experts[2:])
    counts, sampled = setting.source.draw(10**8, rng)
    learned = learn(setting.source.draw(6, rng)[0], 3, setting.prior)[1]
    regret, joint = 0.0, []
    for task, policy in zip(tasks[:2], policies[:2], strict=True):
        q, mass = fb.solve(task).q, fb.mdp.evaluate(task, policy).occupancy / 2
        rows = [setting.observations.index(label) for label in task.emission.labels]
        shown = task.emission.matrix.toarray()
        regret += mass @ ((q.max(axis=1)[:, None] - q) * (shown @ learned.policy[rows])).sum(axis=1)
        table = np.zeros((len(counts), 3))
        table[rows] = shown.T @ (mass[:, None] * policy)
        joint.append(table)
    loss = setting.loss(learned.policy, setting.source.regrets)
    assert loss * setting.source.span == pytest.approx(regret)
    assert setting.loss(learned.policy, sampled) == pytest.approx(loss, abs=1e-3)
    assert counts / 10**8 == pytest.approx(sum(joint), abs=1e-3)
    triple = np.einsum("oa,oz->aoz", sum(joint), learned.encoder)
    given_action = sum(t.sum() * fb.information.mutual_information(t) for t in triple)
    rate = fb.information.mutual_information(triple.sum(axis=0))
    assert learned.information(setting.source.joint) == pytest.approx((rate, given_action))


def test_the_bound_holds_on_awkward_tasks():
    rng, held = np.random.default_rng(2), []
    for observe in ("identity", "aliased", "emitted"):
        tasks = [random_task(rng, observe=observe, closed=True) for _ in range(3)]
        policies = [random_expert(rng, task) for task in tasks]
        settings = {"draws": [3, 30_000], "few_draws": [2], "repeats": 6, "levels": 2, "delta": 0.2}
        table = generalize(tasks[:2], tasks[2], experts=(policies[:2], None), **settings).table
        assert table["empirical_loss"].between(0, 1).all()
        assert not table["vacuous"].all()
        held += table["bound_holds"].tolist()
    assert np.mean(held) >= 0.8


def test_many_draws_close_the_gap_and_reach_the_exact_bottleneck(result, ladder):
    few, many = (result.summary[result.summary["draws"] == n] for n in SMALL["draws"])
    assert many["gap"].max() < 1e-4 < few["gap"].min()
    assert many["gap_bound"].max() < 1e-3
    assert few["vacuous"].all()
    assert many["beats_prior"].iloc[-1] == 1
    exact = study(*ladder, rates=many["rate"][1:2]).curve
    assert many["source_excess"].iloc[1] == pytest.approx(exact["excess"][0], abs=0.01)


def test_the_claim_is_spearmans_correlation_against_a_single_sources_excess(result, ladder):
    on_sources = study(ladder[0], ladder[0], levels=3).table.query("level == 1")
    rows = study(*ladder, levels=3).table.query("level == 1")
    change = rows["target_excess"] - on_sources["target_excess"].mean()
    found = result.claim.query("level == 1 and metric == 'lad'").iloc[0]
    assert found["size"] == pytest.approx(stats.spearmanr(rows["lad"], change.abs())[0])
    assert found["rise"] == pytest.approx(stats.spearmanr(rows["lad"], change)[0])
    assert excess_claim(rows, ["lad"])["rise"][0] == pytest.approx(found["rise"])


def test_the_correlations_interval_covers():
    rng, truth = np.random.default_rng(3), 6 / np.pi * np.arcsin(0.6 / 2)
    samples = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (200, 40))
    found = [rank_correlation(pd.Series(x), pd.Series(y)) for x, y in samples.transpose(0, 2, 1)]
    assert 0.9 <= np.mean([each.low <= truth <= each.high for each in found]) < 1
    perfect = rank_correlation(pd.Series(range(6)), pd.Series(range(6)))
    assert 0 < perfect.low < perfect.high == 1


def test_regret_is_the_distance_from_the_best_candidate(result):
    by_repeat = [rows for _, rows in result.candidates.groupby("repeat")]
    regrets = result.regrets.set_index(["outcome", "rule"])["regret"]
    for rule in ("excess", "likelihood", "uncompressed"):
        chosen = [(rows, rows[rows[f"by_{rule}"]].squeeze()) for rows in by_repeat]
        scores = [rows["target_score"].max() - own["target_score"] for rows, own in chosen]
        losses = [own["source_loss"] - rows["source_loss"].min() for rows, own in chosen]
        assert regrets["target_score", rule] == pytest.approx(np.mean(scores))
        assert regrets["source_loss", rule] == pytest.approx(np.mean(losses))


def test_the_command_gives_the_librarys_numbers_whatever_else_is_sampled(cli, result, tmp_path):
    config = tmp_path / "small.toml"
    config.write_text(
        "draws = [8]\nfew_draws = [8]\nlevels = 3\nfolds = 2\n"
        "[ladder]\nsources = 4\ntargets = 8\nsize = 5\npillars = 1\nhazards = 1\n"
    )
    ran = cli("generalize", config, "--repeats", 3, "--out", tmp_path / "run")
    assert ran.code == 0
    assert "held for 9 of 9" in " ".join(ran.out.split())
    pd.testing.assert_frame_equal(load(tmp_path / "run").results, result.table.head(9))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"draws": []}, "at least one sample size"),
        ({"few_draws": [8, 0.5]}, r"few_draws\[1\]"),
        ({"repeats": 10**6}, "repeats must be"),
        ({"experts": ([None], None)}, r"experts\[0\] has 1 policies"),
    ],
)
def test_bad_input_is_named(ladder, arguments, message):
    with pytest.raises(InputError, match=message):
        generalize(*ladder, **arguments)


def test_the_example_builds():
    config = load_config(GeneralizeConfig, Path(__file__).parents[3] / "examples/generalize.toml")
    assert len(config.tasks().sources) == config.ladder.sources
