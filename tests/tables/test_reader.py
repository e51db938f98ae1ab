import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fewbits import extras
from fewbits.errors import InputError, MissingExtraError
from fewbits.tables import read_table

CLEAN = "subject,état,rt\n007,café,1273.5\nNA,thé,-0.25\ns2,café,12\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return data.getvalue()


SAVED = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1273", "1.273"),
    "thousands spaces": EUROPEAN.replace("1273", "1\u00a0273"),
    "thousands commas": CLEAN.replace("1273.5", '"1,273.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "percent": CLEAN.replace("-0.25", "-25%"),
    "sep line": "sep=;\n" + EUROPEAN,
    "titles": 'Study 3; pilot\n"Run on\nMonday"\nExported:,today\n\n' + CLEAN,
    "padded title": "Study 3,,\n,,\n" + CLEAN,
    "blank rows": HEADER + "\n" + ROWS[0] + ",,\n  \n" + "".join(ROWS[1:]) + "\n\n",
    "footnote": CLEAN + "\nTimes are in ms\n",
    "header case": " SUBJECT , État,R_T\n" + "".join(ROWS),
    "repeated header": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "spaces": CLEAN.replace(",", " , "),
    "blank columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "row names from R": HEADER + "".join(f'"{i}",{row}' for i, row in enumerate(ROWS)),
    "decomposed accent": CLEAN.replace("café,12\n", "cafe\u0301,12\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "unicode text from Excel": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(EUROPEAN.encode("cp1252")),
    "zip": zipped(trials=CLEAN),
}


def read(tmp_path, content, **options):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, **options)


def texts(table, column):
    labels = table.labels(column)
    return [labels.names[code] for code in labels.codes]


def assert_clean(table):
    assert texts(table, "subject") == ["007", "NA", "s2"]
    assert texts(table, "état") == ["café", "thé", "café"]
    assert table.numbers("rt").tolist() == [1273.5, -0.25, 12]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    assert_clean(read(tmp_path, SAVED[form]))


def test_workbooks_parquet_and_frames_read_alike(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False)
    rows = [["Study 3"], [], list(frame), *frame.to_numpy().tolist()]
    frame.to_parquet(tmp_path / "t.parquet")
    book = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=rows)
    for source in [book, tmp_path / "t.parquet", frame, frame.set_index("subject")]:
        assert_clean(read_table(source))


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "t.xlsx", one=[["a", "b"], [1, 2]], two=[["a", "b"], [3, 4]])
    with pytest.raises(InputError, match=r"several sheets \('one', 'two'\)"):
        read_table(path)
    assert read_table(path, sheet="two").numbers("b").tolist() == [4]


def test_true_numbers_in_a_workbook_ignore_the_typed_decimal_mark(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["a", "b"], [1, 1.234], [2, "1,5"]])
    assert read_table(path).numbers("b").tolist() == [1.234, 1.5]


def test_cyrillic_from_windows(tmp_path):
    colours = ["красный", "синий"]
    table = read(tmp_path, "state,n\n{},1\n{},2\n".format(*colours).encode("cp1251"))
    assert table.labels("state").names == colours


def test_labels_stay_distinct_even_if_their_code_page_is_misjudged(tmp_path):
    table = read(tmp_path, "state,n\nひだり,1\nみぎ,2\nひだり,3\n".encode("cp932"))
    first, second, third = table.labels("state").codes
    assert first == third != second


def test_the_encoding_is_judged_on_the_whole_file(tmp_path):
    table = read(tmp_path, ("a,b\n" + "x,1\n" * 100_000 + "Müller,2\n").encode("cp1252"))
    assert table.labels("a").names == ["Müller", "x"]


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_long_columns_of_numbers_are_read_exactly(tmp_path, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dense": rng.normal(size=900) * 10.0 ** rng.integers(-9, 9, 900)})
    frame["sparse"] = np.where(rng.random(900) < 0.9, 0, rng.random(900))
    frame.loc[700, "dense"] = np.nan
    for blank in ["", "n/a"]:
        table = read(tmp_path, frame.to_csv(index=False, na_rep=blank, **options))
        for name in frame:
            np.testing.assert_array_equal(table.numbers(name, allow_missing=True), frame[name])


def test_labels_are_integers_only_when_all_are_plain_whole_numbers(tmp_path):
    table = read(tmp_path, "a,b,c\n10,s10,7\n2.0,s2,07\n2,s1,\n")
    assert table.labels("a").values.tolist() == [2, 10]
    assert table.labels("b").names == ["s1", "s2", "s10"]
    assert table.labels("c", allow_missing=True).codes.tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\na,b\n1,2\n\n3,oops\n", r"t.csv, row 6, column 'b' is 'oops', which is not a"),
        ("a,b\n1,\n", "row 2, column 'b' has no value"),
        ("a,b\n1,inf\n", "row 2, column 'b' is infinite"),
        ('a,b\n1,"1,234"\n', "'1,234', whose comma may mark decimals or thousands"),
        ("a;b\n1;0,5\n2;0.5\n", "row 3, column 'b' is '0.5', but other rows use ','"),
        ("a,b\n1,2\n1,2,5\n", "row 3 has 3 cells where 2 are expected"),
        ("Title\na,b\n" + "1,2\n" * 300 + "1,2,5\n", "row 303 has 3 cells"),
        ('a,b\n1,2\n3,"4\n5,6\n', "row 3 has a quote that never closes"),
        ("a,c\n1,2\n", "no column 'b'. Its columns are 'a', 'c'"),
        ("b,b\n1,2\n", "2 columns called 'b'"),
        ("a,b\n", "no rows of data"),
        ("", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be unpacked"),
        (zipped(one=CLEAN, two=CLEAN), "holds 2 files"),
    ],
    ids=range(15),
)
def test_a_problem_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content).numbers("b")


def test_a_path_that_is_no_file(tmp_path):
    for path in [tmp_path / "absent.csv", tmp_path]:
        with pytest.raises(InputError, match="cannot read"):
            read_table(path)


def test_expected_names_find_the_header_below_a_full_width_preamble(tmp_path):
    assert_clean(read(tmp_path, "lab,room,day\nA,2,Monday\n" + CLEAN, expect=["subject", "rt"]))


def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(extras.MODULES_OF_EXTRA, "excel", ("absent",))
    with pytest.raises(MissingExtraError, match=r"fewbits\[excel\]"):
        read_table(workbook(tmp_path / "t.xlsx", data=[["a"], [1]]))
