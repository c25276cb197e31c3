"""One value as a solver prints it: the number, its unit, or why it cannot be taken for a number."""

import re
from typing import Any, Literal, NamedTuple

from saea.notation import TRUTHS, plain_number
from saea.problem.units import is_base_unit, unit_in

Suffixes = Literal["si", "spice"] | None
REACH = 400  # characters after a name or a match that can belong to its value

_SI = {"a": -18, "f": -15, "p": -12, "n": -9, "u": -6, "\u00b5": -6, "\u03bc": -6, "m": -3}
_SI |= {"k": 3, "Meg": 6, "M": 6, "G": 9, "T": 12}
_SPICE = {"f": -15, "p": -12, "n": -9, "u": -6, "\u00b5": -6, "\u03bc": -6, "meg": 6, "m": -3}
_SPICE |= {"k": 3, "g": 9, "t": 12}  # in any case, so that M is milli

_DECIMAL = r"[+-]?(?:\d++\.?\d*+|\.\d++)"
_SUFFIXED = re.compile(rf"({_DECIMAL})(?:[eE]([+-]?\d{{1,3}}))?([^\W\d_]\S*)")
# Where Fortran drops the E of a three-digit exponent: 0.25-100.
_NO_E = re.compile(r"(\.\d+)([+-]\d{3})$")
# An exponent apart from its number: 0.35 E+01, 0.35E 01, XFOIL's 1.000 e 6, and 0.35 x 10^1.
_SPLIT_EXPONENT = re.compile(
    rf"({_DECIMAL})(?: *[eE] ?(?=[+-]|0\d|(?<= )\d)| +[dD](?=[+-])| *[xX*\u00d7] *10(?:\^|\*\*))"
    r"([+-]? ?\d{1,3})(?![^\s,;])"
)
# A value runs to the next space. A digit after that space makes it a list or a split number.
_WORD = re.compile(r'"[^"]*"|\S+(?:\s+[+-]?\.?\d\S*)?|')
# What shows a number to be the start of something longer. "+/- 0.1" and "- converged" do not.
_GOES_ON = re.compile(
    r"""\s*(?: (?:[-+*/^xX\u00d7\u00b7\u2192]|\*\*|[-=]+>|\.\.+)\s*[+-]?\.?\d  # * 2, -> 3.5
             | [+*^\u00d7\u00b7]\s*[\w(]                                   # * rho
             | [-/]\s[^,;=]*=                                              # / area = 3.5
             | =\s*[+-]?\.?\d                                              # = 3.5
             | \(initial\)                                                 # (initial) 3.5
             | [eE]\d+(?![\w=]|\s+=)                                       # E1
             | (?:h|hours?|min|minutes?|ft|lb)\s+\d                        # min 30 s
        )""",
    re.VERBOSE,
)


class Unreadable(Exception):
    """The results are there but make no sense."""


class Field(NamedTuple):
    """`doubt` says why the value is text where a number might be, and what to do about it."""

    value: Any
    unit: str = ""
    doubt: str = ""


Fields = dict[str, Field]


def doubtful(line: str, why: str, remedy: str = "Choose the value with a pattern") -> Field:
    """No number, because this line can be understood in more than one way."""
    line = line.strip()[:200]
    return Field(line, doubt=f"{why}: {line!r}. {remedy}")


def value_of(text: str) -> Any:
    """A number or truth value if the whole text is one; otherwise the text, so 10u is not 10."""
    text = text.strip()[:REACH]
    number = plain_number(_NO_E.sub(r"\1e\2", text.replace("\u2212", "-")))
    return TRUTHS.get(text.lower(), text[:200]) if number is None else number


def word_field(word: str, suffixes: Suffixes) -> Field:
    """A value with nothing around it."""
    value = value_of(word)
    if not isinstance(value, str) or not re.match(r"[+-]?\.?\d", value):
        return Field(value)
    remedy = "Have the solver print a plain number such as 1.5e-6, or choose one with a pattern"
    if match := _SUFFIXED.fullmatch(value):
        mantissa, exponent, letters = match.groups()
        if scale := _scale(letters, suffixes):
            power, unit = scale
            return Field(float(f"{mantissa}e{int(exponent or 0) + power}"), unit)
        if not suffixes and (_scale(letters, "si") or _scale(letters, "spice")):
            remedy = 'Set suffixes = "si" (M is mega) or "spice" (M is milli) in [simulator]'
    return doubtful(value, "is no plain number", remedy)


def _scale(letters: str, suffixes: Suffixes) -> tuple[int, str] | None:
    """The power of ten and the unit that the letters after a number stand for: uF is (-6, F)."""
    is_spice = suffixes == "spice"
    is_unclear = re.fullmatch("MHz|MO[hH][mM]s?|M\u03a9" if is_spice else "K", letters)
    if not suffixes or is_unclear:  # SPICE's M is milli, and SI's K is kelvin, but few mean that
        return None
    for prefix, power in (_SPICE if is_spice else _SI).items():
        start, unit = letters[: len(prefix)], letters[len(prefix) :]
        is_prefix = (start.lower() if is_spice else start) == prefix
        if is_prefix and (not unit or (_is_unit(unit) and not is_base_unit(letters))):
            return power, unit
    return (0, letters) if _is_unit(letters) else None


def _is_unit(letters: str) -> bool:
    first = re.split(r"[/^*]", letters)[0]
    return is_base_unit(first) or is_base_unit(first.capitalize()) or first == "dB"


def leading_field(text: str, suffixes: Suffixes) -> Field:
    """The value that a line's text starts with, and the unit after it."""
    text = text[:REACH].partition("\n")[0].strip()
    word, rest = _first_word(text)
    field = word_field(word.rstrip(",;").strip('"'), suffixes)
    if type(field.value) is not float or word.endswith((",", ";")):
        return field
    if _GOES_ON.match(rest):
        return doubtful(text, "is more than one number")
    return field._replace(unit=field.unit or unit_in(rest))


def whole_field(text: str, suffixes: Suffixes) -> Field:
    """The value in a cell or a JSON string, which may have a unit and nothing more."""
    word, rest = _first_word(text[:REACH].strip())
    field = word_field(word, suffixes)
    if not rest:
        return field
    if type(field.value) is float and unit_in(rest) == rest.strip(" []()"):
        return field._replace(unit=unit_in(rest))
    return word_field(text, None)


def _first_word(text: str) -> tuple[str, str]:
    """The value's own text, with an exponent joined on, and the rest."""
    if match := _SPLIT_EXPONENT.match(text):
        return f"{match[1]}e{match[2].replace(' ', '')}", text[match.end() :]
    word = _WORD.findall(text)[0]
    return word, text[len(word) :]
