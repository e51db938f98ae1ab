import numpy as np
import pandas as pd
import pytest

from fewbits.behavior import analyze, read_trials
from fewbits.errors import InputError
from tests.behavior.designs import noisy_subjects

TRIALS = noisy_subjects(6, 0.7)
BARE = TRIALS.drop(columns="correct_action")
ESTIMATES = ["complexity", "reward", "frontier_reward", "shortfall"]


def estimates(trials, **options):
    return analyze(trials, resamples=0, **options).table[ESTIMATES].to_numpy()


def changed(frame, row, **cells):
    frame = frame.astype(dict.fromkeys(cells, object))
    frame.loc[row, list(cells)] = list(cells.values())
    return frame


def test_every_source_of_rewards_gives_the_same_result(tmp_path):
    long = pd.DataFrame(
        [(s, a, s == a) for s in range(3) for a in range(3)], columns=["State", "Action", "Reward"]
    )
    pd.DataFrame(np.eye(3)).iloc[::-1].to_csv(tmp_path / "wide.csv")
    results = [estimates(BARE), estimates(TRIALS.drop(columns="reward"))]
    for table in [np.eye(3), pd.DataFrame(np.eye(3)), long, tmp_path / "wide.csv"]:
        results += [estimates(t, reward_table=table) for t in (BARE, BARE.drop(columns="reward"))]
    for result in results:
        np.testing.assert_allclose(result, estimates(TRIALS), atol=1e-8)


def test_labels_column_names_and_row_order_change_nothing(tmp_path):
    keys = {0: "=1+1", 1: "links", 2: "<b>"}
    saved = pd.DataFrame(
        {
            "Participant": TRIALS["subject"],
            "Picture": TRIALS["subject"].astype(str) + "é" + TRIALS["state"].astype(str),
            "RESPONSE": TRIALS["action"].map(keys),
            "Correct Action": TRIALS["correct_action"].map(keys),
        }
    ).sample(frac=1, random_state=0)
    saved.to_csv(tmp_path / "t.csv", sep=";", index=False, encoding="cp1252")
    result = estimates(tmp_path / "t.csv", by="subject", state="picture")
    np.testing.assert_allclose(result, estimates(TRIALS), atol=1e-8)


def test_the_frontier_is_in_the_units_of_the_reward():
    points = TRIALS.assign(reward=15 * TRIALS["reward"] - 5)
    np.testing.assert_allclose(estimates(points)[:, 2], 15 * estimates(TRIALS)[:, 2] - 5, atol=1e-7)


def test_rewards_are_pooled_only_over_groups_that_share_them():
    rng = np.random.default_rng(0)
    trials = noisy_subjects(20, 0.5, repeats=60).drop(columns="correct_action")
    trials["reward"] = rng.random(len(trials)) < 0.2 + 0.6 * trials["reward"]
    shared = read_trials(trials)
    assert np.ptp(shared.reward_tables, axis=0).max() == 0
    assert not shared.hindsight
    counterbalanced = trials.assign(action=(trials["action"] + trials["subject"]) % 3)
    own = read_trials(counterbalanced)
    assert own.hindsight
    best = np.take_along_axis(own.action_slots.codes, own.reward_tables.argmax(axis=2), axis=1)
    np.testing.assert_array_equal(best, (np.arange(3) + np.arange(1, 21)[:, None]) % 3)


def test_a_reward_table_can_differ_between_groups():
    rows = [(k, s, a, k * (s == a)) for k in range(1, 7) for s in range(3) for a in range(3)]
    table = pd.DataFrame(rows, columns=["subject", "state", "action", "reward"])
    scaled = estimates(BARE.drop(columns="reward"), reward_table=table)
    np.testing.assert_allclose(scaled[:, 2], estimates(TRIALS)[:, 2] * np.arange(1, 7), atol=1e-7)


