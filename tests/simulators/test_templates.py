import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea import InputError
from saea.simulators.templates import check, decode, encode, fill, placeholders


@given(st.binary(), st.binary())
def test_bytes_around_a_placeholder_stay(before, after):
    before, after = before.replace(b"{", b""), after.replace(b"{", b"")
    assert encode(fill(decode(before + b"{{x}}" + after), {"x": 0.5})) == before + b"0.5" + after


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_real_has_a_point_fits_twenty_columns_and_is_as_exact_as_fits(x):
    text = fill("{{x}}", {"x": x})
    assert "." in text and len(f"-{text.lstrip('-')}") <= 20
    exact = len(repr(abs(x))) <= 19
    assert float(text) == pytest.approx(x, rel=0 if exact else 5e-13, abs=0)
    assert float(fill("{{x}}", {"x": float(text)})) == float(text)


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
        ("{{x/2}} {{ x * n:6.2f }} {{n-1}} {{-x}} {{x/1e4}}", "0.05   0.40 3 -0.1 1.0e-05"),
        ("{{2*n}} {{n/2}} {{n//3:2d}} {{round(x*99)}} {{n^2}}", "8 2.0  1 10 16"),
        ("{{wall size * pi:.2f}} {{n >= 4}} {{not on}}", "6.28 1 0"),
        ("{{7 if metal == 'mild steel' else 2.5}} {{n\n+ 1}}", "7.0 5"),
        (
            "{{ }} {{a, b}} {{1 + 2}} {{ a | b }} {{c=10n}}",
            "{{ }} {{a, b}} {{1 + 2}} {{ a | b }} 10n",
        ),
    ],
)
def test_fill(template, expected):
    values = {"x": 0.1, "n": 4, "on": True, "metal": "mild steel", "wall size": 2, "größe": 3}
    assert fill(template, values) == expected


def test_a_value_is_not_filled_again():
    assert fill("{{a}} {{b}}", {"a": "{{b}}", "b": "\\1"}) == "{{b}} \\1"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a\n{{widht}}", "line 2: {{widht}} is not a variable. Did you mean 'width'?"),
        ("{{widht / 2}}", "Did you mean 'width'?"),
        ("{{width * depth}}", "{{depth}} is not a variable"),
        ("{{width / }}", "cannot read 'width /'"),
        ("{{2width}}", "cannot read"),
        ("{{ width | round }}", "only arithmetic"),
        ("{{width, 2}}", 'write the first two as {{"{{"}}'),
        ("{{half = width / 2}}", "write the formula alone"),
        ("{{width / 2=3}}", "write the formula alone"),
        ("{{metal * 2}}", "metal is text"),
        ("{{metal == 'steal'}}", "'steal' is not one of"),
        ("{{width * 10:6.1f}}", "10000.0, which is over 6 columns"),
        ("{{WIDTH}}", "Did you mean 'width'?"),
        ("{{width:F10.4}}", "Use a Python format"),
        ("{{width:4d}}", "cannot show 1.0"),
        ("{{width:8.4f}}", "1000.0000, which is over 8 columns"),
        (decode("{{width}}".encode("utf-16")), "Save it as UTF-8"),
    ],
)
def test_mistakes_are_found_before_a_run(template, message):
    with pytest.raises(InputError) as error:
        check(template, "deck", {"width": [1.0, 1000.0], "metal": ["steel", "tin"]})
    assert message in str(error.value)


def test_placeholders_are_listed_with_their_lines():
    assert list(placeholders("{{a}}\r\n\r\n{{b:3d}} {{c=2}} {{1,2}}", "deck")) == [
        ("a", None, None, 1),
        ("b", "3d", None, 3),
        ("c", None, "2", 3),
    ]
