"""Bandit and episodic agents, against plain NumPy loops and mabwiser.

Times are for one decision with its update, or for one episode, on uniform Bernoulli arms and on
RiverSwim (6 states, horizon 20). The NumPy loops are vectorised over arms, states and samples, and
play one run at a time. They draw fresh samples for each decision, and stop Blahut-Arimoto after 20
steps, far from the gap of 1e-4 nats that fewbits certifies. They play fewer runs than fewbits, and
the run fails if a t-test tells the two mean regrets apart at p < 0.001. Regrets are given
with their standard errors.
"""

import numpy as np
from scipy import stats

from benchmarks.baselines import explore as plain
from benchmarks.harness import Row, timed, timed_command
from fewbits import explore


def measure():
    for arms, speedup in ((10, 20), (250, None)):
        agent = explore.Thompson(explore.BetaBernoulli(arms))
        yield _bandit(f"Thompson, {arms} arms", agent, plain.thompson, 1000, (300, 100), speedup)
    agent = explore.Blasts(explore.BetaBernoulli(250), beta=1000.0, samples=64)
    yield _bandit("BLASTS, 250 arms, 64 samples", agent, plain.blasts, 2000, (30, 6), 10)
    prior = explore.DirichletNormalGamma(6, 2)
    yield _episodic("PSRL", explore.Psrl(prior, 20), (200, 20))
    vsrl = explore.Vsrl(prior, 20, beta=1.0, samples=32)
    yield _episodic("VSRL, 32 samples", vsrl, (20, 6), beta=1.0, samples=32)
    yield from map(_online, (10, 250))
    timed_command("explore")  # The first use compiles.
    seconds, megabytes = timed_command("explore")
    yield Row("`fewbits explore`, built-in example", seconds, note=f"{megabytes:.0f} MB")


def _bandit(name, agent, choose, steps, runs, speedup):
    rng = np.random.default_rng(0)
    means = rng.random((runs[0], agent.arms))
    explore.simulate(agent, means[0], 2)
    return _row(
        f"{name}: a decision in {steps:,}",
        lambda: explore.simulate(agent, means, steps, rng=0).regret[:, -1],
        lambda: [plain.bandit_regret(choose, row, steps, rng) for row in means[: runs[1]]],
        steps,
        speedup,
    )


def _episodic(name, agent, runs, episodes=500, **options):
    rng, task = np.random.default_rng(0), explore.river_swim()
    explore.simulate_episodes(agent, task, 2)
    return _row(
        f"{name}: an episode in {episodes}",
        lambda: explore.simulate_episodes(agent, [task] * runs[0], episodes, rng=0).regret[:, -1],
        lambda: [plain.episodic_regret(task, 20, episodes, rng, **options) for _ in range(runs[1])],
        episodes,
        10,
    )


def _row(name, run_ours, run_theirs, steps, speedup):
    (ours, regret), (theirs, peer) = (timed(run, warm_up=False) for run in (run_ours, run_theirs))
    if stats.ttest_ind(regret, peer).pvalue < 1e-3:
        raise AssertionError(f"{name}: regret {np.mean(regret):.1f}, against {np.mean(peer):.1f}")
    note = " against ".join(f"{np.mean(x):.1f} ± {stats.sem(x):.1f}" for x in (regret, peer))
    each = ours / len(regret) / steps, theirs / len(peer) / steps
    return Row(name, each[0], "NumPy", each[1], speedup=speedup, note=f"regret {note}")


def _online(arms, steps=1000):
    from mabwiser.mab import MAB, LearningPolicy

    rng = np.random.default_rng(0)
    paid = (rng.random((steps, arms)) < rng.random(arms)).astype(int).tolist()

    def ours():
        agent = explore.Thompson(explore.BetaBernoulli(arms), rng=0)
        for rewards in paid:
            arm = agent.act()
            agent.update(arm, rewards[arm])

    def theirs():
        agent = MAB(list(range(arms)), LearningPolicy.ThompsonSampling(), seed=0)
        agent.fit([], [])
        for rewards in paid:
            arm = agent.predict()
            agent.partial_fit([arm], [rewards[arm]])

    name = f"Thompson online, {arms} arms: `act` and `update`"
    peer = timed(theirs, warm_up=False)[0] / steps
    return Row(name, timed(ours)[0] / steps, "mabwiser", peer, speedup=20)
