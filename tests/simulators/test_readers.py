import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.record import Cause
from tests.simulators.reading import judged

NGSPICE_FAILURE = " meas ac f when vdb(out)=0 fall=last failed!"


def read_lines(text, names):
    return judged(text, names).outputs


def read_results(name, text, names):
    outcome = judged(text, names, name)
    assert outcome.cause is None, outcome.reason
    return outcome.outputs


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


def test_a_truth_value():
    assert read_lines("f = 1\ndone = TRUE", ["f"])["done"] is True


def test_nan_and_odd_names():
    found = read_lines("v(out) = NaN\nmax stress (MPa) = 3\nL/D = -inf", ["max stress (MPa)"])
    assert math.isnan(found.pop("v(out)"))
    assert found == {"max stress (MPa)": 3, "L/D": -math.inf}


def test_progress_bars_colours_and_stray_bytes():
    data = b"\xef\xbb\xbfg = 1\r\n\xb5m\n10%\rf = 2\r\x1b[1;32mf = 3\x1b[0m\r\n"
    assert read_lines(data, ["f"]) == {"g": 1, "f": 3}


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
    assert judged(text, "f", patterns={"f": pattern}).outputs.get("f") == value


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


def test_text_beside_a_name_is_its_value():
    assert judged("f,failed\ng,2", "fg", "r.csv").outputs == {"f": "failed", "g": 2}


def test_nested_json():
    assert read_results("r.json", '{"wing": {"tip": {"z": 1}}}', ["wing.tip.z"]) == {
        "wing.tip.z": 1
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.json", '{"f": 1', "not valid JSON"),
        ("r.json", "", "not valid JSON"),
        ("r.json", "[1, 2]", "no JSON object"),
        ("r.csv", "f,g\n", "no values under that name"),
        ("r.csv", "f,g\n1,2\n3", "1 cells"),
        ("r.csv", "f,g\n1,5,2", "a row of as many cells"),
        ("r.csv", "f,g\n1,2\n1,5,2", "3 cells"),
        ("r.csv", "f,f,g\n1,2,3", "more than one column"),
        ("r.csv", "a,b\n1,2", "no values under that name; it starts 'a,b'"),
        ("r.csv", "f,1,5\ng,2", "decimal commas"),
    ],
)
def test_what_is_cut_short_or_ambiguous_is_refused(name, text, message):
    assert message in judged(text, "fg", name).reason


@given(
    st.lists(
        st.sampled_from([*'fg1,;.\t\n\f "#=[]{}()|%:\0', "1,234", "VARIABLES=", "\nf g\n", "1 2"])
    ).map("".join),
    st.sampled_from(["r.csv", "r.json", "r.dat", "r.txt"]),
)
def test_any_text_is_read_or_refused(text, name):
    outcome = judged(text, "fg", name)
    assert outcome.reason or outcome.outputs.keys() >= {"f", "g"}


def test_a_chatty_log_does_not_flood_the_table():
    kept = read_lines("".join(f"n{i} = {i}\n" for i in range(5000)) + "f = 1", ["f"])
    assert len(kept) == 101 and kept["f"] == 1


@pytest.mark.parametrize(
    "text",
    [
        *(f"f = {value}" for value in ("0.35 E+01", "0.35E 01", "0.35 e 1", "35 D-01", "0.35E+ 1")),
        *(f"f = {value}" for value in ("0.35 x 10^1", "35*10**-1", "3.5 +/- 0.1", "3.5 => g = 2")),
        *(f"f = 3.5 {rest}" for rest in ("- converged", "***", "D1", "E1 = 4", "/s", "(of 4)")),
        *(f"f = 9\n{lead} f = 3.5" for lead in ("Final", "** CONVERGED:", "final value of")),
        *(f"f = 3.5\n{lead} f = 9" for lead in ("max", "Initial", "final error in", "# final")),
        "f = 3.5\nStep 7: f = 3.5",
        "g = 1 mm f = 3.5",
        "variables = 2\n1 step\nf = 3.5",
        "f = 9\nFinal: g = 1, f = 3.5",
        "f = 3.5\nInitial g = 1, f = 9\n#g = 1, f = 9",
        pytest.param("f = 9\n f = 3.5\n" + "max f = 9\n" * 3000, id="many others"),
        "f = 3.5\nf: iterations=12",
        "Circuit: * a.asc\n\nf: vmax/2=3.5",
        "f: MAX(v(out))=3.5 FROM 0 TO 0.005",
        "f: v(out)=3.5 at 0.002",
        "f: v(out)=0.5 AT 3.5",
        "f=3.5 FROM 1e-6 TO 2e-6",
    ],
)
def test_the_value_that_a_line_means(text):
    outcome = judged(text, "f")
    assert (outcome.cause, outcome.outputs["f"]) == (None, 3.5)


@pytest.mark.parametrize(
    "line",
    [
        *(f"f = {value}" for value in ("0.5 * rho * v^2 = 3.5", "7 / 2", "7 / n = 3.5", "9 -> 3")),
        *(f"f = {value}" for value in ("3 + 2i", "2 x 3", "2 min 30 s", "0.35 E1", "3 = 3.5")),
        *(
            f"{lead} f = 3.5"
            for lead in ("Step 7: g = 1,", "best", "[INFO]", "Solution converged,")
        ),
    ],
)
def test_a_line_with_two_meanings_is_refused_with_the_remedy(line):
    outcome = judged(f"f = 9\n{line}\n", "f")
    assert outcome.cause is Cause.INVALID and isinstance(outcome.outputs["f"], str)
    assert line.removeprefix("f = ") in outcome.reason and "pattern" in outcome.reason


