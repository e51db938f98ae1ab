import gzip
from pathlib import Path

import pytest

import fewbits as fb
from fewbits.runs.config import load_config
from fewbits.runs.curve_input import TableConfig, read_problem

EXAMPLES = Path(__file__).parents[2] / "examples"
COUNTS = [[12, 3], [0, 9]]


def read(tmp_path, text, **options):
    (tmp_path / "table.csv").write_text(text)
    return read_problem(load_config(TableConfig, table=tmp_path / "table.csv", **options))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("12,3\n0,9\n", {}),
        (",u,v\na,12,3\nb,0,9\n", {}),
        ("s,t\n" + "a,u\n" * 12 + "a,v\n" * 3 + "b,v\n" * 9, {}),
        ("1,5\n" * 12 + "1,6\n" * 3 + "2,6\n" * 9, {}),
        ("s,t,count\na,u,12\na,v,3\nb,v,9\n", {}),
        ("s,t,count\n1,1,12\n1,2,3\n2,2,9\n", {}),
        ("w,id,t,s\n12,1,u,a\n3,2,v,a\n9,3,v,b\n", {"x": "s", "y": "t", "weight": "w"}),
    ],
)
def test_every_layout_gives_the_same_joint(tmp_path, text, options):
    problem = read(tmp_path, text, **options)
    assert (problem.values.tolist(), problem.source) == (COUNTS, None)


def test_a_source_comes_from_a_column_or_is_matched_by_label(tmp_path):
    (tmp_path / "source.csv").write_text("name,p\nb,0.75\na,0.25\n")
    inline = read(tmp_path, ",p,u,v\na,0.25,0,inf\nb,0.75,1,0\n")
    apart = read(tmp_path, ",u,v\na,0,inf\nb,1,0\n", source=tmp_path / "source.csv")
    for problem in (inline, apart):
        assert (problem.source.tolist(), problem.columns) == ([0.25, 0.75], ["u", "v"])
        assert problem.values.tolist() == [[0, float("inf")], [1, 0]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("".join(f"{i * i},{i + 3}\n" for i in range(15)), [], "--read-as"),
        ("a,b,c,d\nu,v,w,x\nu,v,y,z\n", [], "--x and --y"),
        (",u,v\na,1,-2\nb,1,1\n", [], "row 2, column 'v' is negative"),
        ("1,2\n3,4\n", ["--beta", 2, "--rate", 1], "betas and rates"),
        ("1,2\n3,4\n", ["--x", "a"], "both x and y"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(cli, tmp_path, text, options, message):
    (tmp_path / "table.csv").write_text(text)
    result = cli("curve", tmp_path / "table.csv", "--out", tmp_path / "run", *options)
    assert result.code == 2
    assert message in " ".join(result.err.split())
    assert not (tmp_path / "run").exists()


def test_a_joint_gets_its_curve_tree_and_encoder(cli, tmp_path):
    (tmp_path / "joint.tsv.gz").write_bytes(gzip.compress(b"\tu\tv\n<b>$a$\t45\t5\n=1+1\t5\t45\n"))
    result = cli(
        "curve", tmp_path / "joint.tsv.gz", "-o", tmp_path / "run", "--levels", 3, "--hard"
    )
    run = fb.load(tmp_path / "run")
    assert "Every level is proved" in " ".join(result.out.split())
    assert list(run.results["rate"]) == pytest.approx([0, 0.5, 1])
    assert list(run.tables["splits"]["beta"]) == pytest.approx([0, 1.5625])
    assert list(run.tables["encoder"]["x"]) == ["<b>$a$", "=1+1"]
    assert "<b>$a" not in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_the_distortion_example(cli, tmp_path):
    assert not cli("curve", "--config", EXAMPLES / "curve.toml", "--out", tmp_path / "run").code
    results = fb.load(tmp_path / "run").results
    assert results["distortion"].is_monotonic_decreasing
    assert results["gap"].max() <= 1e-9
