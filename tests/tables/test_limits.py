import gzip
import tracemalloc

import openpyxl
import pytest

from fewbits.errors import InputError
from fewbits.tables import MAX_BYTES, MAX_COLUMNS, read_table


def assert_refused_in_little_memory(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(path)
        assert tracemalloc.get_traced_memory()[1] < MAX_BYTES / 4
    finally:
        tracemalloc.stop()


def test_a_large_file(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert_refused_in_little_memory(tmp_path / "t.csv", "limit of 512 MiB")


def test_a_small_file_that_unpacks_to_a_large_one(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**20) * (MAX_BYTES // 2**21))
    assert_refused_in_little_memory(tmp_path / "t.csv.gz", "after decompression")


def test_too_many_columns_or_cells(tmp_path):
    (tmp_path / "t.csv").write_text("1," * MAX_COLUMNS + "1\n")
    assert_refused_in_little_memory(tmp_path / "t.csv", "20,001 columns")
    (tmp_path / "t.csv").write_text(("1," * 999 + "1\n") * 50 + "1\n" * 200_000)
    assert_refused_in_little_memory(tmp_path / "t.csv", "100,000,000 cells")


def test_a_stray_cell_far_from_a_table(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    assert_refused_in_little_memory(tmp_path / "t.xlsx", "1,048,576 rows of 16,384 columns")