@pytest.mark.parametrize("label", [-1, None, "NA", "timeout"])
def test_missed_trials_are_dropped_and_counted(label):
    trials = changed(BARE, 3, action=label, reward=None)
    assert analyze(trials, resamples=0).table["missed"].tolist() == [1, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(estimates(trials), estimates(BARE.drop(index=3)), atol=1e-8)
    as_action = estimates(changed(BARE, 3, action=9, reward=0))
    np.testing.assert_allclose(estimates(trials, misses="keep"), as_action, atol=1e-8)


@pytest.mark.parametrize("label", [-1, "none"])
def test_an_action_that_earns_rewards_is_no_miss(label):
    for trials in (TRIALS, BARE):
        recoded = trials.replace({"action": {0: label}, "correct_action": {0: label}})
        np.testing.assert_allclose(estimates(recoded), estimates(TRIALS), atol=1e-8)
    if label == -1:
        shifted = BARE.assign(action=BARE["action"] - 1, reward=BARE["reward"] - 2)
        assert not read_trials(shifted).missed.any()
        assert not read_trials(shifted.drop(columns="reward"), reward_table=np.eye(3)).missed.any()
    assert read_trials(BARE, missed=[0]).missed.sum() == (BARE["action"] == 0).sum()


def test_trial_numbers_restore_the_order():
    numbered = TRIALS.assign(trial=TRIALS.groupby("subject").cumcount() + 1)
    restored = read_trials(numbered.sample(frac=1, random_state=0)).to_frame()
    pd.testing.assert_frame_equal(restored, numbered[list(restored)], check_dtype=False)


def test_unrelated_tasks_keep_their_own_actions():
    other = TRIALS + pd.Series(
        {"subject": 6, "state": 3, "correct_action": 3, "action": 3, "reward": 0}
    )
    assert read_trials(pd.concat([TRIALS, other])).reward_tables.shape == (12, 3, 3)


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        (TRIALS.drop(columns="state"), {}, "no column 'state'.*--state"),
        (BARE.drop(columns="reward"), {}, "no column 'reward'.*--reward-table"),
        (TRIALS, {"by": "blok"}, "no column 'blok'"),
        (TRIALS, {"by": "state"}, "cannot group by 'state'"),
        (TRIALS, {"sate": "x"}, "unknown option 'sate'"),
        (changed(TRIALS, 5, reward="good"), {}, "row 5, column 'reward' is 'good'"),
        (changed(TRIALS, 5, state=None), {}, "row 5, column 'state' is empty"),
        (changed(TRIALS, 5, subject=99), {}, "row 5: the group subject 99 has 1 answered trial,"),
        (changed(BARE.replace({"action": {0: "left"}}), 5, action="LEFT"), {}, "most rows have"),
        (TRIALS.assign(correct_action="j"), {}, "use the same labels"),
        (BARE, {"reward_table": np.eye(2)}, "has 2 states and the trials have 3"),
        (BARE, {"reward_table": BARE.head(1)}, "has nothing for subject '1', state"),
        (BARE, {"reward_table": BARE.iloc[:, 1:]}, "repeats a state and action"),
        (BARE.assign(action=-1, reward=0), {"misses": "keep"}, "every trial"),
        (pd.DataFrame({"state": range(60_000), "action": 1, "reward": 1}), {}, "bin them"),
        (TRIALS, {"window": 40}, "window must be a whole number from 2 to 39"),
        (TRIALS, {"estimator": "nsb"}, "estimator must be one of"),
        (TRIALS, {"resamples": 3}, "resamples"),
    ],
)
def test_a_problem_is_named_with_its_place(trials, options, message):
    with pytest.raises(InputError, match=message):
        analyze(trials, **options)


def test_small_groups_can_be_left_out():
    trials = read_trials(changed(TRIALS, 5, subject=0), min_trials=2)
    assert trials.groups["subject"].tolist() == [1, 2, 3, 4, 5, 6]
    assert any("too few trials" in note for note in trials.notes)
