import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.notation import AmbiguousNumberError, decimal_marks, plain_number, read_number

NUMBERS = {
    "12": 12,
    " +2.5 ": 2.5,
    "2,5": 2.5,
    ",5": 0.5,
    "0,123": 0.123,
    "1234,567": 1234.567,
    "1,234.5": 1234.5,
    "1.234,5": 1234.5,
    "1.234.567": 1234567,
    "1,234,567": 1234567,
    "1\u00a0234,5": 1234.5,
    "1'234.5": 1234.5,
    "1,234E-05": 1.234e-5,
    "1.5D+03": 1500,
    "\u221212.5": -12.5,
    "\uff12\uff0e\uff15": 2.5,
    "-Inf": -math.inf,
}


def test_numbers_that_show_their_notation():
    assert {text: read_number(text) for text in NUMBERS} == NUMBERS


def test_what_only_resembles_a_number_is_none():
    texts = [
        "10\u00b2",
        "1_000",
        "12%",
        "(3)",
        "3-",
        "1,23,4",
        "1 2",
        "1.2.2024",
        "5 kg",
        ".",
        "e5",
    ]
    assert [read_number(text) for text in texts] == [None] * len(texts)


def test_three_digits_after_one_mark_need_evidence():
    assert read_number("1,234", ".") == read_number("1.234", ",") == 1234
    assert read_number("1,234", ",") == read_number("1.234", None, ".") == 1.234
    with pytest.raises(AmbiguousNumberError, match=r"1234 or 1\.234"):
        read_number("1,234", None, ".")
    assert decimal_marks(["1.234", "12", "text", 2.5, "1 234"]) == set()
    assert decimal_marks(["1.234", "2,5"]) == decimal_marks(["1.234.567"]) == {","}
    assert decimal_marks(["2.5", "1.234.567"]) == {".", ","}


@given(st.floats(allow_nan=False))
def test_every_float_reads_back_in_both_notations(value):
    assert read_number(repr(value), ".") == value
    assert read_number(repr(value).replace(".", ","), ",") == value


@given(st.text("012.,+-eD '", max_size=8))
def test_what_a_program_may_print_means_the_same_in_a_table(text):
    number = plain_number(text)
    if number is not None:
        assert read_number(text, ".") == number


def test_a_program_prints_no_commas_and_no_thousands_marks():
    assert [plain_number(text) for text in ("1,5", "1 234", "1,234.5", "10u")] == [None] * 4