def test_a_missing_output_shows_the_line_that_has_its_name():
    assert "'Total f: 3.5'" in judged("Total f: 3.5\n", "f").reason


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"])
def test_encodings(encoding):
    assert read_lines("f = 3.5\r\n".encode(encoding), "f") == {"f": 3.5}


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        (r"S= ([\d.]+(?:[eE][-+]?\d+)?)", "S= 1.234-105", 1.234e-105),
        (r"S= ([\d.]+).*", "S= 1.5e-3 m", 1.5e-3),
        (r"S= (\d\.\de-\d)", "S= 1.5e-10", 1.5e-10),
        (r"Re = (\S+)", "Re = 1.000 e 6  Ncrit = 9", 1e6),
        (r"Re = (\S+) e 6", "Re = 1.000 e 6", 1),
        (r"S= ([\d.]+)", "S= 1.5-2.5", 1.5),
        (r"S= -(\S+)", "S= -2.5", 2.5),
        (r"Energy,([\d.]+)", ",Energy,3.5,242.86", 3.5),
        (r"Energy,([\d.]+)", ",Energy,35,242.86", 35),
        (r"\(\S+ \S+ (\S+)", "2 (1 2 3.5)", 3.5),
        (r"S.*?([\d.]+)", "S= -2.5", "S= -2.5"),
        (r"S.*([\d.]+)", "S= 12.5", "S= 12.5"),
    ],
)
def test_a_pattern_gives_the_whole_number_or_none(pattern, text, value):
    outcome = judged(text, "f", patterns={"f": pattern})
    assert outcome.outputs["f"] == value and bool(outcome.cause) == isinstance(value, str)


def test_a_pattern_without_a_file_also_searches_a_table():
    outcome = judged(",Site Energy,3.5,9\n", "f", "r.csv", patterns={"f": "Energy,([^,]+)"})
    assert (outcome.cause, outcome.outputs) == (None, {"f": 3.5})


@pytest.mark.parametrize(
    ("objective", "constraints", "is_refused"),
    [("f", [], True), ("g", ["f <= 200"], True), ("g", ["f >= 1"], False), ("1 * f", [], False)],
)
def test_true_or_false_is_no_amount(objective, constraints, is_refused):
    outcome = judged('{"f": false, "g": 1}', [objective], "r.json", constraints=constraints)
    assert ("1 * f" in outcome.reason) == is_refused == bool(outcome.cause)


def test_text_that_a_formula_compares_stays_text():
    outcome = judged("f = 1\nmode = 2D\n", "f", constraints=["mode == '2D'"])
    assert (outcome.cause, outcome.outputs["mode"]) == (None, "2D")


@pytest.mark.parametrize(
    ("suffixes", "word", "value", "unit"),
    [
        *((kind, "10u", 1e-5, "") for kind in ("si", "spice")),
        *((kind, "2.2Meg", 2.2e6, "") for kind in ("si", "spice")),
        *((kind, "-4.7nF", -4.7e-9, "F") for kind in ("si", "spice")),
        *((kind, "1.6V", 1.6, "V") for kind in ("si", "spice")),
        *((kind, "5min", 5, "min") for kind in ("si", "spice")),
        ("si", "3M", 3e6, ""),
        ("si", "3MHz", 3e6, "Hz"),
        ("si", "3Pa", 3, "Pa"),
        ("spice", "3M", 3e-3, ""),
        ("spice", "100.K", 1e5, ""),
        ("spice", "2MEGHZ", 2e6, "HZ"),
        ("spice", "3MHz", "3MHz", None),
        ("si", "300K", "300K", None),
        ("si", "4k7", "4k7", None),
    ],
)
def test_suffixes(suffixes, word, value, unit):
    files = {"r.txt": f"f = {word}", "r.csv": f"t,f\n1,{word}", "r.json": f'{{"f": "{word}"}}'}
    for name, text in files.items():
        outcome = judged(text, "f", name, suffixes=suffixes)
        assert (outcome.outputs["f"], outcome.units.get("f")) == (value, unit)


@pytest.mark.parametrize("objective", ["f", "2 * f"])
def test_the_refusal_of_a_suffix_names_the_key(objective):
    assert 'suffixes = "si"' in judged("f = 10u", [objective]).reason


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("r.txt", "f = 200 mV at 3 s", {}),
        ("r.txt", "Peak 200 mV", {"patterns": {"f": "Peak"}}),
        ("r.txt", "Peak 200 mV", {"patterns": {"f": r"Peak (\S+)"}}),
        ("r.json", '{"f": "200 mV"}', {}),
        ("r.csv", "t,f (mV)\n1,200", {}),
        ("r.csv", "t,f\n1,200 mV", {}),
        ("r.csv", "t,f\ns,mV\n1,200", {}),
        ("r.csv", "f,200,mV", {}),
        ("r.dat", "# t  f\n# [s] [mV]\n1 200", {}),
    ],
)
def test_the_unit_is_recorded_and_the_number_kept(name, text, options):
    outcome = judged(text, "f", name, **options)
    assert (outcome.outputs["f"], outcome.units["f"]) == (200, "mV")
    assert judged(text, "f", name, units=False, **options).units == {}


def test_a_bare_number_is_recorded_as_such_unless_it_is_zero():
    assert judged("t,v(out)\n1,2", ["v(out)"], "r.csv").units == {"v(out)": ""}
    assert judged("f = 1 at= 2\ng = 0\nh = 3\n", "fg").units == {"f": ""}
