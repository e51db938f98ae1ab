import csv
import io

import numpy as np
import pandas as pd
import pytest

import fewbits as fb
from fewbits.report.findings import Findings
from fewbits.runs import load_config, storage
from fewbits.runs.config import to_toml
from tests.runs.toy import Toy, run

TEXTS = [
    "=1+1",
    "+A1",
    "-2+3",
    "@x",
    "\tx",
    " =1",
    "'q",
    "-1",
    "NA",
    "",
    "007",
    "a\rb",
    'é,"\n',
    "$x_$",
]


def test_findings_come_back_exactly_and_text_stays_text():
    numbers = np.append(np.random.default_rng(0).lognormal(0, 99, len(TEXTS) - 2), [np.nan, np.inf])
    table = pd.DataFrame(
        {"=name": TEXTS, "x": numbers, "n": range(len(TEXTS)), "flag": numbers > 0}
    )
    table["maybe"] = pd.array([None, *range(len(TEXTS) - 1)], dtype="Int64")
    tables = {"results": table, "none": table.iloc[:0], "alone": table[["x"]]}
    files = storage.encode(Findings(tables, {"a": numbers}, {"count": np.int64(3)}))
    back = storage.decode(files.__getitem__)
    for name, original in tables.items():
        pd.testing.assert_frame_equal(back.tables[name], original, check_exact=True)
    np.testing.assert_array_equal(back.arrays["a"], numbers)
    assert back.facts == {"count": 3}
    cells = [row[0] for row in csv.reader(io.StringIO(files["results.csv"].decode(), newline=""))]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == ["-1"]


def test_folders_that_cannot_be_opened_say_why(tmp_path):
    with pytest.raises(fb.InputError, match="not a run folder"):
        fb.load(tmp_path)
    run(tmp_path)
    (tmp_path / "arrays.npz").write_bytes(b"PK")
    with pytest.raises(fb.InputError, match="damaged"):
        fb.load(tmp_path)
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(fb.InputError, match="upgrade"):
        fb.load(tmp_path)


def test_a_config_finds_files_beside_itself_and_is_written_back(tmp_path):
    (tmp_path / "data.csv").touch()
    (tmp_path / "toy.toml").write_text(
        'data = "data.csv"\nseed = 3\ncells = 9', encoding="utf-8-sig"
    )
    config = load_config(Toy, tmp_path / "toy.toml", seed=5, cells=None)
    assert (config.data, config.seed, config.cells) == (tmp_path / "data.csv", 5, 9)
    (tmp_path / "again.toml").write_text(to_toml(config))
    assert load_config(Toy, tmp_path / "again.toml") == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cels = 3", "unknown key 'Cels'; did you mean 'cells'"),
        ("cells = 'many'", "cells: Input should be a valid integer"),
        ("cells = ", "not valid TOML"),
        ("data = 'absent.csv'", "data: there is no file"),
    ],
)
def test_a_bad_config_names_its_fault(tmp_path, text, message):
    (tmp_path / "toy.toml").write_text(text)
    with pytest.raises(fb.InputError, match=message):
        load_config(Toy, tmp_path / "toy.toml")
