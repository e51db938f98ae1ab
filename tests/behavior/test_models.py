import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from benchmarks.baselines import actor_critic
from fewbits.behavior import MODELS, fit, log_likelihood, recover, select_models, simulate
from fewbits.errors import InputError
from tests.behavior.designs import noisy_subjects

DESIGN = noisy_subjects(1, 0.7, repeats=40).assign(block=np.repeat([1, 2], 60))
TIMING = {"rt_base": 0.3, "rt_cost": 0.2, "rt_entropy": 0.1, "rt_noise": 0.25}


def usual(name):
    return {each.name: np.mean(each.usual) for each in MODELS[name].parameters}


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith("actor")])
def test_the_actor_critic_matches_a_plain_numpy_one(name):
    plain = actor_critic.log_likelihood(actor_critic.blocks_of(DESIGN, "block"), **usual(name))
    assert log_likelihood(DESIGN, name, usual(name))[1] == pytest.approx(plain, abs=1e-9)


@pytest.mark.parametrize("name", ["static_perseveration", "delta_perseveration"])
def test_perseveration_and_response_times_match_their_formulas(name):
    trials = DESIGN.assign(rt=np.random.default_rng(0).uniform(0.2, 1, len(DESIGN)))
    given, total = usual(name) | TIMING, 0.0
    for _, block in trials.groupby("block"):
        values, past = np.zeros((3, 3)) if "learning_rate" in given else np.eye(3), []
        for t in block.itertuples():
            prior = (np.bincount(past[-5:], minlength=3) + 1) / (len(past[-5:]) + 3)
            logits = given["beta"] * values[t.state] + given["perseveration"] * np.log(prior)
            policy = special.softmax(logits)
            cost = abs(np.log2(policy[t.action] / prior[t.action]))
            median = 0.3 + 0.2 * cost + 0.1 * stats.entropy(policy, base=2)
            total += np.log(policy[t.action]) + stats.lognorm.logpdf(t.rt, 0.25, scale=median)
            error = t.reward - values[t.state, t.action]
            values[t.state, t.action] += given.get("learning_rate", 0) * error
            past.append(t.action)
    assert log_likelihood(trials, name, given)[1] == pytest.approx(total, abs=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_likelihoods_sum_to_one_over_sequences_and_simulation_follows_them(name):
    """Only a model that sees past trials alone is a distribution over whole sequences."""
    sequences = np.array(list(itertools.product([0, 1], repeat=6)))

    def design(actions):
        subjects = np.arange(len(actions)).repeat(6)
        states = np.tile([0, 0, 1, 0, 1, 0], len(actions))
        columns = {"subject": subjects, "state": states, "correct_action": states}
        return pd.DataFrame({**columns, "action": actions.ravel()})

    chances = np.exp(log_likelihood(design(sequences), name, usual(name)))
    assert chances.sum() == pytest.approx(1, abs=1e-10)
    played = simulate(design(np.tile(sequences, (20, 1))), name, usual(name)).to_frame()
    seen = np.bincount(
        played["action"].to_numpy().reshape(-1, 6) @ 2 ** np.arange(6)[::-1], minlength=64
    )
    assert np.abs(seen.cumsum() / seen.sum() - chances.cumsum()).max() < 1.95 / np.sqrt(seen.sum())


def test_memoryless_choices_show_no_perseveration():
    fits = fit(noisy_subjects(80, 0.7, repeats=200), "static_perseveration", starts=1)
    mean = fits.parameters.set_index("parameter").loc["perseveration"]
    assert mean["low"] < 0 < mean["high"] < 0.1
    covered = (fits.table["perseveration_low"] < 0) & (fits.table["perseveration_high"] > 0)
    assert 0.87 < covered.mean() < 1
    assert fits.table["beta"].mean() == pytest.approx(np.log(0.7 / 0.15), abs=0.04)


def test_the_static_fit_is_the_closed_form_whatever_the_payoff():
    accuracy = DESIGN["reward"].mean()
    row = fit(DESIGN.assign(reward=100 * DESIGN["reward"]), "static").table.iloc[0]
    assert row["beta"] == pytest.approx(np.log(2 * accuracy / (1 - accuracy)), abs=1e-3)
    best = 120 * (accuracy * np.log(accuracy) + (1 - accuracy) * np.log((1 - accuracy) / 2))
    assert row["bic"] == pytest.approx(np.log(120) - 2 * best, abs=1e-4)


def test_a_model_fits_no_worse_than_the_truth_or_its_parent():
    truth = usual("actor_critic") | TIMING
    played = simulate(noisy_subjects(3, 0.5, repeats=100), "actor_critic", truth)
    fits = fit(played, ["actor_critic_capacity", "actor_critic"], response_times=True, starts=2)
    reached = fits.table.pivot(index="subject", columns="model", values="log_likelihood")
    assert (reached["actor_critic"] >= log_likelihood(played, "actor_critic", truth)).all()
    assert (reached["actor_critic_capacity"] >= reached["actor_critic"] - 1e-6).all()
    np.testing.assert_allclose(fits.table["rt_noise"], 0.25, rtol=0.15)


def test_recovery_succeeds_on_a_long_design_and_says_so_on_a_short_one():
    models = ["static", "delta_perseveration"]
    design = noisy_subjects(1, 0.5, repeats=600).assign(block=np.arange(1800) // 30)
    long = recover(design, models, agents=15, starts=2)
    assert long.parameters["recovered"].all()
    assert long.confusion.query("model == selected")["share"].min() > 0.9
    short = recover(noisy_subjects(1, 0.5, repeats=3), models, agents=15, starts=2)
    assert not short.parameters["recovered"].any()


def test_models_refuse_what_would_mislead():
    trials = noisy_subjects(2, 0.5).assign(block=1)
    with pytest.raises(InputError, match="add the subject column"):
        fit(trials, by="block")
    with pytest.raises(InputError, match="--rt"):
        fit(trials, response_times=True)
    with pytest.raises(InputError, match="no model 'actor'"):
        fit(trials, "actor")
    noisy = DESIGN.drop(columns="correct_action").assign(reward=np.arange(120) % 2)
    with pytest.raises(InputError, match="own later trials"):
        fit(noisy, "static")


def test_exceedance_is_that_of_the_dirichlet():
    selection = select_models(np.random.default_rng(0).normal(0, 6, (12, 4)))
    draws = np.random.default_rng(1).dirichlet(selection.counts, 200_000)
    np.testing.assert_allclose(
        selection.exceedance, np.bincount(draws.argmax(axis=1)) / 2e5, atol=4e-3
    )


def test_the_omnibus_risk_is_exact_when_every_subject_is_clear():
    selection = select_models(1000 * np.repeat([[0, 1], [1, 0]], [7, 3], axis=0))
    equal, unequal = 0.5**10, special.beta(8, 4)
    risk = equal / (equal + unequal)
    assert selection.omnibus_risk == pytest.approx(risk)
    protected = (1 - risk) * stats.beta.sf(0.5, 8, 4) + risk / 2
    assert selection.protected_exceedance[0] == pytest.approx(protected)
