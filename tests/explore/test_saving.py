import json
from pathlib import Path

import numpy as np
import pytest

from fewbits import InputError, explore
from tests.explore.helpers import BANDIT_AGENTS, POSTERIORS, Coins, play_bandit, play_mdp

FIXTURES = Path(__file__).parent / "saved"


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize("prior", POSTERIORS.values(), ids=POSTERIORS)
@pytest.mark.parametrize("build", BANDIT_AGENTS.values(), ids=BANDIT_AGENTS)
def test_a_loaded_bandit_agent_continues_identically(build, prior, suffix, tmp_path):
    agent = build(prior(), rng=0)
    play_bandit(agent, 15)
    agent.add_arms([[1, 0, 1]] if isinstance(agent.posterior, explore.LinearGaussian) else 1)
    play_bandit(agent, 5)
    agent.save(tmp_path / f"agent{suffix}")
    loaded = explore.load(tmp_path / f"agent{suffix}")
    assert repr(loaded) == repr(agent)
    assert play_bandit(loaded, 25) == play_bandit(agent, 25)
    assert (loaded.posterior.mean() == agent.posterior.mean()).all()


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize("options", [{}, {"beta": 1.0, "measure": "value", "values": np.eye(4)}])
def test_an_agent_saved_in_mid_episode_continues_identically(options, suffix, tmp_path):
    kind = explore.Vsrl if options else explore.Psrl
    agent = kind(explore.DirichletNormalGamma(4, 2), 6, **options, rng=0)
    play_mdp(agent, 15)
    agent.save(tmp_path / f"agent{suffix}")
    assert play_mdp(explore.load(tmp_path / f"agent{suffix}"), 60) == play_mdp(agent, 60)


@pytest.mark.parametrize(
    ("name", "choices"), json.loads((FIXTURES / "choices.json").read_text()).items()
)
def test_version_1_files_continue_as_they_did_when_written(name, choices):
    """Users' files depend on this. Never regenerate these fixtures to make it pass."""
    agent = explore.load(FIXTURES / name)
    play = play_bandit if isinstance(agent, explore.Agent) else play_mdp
    assert "".join(map(str, play(agent, len(choices)))) == choices


def test_a_users_posterior_is_passed_back_in(tmp_path):
    agent, path = explore.Blasts(Coins(4), rng=0), tmp_path / "agent.json"
    play_bandit(agent, 10)
    agent.save(path)
    with pytest.raises(InputError, match="posterior="):
        explore.load(path)
    restored = Coins(4)
    restored.counts = agent.posterior.counts.copy()
    assert play_bandit(explore.load(path, restored), 20) == play_bandit(agent, 20)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "upgrade"),
        ({"format": "other"}, "not written by"),
        ({"agent": "Oracle"}, "no agent called"),
        ({"agent.state.stream": [1, 2]}, "stream"),
        ({"agent.state.stream": [-1, 2, 3, 4]}, "damaged"),
        ({"agent.state.ensemble": None}, "ensemble"),
        ({"agent.settings.colour": 1}, "damaged"),
        ({"posterior.settings.prior": [[1, 1], [-1, 1]]}, "prior"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    path = tmp_path / "agent.json"
    explore.Blasts(explore.BetaBernoulli(2)).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        explore.load(path)


@pytest.mark.parametrize("suffix", [".json", ".npz"])
def test_a_cut_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"agent{suffix}"
    explore.Thompson(explore.BetaBernoulli(2)).save(path)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match="damaged"):
        explore.load(path)
