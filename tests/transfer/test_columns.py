import numpy as np
import pytest

import fewbits as fb
from tests.transfer import dense
from tests.transfer.random_tasks import neighbour, random_expert, random_task


def densely(result, sources, targets, experts=None):
    """The tasks as dense arrays over all observations, and each level's encoder on those."""
    shown = [o for task in targets for o in task.emission.labels]
    labels = list(dict.fromkeys([*result.observations, *shown]))
    experts = experts or ([None] * len(sources), [None] * len(targets))
    sides = [
        [dense.Task(task, labels, expert) for task, expert in zip(*side, strict=True)]
        for side in zip((sources, targets), experts, strict=True)
    ]
    rows = np.minimum(np.arange(len(labels)), len(result.observations))
    return *sides, [level.encoder[rows] for level in result.levels]


def check_columns(sources, targets, experts=None, ground="value", tolerance=1e-7, **options):
    result = fb.transfer.study(sources, targets, experts=experts, ground=ground, **options)
    ones, twos, encoders = densely(result, sources, targets, experts)
    played = dense.uncompressed(ones)
    for row in result.table.to_dict("records"):
        encoder, target = encoders[row["level"]], twos[row["target"]]
        decoder = result.levels[row["level"]].decoder
        expected = dense.columns(ones, target, encoder, decoder, ground)
        expected["noise_score"] = np.nan
        if not np.isnan(row["noise"]):
            noisy = (1 - row["noise"]) * played + row["noise"] / played.shape[1]
            assert dense.mean_score(ones, noisy) == pytest.approx(row["source_score"], abs=1e-8)
            expected["noise_score"] = target.score(target.deploy(noisy).total)
        if row["drift_source"] >= 0:
            twin = ones[row["drift_source"]]
            expected["drift_bound"] = dense.drift_bound(twin, target, encoder @ decoder)
        if all(task.available.all() for task in sources):
            expected |= dense.value_errors(ones, encoder)
        # A square root turns rounding at 0 into its root.
        roots = {name: expected.pop(name) for name in ("js_bound", "regret_bound")}
        for part, close in ((expected, tolerance), (roots, 1e-5)):
            assert {name: row[name] for name in part} == pytest.approx(
                part, rel=close, abs=close, nan_ok=True
            )
    return result


@pytest.mark.parametrize("own_experts", [False, True])
@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("observe", ["identity", "aliased", "emitted"])
def test_every_column_matches_a_dense_recomputation(observe, closed, own_experts):
    rng = np.random.default_rng([len(observe), closed, own_experts])
    sources = [random_task(rng, states, observe, closed) for states in (5, 7)]
    targets = [random_task(rng, 8, observe, closed), neighbour(rng, sources[1])]
    experts = tuple([random_expert(rng, task) for task in side] for side in (sources, targets))
    result = check_columns(sources, targets, experts if own_experts else None, levels=3)
    assert list(result.table["drift_source"].unique()) == [-1, 1]


@pytest.mark.parametrize("ground", ["total_variation", "jsd", "bisimulation"])
def test_other_ground_metrics(ground):
    rng = np.random.default_rng(1)
    source, target = (random_task(rng, states, discount=0.3) for states in (4, 6))
    tolerance = 1e-6 if ground == "bisimulation" else 1e-7  # That metric's own tolerance.
    check_columns([source], [target], ground=ground, tolerance=tolerance, rates=[0.6])


@pytest.mark.parametrize("keep", ["action", "joint", "value"])
def test_columns_on_rooms(keep):
    sources, targets = fb.envs.ladder(
        sources=3, targets=4, size=5, pillars=1, hazards=1, rng=0, observation="direction"
    )
    check_columns(sources, targets[::3], levels=3, keep=keep)


def test_columns_for_a_users_encoder_and_decoder():
    rng = np.random.default_rng(2)
    sources, targets = [random_task(rng, 4)], [random_task(rng, 9)]
    table = {o: rng.dirichlet(np.ones(4)) for o in ["start", *"abcdef"]}
    own = fb.transfer.Encoder(table, decoder=rng.dirichlet(np.ones(3), 4), beta=7.0)
    result = check_columns(sources, targets, encoders=[own, lambda seen: [table[o] for o in seen]])
    assert result.curve["beta"][0] == 7.0
    assert result.curve["rate"][0] == pytest.approx(result.curve["rate"][1])
    assert len(result.observations) > len(sources[0].emission.labels)


def test_the_paths_for_large_problems_give_the_same_numbers(monkeypatch):
    rng = np.random.default_rng(3)
    tasks = [random_task(rng, 8, "identity") for _ in range(2)]
    whole = fb.transfer.study(*tasks, levels=5).table.select_dtypes(float)
    monkeypatch.setattr("fewbits.transfer.bank.MAX_STACKED", 1)
    monkeypatch.setattr("fewbits.transfer.bank.FEW_ROWS", 0)
    split = fb.transfer.study(*tasks, levels=5).table.select_dtypes(float)
    np.testing.assert_allclose(split, whole, atol=1e-7)
