import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea import InputError
from saea.simulators.templates import check, decode, encode, fill, placeholders


@given(st.binary(), st.binary(), st.floats(allow_nan=False))
def test_bytes_around_a_placeholder_stay_and_numbers_lose_nothing(before, after, x):
    before, after = before.replace(b"{", b""), after.replace(b"{", b"")
    filled = encode(fill(decode(before + b"{{x}}" + after), {"x": x}))
    assert filled.startswith(before) and filled.endswith(after)
    assert float(filled[len(before) : len(filled) - len(after)]) == x


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ x }} {{n}} {{on}} {{metal}}", "0.1 4 1 mild steel"),
        (
            "|{{x:10.4f}}|{{n:4d}}|{{x:11.4E}}|{{metal:<12s}}|",
            "|    0.1000|   4| 1.0000E-01|mild steel  |",
        ),
        ("w={x*1u} {{{x}}} ${x} { {x} }", "w={x*1u} {0.1} ${x} { {x} }"),
        ('{"a": {"b": {{x}}}} {{1, 2}, {3, 4}} {{1}}', '{"a": {"b": 0.1}} {{1, 2}, {3, 4}} {{1}}'),
        ("{{x=7}} {{other=7u}} {{ other = a b }}", "0.1 7u a b"),
        ('{{"{{"}}x}}', "{{x}}"),
        ("{{wall size}} {{größe}}", "2 3"),
    ],
)
def test_fill(template, expected):
    values = {"x": 0.1, "n": 4, "on": True, "metal": "mild steel", "wall size": 2, "größe": 3}
    assert fill(template, values) == expected


def test_a_value_is_not_filled_again():
    assert fill("{{a}} {{b}}", {"a": "{{b}}", "b": "\\1"}) == "{{b}} \\1"


def test_a_shell_gets_each_value_as_one_word_however_it_is_quoted():
    value = 'a b\'; "$(echo c)" * \\'
    line = """printf '%s\\n' {{v}} "{{v}}" '{{v}}' "it's {{v}}" \\"{{v}}"""
    printed = subprocess.check_output(["sh", "-c", fill(line, {"v": value}, shell=True)], text=True)
    assert printed.splitlines() == [value, value, value, f"it's {value}", f'"{value}']


@given(st.text())
def test_quoting_round_trips(value):
    assert shlex.split(fill("a {{v}} 'b{{v}}'", {"v": value}, shell=True)) == [
        "a",
        value,
        f"b{value}",
    ]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a\n{{widht}}", "line 2: {{widht}} is not a variable. Did you mean 'width'?"),
        ("{{WIDTH}}", "Did you mean 'width'?"),
        ("{{width:F10.4}}", "Use a Python format"),
        ("{{width:4d}}", "cannot show 1.0"),
        ("{{width:8.4f}}", "1000.0000, which is over 8 columns"),
        (decode("{{width}}".encode("utf-16")), "Save it as UTF-8"),
    ],
)
def test_mistakes_are_found_before_a_run(template, message):
    with pytest.raises(InputError) as error:
        check(template, "deck", {"width": [1.0, 1000.0]})
    assert message in str(error.value)


def test_placeholders_are_listed_with_their_lines():
    assert list(placeholders("{{a}}\r\n\r\n{{b:3d}} {{c=2}} {{1,2}}", "deck")) == [
        ("a", None, None, 1),
        ("b", "3d", None, 3),
        ("c", None, "2", 3),
    ]
