import numpy as np
import pandas as pd
import pytest

from fewbits.errors import InputError
from fewbits.tables import read_matrix

VALUES = [[0.5, 0.25], [3, 0], [1.5, 2]]
ROWS, COLUMNS = ("x", "y", "z"), ("a", "b")


def read(tmp_path, text, **options):
    (tmp_path / "m.csv").write_text(text)
    return read_matrix(tmp_path / "m.csv", **options)


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("0.5,0.25\n3,0\n1.5,2\n", None, None),
        ("0,5;0,25\n3;0\n1,5;2\n", None, None),
        ("  0.5   0.25\n  3     0\n  1.5   2\n", None, None),
        ("# a b\n5e-1 2.5e-1\n3 0\n1.5 2\n", None, None),
        ("Joint\n\n0.5,0.25\n3,0\n1.5,2\n", None, None),
        ("a,b\n0.5,0.25\n3,0\n1.5,2\n", None, COLUMNS),
        ("x,0.5,0.25\ny,3,0\nz,1.5,2\n", ROWS, None),
        (",a,b\nx,0.5,0.25\ny,3,0\nz,1.5,2\n", ROWS, COLUMNS),
        ("a,b\nx,0.5,0.25\ny,3,0\nz,1.5,2\n", ROWS, COLUMNS),
        (",0,1\n0,0.5,0.25\n1,3,0\n2,1.5,2\n", ("0", "1", "2"), ("0", "1")),
        ("id,a,b\n7,0.5,0.25\n8,3,0\n5,1.5,2\n", ("7", "8", "5"), COLUMNS),
        (",a,b,Total\nx,0.5,0.25,0.75\ny,3,0,3\nz,1.5,2,3.5\nAll,5,2.25,7.25\n", ROWS, COLUMNS),
    ],
)
def test_labels_are_told_from_numbers(tmp_path, text, rows, columns):
    matrix = read(tmp_path, text)
    assert (matrix.values.tolist(), matrix.rows, matrix.columns) == (VALUES, rows, columns)


def test_a_distance_matrix_that_counts_up_is_data(tmp_path):
    assert read(tmp_path, "0,1,2\n1,0,1\n2,1,0\n").values.shape == (3, 3)


def test_a_row_or_column_that_could_be_either_asks(tmp_path):
    numbered = "0,1\n0.5,0.25\n3,0\n1.5,2\n"
    with pytest.raises(InputError, match="may be a header or data"):
        read(tmp_path, numbered)
    assert read(tmp_path, numbered, header=True).values.tolist() == VALUES
    counted = "arm,a,b\n1,0.5,0.25\n2,3,0\n3,1.5,2\n"
    with pytest.raises(InputError, match="may be row labels or data"):
        read(tmp_path, counted)
    assert read(tmp_path, counted, row_labels=True).values.tolist() == VALUES


def test_a_typo_in_a_bare_matrix_is_an_error_and_not_a_label(tmp_path):
    with pytest.raises(InputError, match=r"row 1, column 2 is 'O\.25'"):
        read(tmp_path, "0.5,O.25,1\n3,0,1\n1.5,2,1\n")
    with pytest.raises(InputError, match="row 2, column 1 is '3x'"):
        read(tmp_path, "0.5,0.25\n3x,0\n1.5,2\n")


def test_frames_and_infinite_entries(tmp_path):
    assert read_matrix(pd.DataFrame(VALUES, ROWS, COLUMNS)).rows == ROWS
    assert read_matrix(pd.DataFrame(VALUES)).values.tolist() == VALUES
    assert read(tmp_path, "0,inf\n1,0\n", allow_inf=True).values[0, 1] == np.inf
