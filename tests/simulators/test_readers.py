import math
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.simulators.readers import (
    Unreadable,
    as_text,
    read_lines,
    read_pattern,
    read_results,
    trim,
)

NGSPICE_FAILURE = " meas ac f when vdb(out)=0 fall=last failed!"


@given(st.floats(allow_nan=False), st.sampled_from(["{!r}", "{:.17E}", "{:+.17g}"]))
def test_a_printed_number_is_read_back_exactly(x, form):
    assert read_lines(f"f = {form.format(x)}", ["f"]) == {"f": x}
    assert read_lines(f"f={f'{x:.17e}'.replace('e', 'D')}", ["f"]) == {"f": x}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("f = 1\nf = 2\n", 2),
        ("f = 1.5D+03", 1500),
        ("f = 0.25-100", 0.25e-100),
        ("  f   =  -.5 kg", -0.5),
        ("f = 1.180684e+07 targ=  2.0e-09 trig= 1.0e-09", 1.180684e7),
        ("f = 2;", 2),
        ("g = 1, f = 2", 2),
        ("step=3 f=2 g=1", 2),
        ("f = TRUE", True),
        ("f = 10u", "10u"),
        ("f = 1,5", "1,5"),
        ("f = 1_000", "1_000"),
        ("f = 50%", "50%"),
        ("f = 1 234.5", "1 234.5"),
        ("f = 1.0e0, 2.0e-1", "1.0e0, 2.0e-1"),
        ("f = 1\nf = ********", "********"),
        ("f = 1\nf =\n2", ""),
        (NGSPICE_FAILURE, None),
        ("# f = 1\nself = 2\nf == 3\nold f = 4", None),
    ],
)
def test_lines(text, value):
    assert read_lines(text, ["f"]).get("f") == value


def test_nan_and_odd_names():
    found = read_lines("v(out) = NaN\nmax stress (MPa) = 3\nL/D = -inf", ["max stress (MPa)"])
    assert math.isnan(found.pop("v(out)"))
    assert found == {"max stress (MPa)": 3, "L/D": -math.inf}


def test_progress_bars_colours_and_stray_bytes():
    data = b"\xef\xbb\xbfg = 1\r\n\xb5m\n10%\rf = 2\r\x1b[1;32mf = 3\x1b[0m\r\n"
    assert read_lines(as_text(data), ["f"]) == {"g": 1, "f": 3}


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        (r"Cd\s*(\S+)", "Cd 1\nCd 2", 2),
        ("Total drag", "Total drag:  3.5 N", 3.5),
        (r"volume.*\n", "total volume at 1.0\n\n   1.8E+06\n", 1.8e6),
        ("drag:", "drag:\n5 more steps", ""),
        (r"^Forces\n.*\n\s*(\S+)", "Forces\n---\n 4 5", 4),
        (r"R is ([\d.]+)", "R is 10u", "10u"),
        (r"R is ([\d.]+)", "R is 1,5", "1,5"),
        (r"R is ([\d.]+)", "R is 1.5D+03", 1500),
        (r"R is (\d+)", "R is 1.5", 1.5),
        (r"R is ([\d.]+)kg", "R is 10kg", 10),
        (r"^(.{4})", "1.252.50", 1.25),
        (r"f.*?=\s*([\d.]+)", NGSPICE_FAILURE, "failed!"),
        ("Cd (.*)", "nothing", None),
    ],
)
def test_patterns(pattern, text, value):
    assert read_pattern(text, re.compile(pattern, re.MULTILINE)) == value


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.json", '{"f": 1.5, "g": 2000}'),
        ("r.JSON", '{"f": "1.5", "g": "2D+3"}'),
        ("r.json", '[{"f": 0, "g": 0}, {"f": 1.5, "g": 2e3}]'),
        ("r.jsonl", '{"f": 0}\n{"f": 1.5, "g": 2e3}\n'),
        ("r.csv", "f,g\n0,0\n1.5,2000\n\n"),
        ("r.csv", 'Solver v1\n\n"g", "f",\n2.0D+03, 1.5,\n'),
        ("r.csv", "# f,g\n1.500,2000\n# done"),
        ("r.csv", "f;g\n1,5;2.000\n"),
        ("r.csv", 'f,g\n"1,5",2000\n'),
        ("r.tsv", "f\tg\n1.5\t2000\n"),
        ("r.csv", "f,1.5\ng,2000\n"),
        ("r.csv", "f,1.5,kg\ng,2000,N\n"),
        ("r.csv", "F,G (N)\n1.5,2000\n"),
        ("r.dat", "# Force coefficients\n#  g     f\n" + " 0 0\n" * 999 + "  2e3   1.5\n"),
        ("r.dat", "f = 1.5\ng = 2000\n"),
        ("r.txt", "f = 1.5\ng = 2000\n"),
    ],
)
def test_results_files(name, text):
    assert read_results(name, text, ["f", "g"]) == {"f": 1.5, "g": 2000}


def test_one_wanted_output_in_either_layout():
    assert read_results("r.csv", "name,value\nf,1\ng,2", ["f"])["f"] == 1
    assert read_results("r.csv", "f,g\n1,2", ["f"]) == {"f": 1, "g": 2}
    assert read_results("r.csv", "f\n1\n2", ["f"]) == {"f": 2}


def test_nested_json():
    assert read_results("r.json", '{"wing": {"tip": {"z": 1}}}', []) == {"wing.tip.z": 1}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.json", '{"f": 1', "not valid JSON"),
        ("r.json", "", "not valid JSON"),
        ("r.json", "[1, 2]", "no JSON object"),
        ("r.csv", "f,g\n", "no row of values"),
        ("r.csv", "f,g\n1,2\n3", "1 cells"),
        ("r.csv", "f,g\n1,5,2", "3 cells"),
        ("r.csv", "f,f,g\n1,2,3", "more than one column"),
        ("r.csv", "a,b\n1,2", "no column called f, g; it starts 'a,b'"),
        ("r.csv", "f,1,5\ng,2", "decimal commas"),
    ],
)
def test_what_is_cut_short_or_ambiguous_is_refused(name, text, message):
    with pytest.raises(Unreadable, match=message):
        read_results(name, text, ["f", "g"])


@given(
    st.lists(st.sampled_from([*'fg1,;.\t\n\f "#=[]{}:\0', "1,234"])).map("".join),
    st.sampled_from(["r.csv", "r.json", "r.dat", "r.txt"]),
)
def test_any_text_is_read_or_refused(text, name):
    with suppress(Unreadable):
        assert isinstance(read_results(name, text, ["f", "g"]), dict)


def test_a_chatty_log_does_not_flood_the_table():
    kept = trim({f"n{i}": i for i in range(5000)} | {"f": 1}, ["f"])
    assert len(kept) == 101 and kept["f"] == 1
