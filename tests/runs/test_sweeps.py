import errno
import multiprocessing
import os
import time

import numpy as np
import pytest

import fewbits as fb
from tests.runs import toy
from tests.runs.toy import Toy, contents, run


def interrupt_at(count):
    def progress(stage, done, total):
        if done == count:
            raise KeyboardInterrupt

    return progress


def test_workers_do_not_change_a_byte(tmp_path):
    assert contents(run(tmp_path / "two", workers=2).path) == contents(run(tmp_path / "one").path)


def test_an_interrupted_run_continues_where_it_stopped(tmp_path, monkeypatch):
    expected = contents(run(tmp_path / "whole").path)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "out", progress=interrupt_at(3))
    with pytest.raises(fb.InputError, match="unfinished"):
        fb.load(tmp_path / "out")
    with pytest.raises(fb.InputError, match="other settings"):
        run(tmp_path / "out", Toy(seed=1))
    computed, cell = [], toy.cell
    monkeypatch.setattr(toy, "cell", lambda config, i: computed.append(i) or cell(config, i))
    assert contents(run(tmp_path / "out").path) == expected
    run(tmp_path / "out")
    assert computed == [3]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_twenty_kills_at_random_moments_change_nothing(tmp_path):
    config, rng = Toy(cells=30, pause=0.01), np.random.default_rng(0)
    expected = contents(run(tmp_path / "whole", config).path)
    for _ in range(20):
        process = multiprocessing.get_context("fork").Process(
            target=run, args=(tmp_path / "out", config)
        )
        process.start()
        time.sleep(rng.uniform(0, 0.12))
        process.kill()
        process.join()
    assert contents(run(tmp_path / "out", config).path) == expected


@pytest.mark.parametrize("failing", range(11))
def test_a_full_disk_loses_neither_the_old_run_nor_the_new(tmp_path, monkeypatch, failing):
    new = Toy(seed=1)
    old, expected = contents(run(tmp_path / "out").path), contents(run(tmp_path / "new", new).path)
    writes = iter(range(100))

    def sync(descriptor):
        if next(writes) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(OSError, match="No space"):
        run(tmp_path / "out", new, force=True)
    assert old.items() <= contents(tmp_path / "out").items()
    assert contents(run(tmp_path / "out", new, force=True).path) == expected


def test_a_lost_local_worker_stops_the_run_clearly_and_it_continues(tmp_path):
    config = Toy(fuse=str(tmp_path / "fuse"))
    expected = contents(run(tmp_path / "whole", config).path)
    (tmp_path / "fuse").touch()
    with pytest.raises(fb.FewbitsError, match="worker"):
        run(tmp_path / "out", config, workers=2)
    assert contents(run(tmp_path / "out", config).path) == expected


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(tmp_path):
    distributed = pytest.importorskip("distributed")
    config = Toy(cells=8, fuse=str(tmp_path / "fuse"))
    expected = contents(run(tmp_path / "whole", config).path)
    (tmp_path / "fuse").touch()
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **settings) as cluster:
        finished = run(tmp_path / "out", config, scheduler=cluster.scheduler_address)
    assert not (tmp_path / "fuse").exists()
    assert contents(finished.path) == expected


def test_bad_input_leaves_no_folder(tmp_path):
    with pytest.raises(fb.InputError, match="refused"):
        run(tmp_path / "new" / "out", Toy(refuse=2))
    assert not list(tmp_path.iterdir())


def test_other_files_need_force_and_survive_it(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(fb.InputError, match=r"other files.*--force"):
        run(tmp_path)
    run(tmp_path, force=True)
    assert list(run(tmp_path, Toy(seed=1), force=True).tables) == ["results", "seed_1"]
    assert [path.name for path in (tmp_path / "tables").iterdir()] == ["seed_1.csv"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_an_edited_input_file_makes_another_run(tmp_path):
    (data := tmp_path / "data.csv").write_text("1")
    run(tmp_path / "out", Toy(data=data))
    data.write_text("2")
    with pytest.raises(fb.InputError, match="other settings or input"):
        run(tmp_path / "out", Toy(data=data))
