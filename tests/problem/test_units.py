import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.problem.units import convert, unit_in
from saea.record import Cause


@pytest.mark.parametrize(
    ("value", "unit", "first", "expected"),
    [
        (700, "mV", "V", 0.7),
        (1.6, "V", "mV", 1600),
        (12, "mm", "mm", 12),
        (12, "furlong", "furlong", 12),
        (12, "mm", "m", 0.012),
        (900, "g", "kg", 0.9),
        (2, "\u00b5F", "nF", 2000),
        (2, "kOhm", "Ohms", 2000),
        (2, "M\u03a9", "kohm", 2000),
        (2, "MPa", "Pa", 2e6),
        (2, "mm^2", "m^2", 2e-6),
        (2, "cm\u00b3", "mm3", 2000),
        (2, "g/cm^3", "kg/m^3", 2000),
        (2, "1/ms", "1/s", 2000),
        (2, "kN m", "N mm", 2e6),
        (36, "km/h", "m/s", 10),
        (2, "min", "s", 120),
        (2, "hours", "minute", 120),
        (500, "msec", "seconds", 0.5),
        (1.5, "k", "", 1500),
        (1e308, "km", "m", math.inf),
    ],
)
def test_prefixes_and_times_are_converted(value, unit, first, expected):
    converted = convert({"a": value}, {"a": unit}, {"a": first}, ["a"])
    assert converted == ({"a": expected}, {"a": first}, None)


@pytest.mark.parametrize(
    "pair",
    ["lb,kg", "min,in", "ft,t", "K,\u00b0C", "dBm,dB", "MM,M", "ms,m", "m,", "mV,", "%,", "m2,m"],
)
def test_other_changes_fail_the_run_and_leave_no_number(pair):
    unit, first = pair.split(",")
    outputs, units, failure = convert({"a": 3.0}, {"a": unit}, {"a": first}, ["a"])
    assert (outputs, units, failure.cause) == ({"a": f"3.0 {unit}"}, {}, Cause.INVALID)
    assert f"3.0 {unit}" in failure.reason and (first or "no unit") in failure.reason


def test_an_output_that_is_not_needed_fails_nothing():
    converted = convert({"a": 1.0, "b": 2.0}, {"a": "V", "b": "lb"}, {"b": "kg"}, ["a"])
    assert converted == ({"a": 1.0, "b": "2.0 lb"}, {"a": "V"}, None)


@given(st.floats(1e-9, 1e9), *[st.sampled_from(["nV", "uV", "mV", "V", "kV"])] * 2)
def test_there_and_back(value, unit, other):
    there = convert({"a": value}, {"a": unit}, {"a": other}, ["a"])
    back = convert(there.outputs, there.units, {"a": unit}, ["a"])
    assert back.outputs["a"] == pytest.approx(value, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        *((f" {unit}", unit) for unit in ("A", "in", "mmHg", "kg/m^3", "W/(m*K)", "N m", "hours")),
        (" (mV)", "mV"),
        (" mV, b = 2", "mV"),
        (" mV.", "mV"),
        (" mm at node 7", "mm"),
        (" V t = 3", "V"),
        *((text, "") for text in (" at= 1", " t = 1", " FROM 0 TO 1", " AT 3", " # mV", " ! kg")),
        *((text, "") for text in (" OK", " FAIL", " (converged)", " in 12 steps", " iterations")),
        *((text, "") for text in ("", ", mV", " +/- 0.1", " // kg", " <- best", " 12")),
    ],
)
def test_what_follows_a_number_is_not_always_a_unit(text, unit):
    assert unit_in(text) == unit
