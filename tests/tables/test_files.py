import csv

import openpyxl
import pytest

from saea import InputError
from saea.tables import read
from saea.tables.read import read_table
from saea.tables.write import write_table

HOSTILE = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1"]


def test_csv_text_is_guarded_and_negative_numbers_are_not(tmp_path):
    write_table(tmp_path / "t.csv", ["=head", "n"], [[text, -2.5] for text in HOSTILE])
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == ["'=head", "n"]
    guarded = [f"'{text}" for text in HOSTILE[:-2]] + ["'\t'=1", "a;'=1"]
    assert rows == [[text, "-2.5"] for text in guarded]


def test_xlsx_text_is_text_and_numbers_keep_every_digit(tmp_path):
    value = -0.1 - 0.2
    write_table(tmp_path / "t.xlsx", ["=head", "n"], [[text, value] for text in HOSTILE])
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=head", *HOSTILE]]
    assert {cell.value for cell in sheet["B"][1:]} == {value}


def test_only_text_that_needs_it_gets_a_byte_order_mark(tmp_path):
    for text, start in (("steel", b"a\r\n"), ("gegl\u00fcht", b"\xef\xbb\xbf")):
        write_table(tmp_path / "t.csv", ["a"], [[text]])
        assert (tmp_path / "t.csv").read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_an_interrupted_write_leaves_the_old_file(tmp_path, name):
    def rows():
        yield [1]
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / name, ["a"], rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\xd0\xcf\x11\xe0 and so on", r"\.xls workbook"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "not a table"),
        (b"1,2\n3,4\n", "no header"),
        (b'x,y\n1,"open\n2,3\n', "line 2: a quotation mark"),
        (b"x,y\n1,2\n1,5,2\n", "line 3 has 3 cells"),
        (b"x,y,note\n1,2,\n1,5,2,\n", "line 3 has 4 cells"),
        (b"x y z\n1 2\n", "none may be empty"),
        (b"x,y\n" + b"1,2\n" * 300, "over the limit"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(read, "MAX_BYTES", 1000)
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", ["x", "y"])


def test_rows_are_numbered_as_an_editor_shows_them(tmp_path):
    (tmp_path / "t.csv").write_text('Title\n\nx;y\n1;"two\nlines"\n\n3;4\n')
    rows = read_table(tmp_path / "t.csv", ["x", "y"]).rows
    assert rows == [(4, ["1", "two\nlines"]), (7, ["3", "4"])]


def test_the_sheet_with_the_columns_is_read_and_a_tie_is_refused(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["x", "is the thickness"])
    for row in ([], [None, "x", "y"], [None, 1, 2]):
        (book["May"] if "May" in book else book.create_sheet("May")).append(row)
    book.save(path)
    assert read_table(path, ["x", "y"]).rows == [(3, [None, 1, 2])]
    book.copy_worksheet(book["May"]).title = "June"
    book["June"]["C3"] = 5
    book.save(path)
    with pytest.raises(InputError, match="'May', 'June'"):
        read_table(path, ["x", "y"])
    assert read_table(path, ["x", "y"], "June").rows == [(3, [None, 1, 5])]
