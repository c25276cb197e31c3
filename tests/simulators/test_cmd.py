"""The quoting for cmd. tests/windows runs it through cmd itself."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea import InputError
from saea.simulators import cmd

TEXT = st.text(" \t&|<>()^,;='`\\aé")


def as_cmd_sees(line):
    """What cmd would interpret: all that is not between double quotes."""
    return re.sub(r'"[^"]*"', "", line)


def as_a_program_sees(line):
    """Before a quote, each two backslashes are one, and an odd one makes the quote text."""
    words, word, quoted = [], None, False
    for slashes, character in re.findall(r"(\\*)(.)", f"{line} "):
        if character == '"':
            word = (word or "") + slashes[: len(slashes) // 2] + '"' * (len(slashes) % 2)
            quoted ^= len(slashes) % 2 == 0
        elif character in " \t" and not quoted:
            words += [(word or "") + slashes] if slashes or word is not None else []
            word = None
        else:
            word = (word or "") + slashes + character
    return words


@given(st.lists(TEXT, max_size=4))
def test_each_argument_of_a_batch_file_stays_one_and_text(values):
    line = cmd.command_line([r"C:\R&D\solve.BAT", *values])
    inner = line.partition(" /s /c ")[2][1:-1]
    assert as_a_program_sees(inner) == [r"C:\R&D\solve.BAT", *values]
    assert not re.search(r"[&|<>()^,;=]", as_cmd_sees(inner))


@given(
    TEXT, st.sampled_from(["{{v}}", '"{{v}}"', r"in\{{v}}", "-m={{v}}", '"a {{v}}"', "{{v}}.{{v}}"])
)
def test_a_value_in_a_script_does_too(value, word):
    script = cmd.script(f'solve "a b" {word} last', {"v": value})
    expected = word.strip('"').replace("{{v}}", value)
    assert as_a_program_sees(script) == ["solve", "a b", expected, "last"]
    assert not re.search(r"[&|<>()^]", as_cmd_sees(script))


def test_the_rest_of_a_script_stays_as_it_is():
    script = (
        "(set M={{m}}) && echo f ^= {{x}} %N% 2>&1 | find \"f\" & for /f %a in ('x {{m}}') do y"
    )
    filled = script.replace("M={{m}}", '"M=a b"').replace("{{m}}", '"a b"').replace("{{x}}", "1.5")
    assert cmd.script(f"\n{script}\n", {"m": "a b", "x": 1.5}) == filled


@pytest.mark.parametrize("value", ['2"', "%PATH%", "a!", "a\nb", "a\rb", "\x1a"])
def test_a_value_that_cmd_would_interpret_is_refused(value):
    with pytest.raises(InputError, match="cannot stay text"):
        cmd.script('solve "{{v}}"', {"v": value})
    for argv in (["solve.cmd. ", value], [r"C:\Windows\CMD.exe", "/C", "solve", value]):
        with pytest.raises(InputError, match="cannot stay text"):
            cmd.command_line(argv)
    assert cmd.command_line(["solve.exe", "/c", value]) is None


@pytest.mark.parametrize("script", ["x ^{{v}}", 'x "a"{{v}}', r"x \" {{v}}", 'x ^"{{v}}^"'])
def test_so_is_one_in_a_place_where_quotes_would_not_hold(script):
    assert cmd.script(script, {"v": "plain"}) == script.replace("{{v}}", "plain")
    with pytest.raises(InputError, match="'a & b' cannot stay text"):
        cmd.script(script, {"v": "a & b"})


def test_what_cmd_would_cut_short_is_refused():
    with pytest.raises(InputError, match="only the first"):
        cmd.script("mesh\nsolve", {})
    with pytest.raises(InputError, match="cmd takes 8191"):
        cmd.command_line(["solve.bat", 9000 * "a"])
